use std::collections::HashMap;

use tree_sitter::{Node, Range};

use super::{Family, field};
use crate::format::{Facts, Kind, NONE, Span, SymbolRow};
use crate::limits::{MAX_NAME_BYTES, MAX_SYMBOL_DEPTH};

/// One pass over a file's tree, in the order of its text.
pub struct Walk<'s> {
    pub family: Family,
    pub source: &'s str,
    pub facts: Facts<'s>,
    /// By the name that the file uses.
    pub imports: HashMap<&'s str, Import<'s>>,
    /// Set by a rule whose node holds code that the grammar left as tokens. That is parsed in its place.
    pub unparsed: Option<Range>,
    scopes: Vec<Scope<'s>>,
}

#[derive(Clone, Copy)]
pub struct Import<'s> {
    pub module: &'s str,
    /// Its name in the module. `None` imports the module itself.
    pub name: Option<&'s str>,
}

#[derive(Clone, Copy)]
pub struct Scope<'s> {
    end: usize,
    /// The innermost symbol around here.
    pub symbol: u32,
    /// The type of a Rust `impl`.
    pub owner: &'s str,
    /// The receiver of a Go method.
    pub this: &'s str,
    pub has_members: bool,
    pub in_function: bool,
}

#[derive(Clone, Copy)]
pub struct Definition<'s, 't> {
    pub node: Node<'t>,
    pub name: Node<'t>,
    pub kind: Kind,
    pub owner: &'s str,
    /// It has no body here.
    pub declared: bool,
    /// What the walk finds in `node` belongs to it. Only for a node that the walk is at.
    pub encloses: bool,
}

impl<'t> Definition<'_, 't> {
    pub fn new(node: Node<'t>, name: Node<'t>, kind: Kind) -> Self {
        Self { node, name, kind, owner: "", declared: false, encloses: true }
    }

    pub fn leaf(node: Node<'t>, name: Node<'t>, kind: Kind) -> Self {
        Self { encloses: false, ..Self::new(node, name, kind) }
    }
}

pub fn line(node: Node) -> u32 {
    node.start_position().row as u32 + 1
}

impl<'s> Walk<'s> {
    pub fn new(family: Family, source: &'s str) -> Self {
        Self { family, source, facts: Facts::default(), imports: HashMap::new(), unparsed: None, scopes: Vec::new() }
    }

    pub fn text(&self, node: Node) -> &'s str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    pub fn unquoted(&self, node: Node) -> &'s str {
        self.text(node).trim_matches(['"', '\'', '`'])
    }

    /// What stands before a node on its line, up to 100 bytes.
    pub fn lead(&self, node: Node) -> &'s str {
        let end = self.source.floor_char_boundary(node.start_byte());
        let lead = &self.source[self.source.ceil_char_boundary(end.saturating_sub(100))..end];
        lead.rsplit('\n').next().unwrap_or(lead).trim_start()
    }

    /// Leaves the scopes that end before `node`.
    pub fn arrive(&mut self, node: Node) {
        while self.scopes.pop_if(|scope| scope.end <= node.start_byte()).is_some() {}
    }

    pub fn scope(&self) -> Scope<'s> {
        let top = Scope { end: usize::MAX, symbol: NONE, owner: "", this: "", has_members: false, in_function: false };
        self.scopes.last().copied().unwrap_or(top)
    }

    /// Enters a function that has no name.
    pub fn closure(&mut self, node: Node) {
        let scope = Scope { end: node.end_byte(), owner: "", has_members: false, in_function: true, ..self.scope() };
        self.scopes.push(scope);
    }

    /// Enters a block of members for a type that is defined elsewhere.
    pub fn extension(&mut self, node: Node, owner: &'s str) {
        self.scopes.push(Scope { end: node.end_byte(), owner, has_members: true, ..self.scope() });
    }

    pub fn name_this(&mut self, name: &'s str) {
        if let Some(scope) = self.scopes.last_mut() {
            scope.this = name;
        }
    }

    /// Defines what the node's `name` field names.
    pub fn named(&mut self, node: Node, kind: Kind) {
        if let Some(name) = field(node, "name") {
            let declared = kind == Kind::Function && field(node, "body").is_none();
            self.define(Definition { declared, ..Definition::new(node, name, kind) });
        }
    }

    /// Variables inside functions are left out.
    pub fn define(&mut self, definition: Definition<'s, '_>) {
        let Definition { node, kind, owner, declared, encloses, .. } = definition;
        let (scope, name, lead) = (self.scope(), self.unquoted(definition.name), self.lead(definition.name));
        let owner = if owner.is_empty() { scope.owner } else { owner };
        // Go writes a route's verb before its path.
        let (owner, name) = name.split_once(' ').filter(|_| kind == Kind::Route).unwrap_or((owner, name));
        if matches!(name, "" | "_")
            || name.len().max(owner.len()) > MAX_NAME_BYTES
            || self.scopes.len() > MAX_SYMBOL_DEPTH
            || (kind == Kind::Variable && scope.in_function && !scope.has_members)
        {
            return;
        }
        let member = kind != Kind::Route && (scope.has_members || !owner.is_empty());
        let kind = if member && kind == Kind::Function { Kind::Method } else { kind };
        let flag = |set: bool, flag: u8| if set { flag } else { 0 };
        let flags = flag(self.is_public(lead, name), SymbolRow::PUBLIC)
            | flag(declared, SymbolRow::DECLARED)
            | flag(member, SymbolRow::MEMBER)
            | flag(scope.in_function, SymbolRow::LOCAL);

        let body = field(node, "body").or_else(|| field(field(node, "value").or(field(node, "right"))?, "body"));
        let start = definition.name.start_byte().saturating_sub(lead.len());
        let end = body.map_or(node.end_byte(), |body| body.start_byte()).max(definition.name.end_byte());
        let last = node.end_position();
        let symbol = SymbolRow {
            name: self.facts.name(name),
            owner: self.facts.name(owner),
            parent: scope.symbol,
            signature: Span::new(start, (end - start).min(400)),
            first_line: line(node),
            line: line(definition.name),
            last_line: (last.row as u32 + u32::from(last.column > 0)).max(line(definition.name)),
            kind: kind as u8,
            flags,
            ..SymbolRow::default()
        };
        if encloses {
            self.scopes.push(Scope {
                end: node.end_byte(),
                symbol: self.facts.symbols.len() as u32,
                owner: "",
                this: "",
                has_members: !kind.runs() && kind != Kind::Module,
                in_function: scope.in_function || kind.runs(),
            });
        }
        self.facts.symbols.push(symbol);
    }

    fn is_public(&self, lead: &str, name: &str) -> bool {
        match self.family {
            Family::Script => lead.starts_with("export") || lead.starts_with("module.exports"),
            Family::Python => !name.starts_with('_'),
            Family::Rust => lead.starts_with("pub"),
            Family::Go => name.starts_with(char::is_uppercase),
            Family::Java => lead.contains("public"),
            Family::C => !lead.starts_with("static"),
        }
    }
}
