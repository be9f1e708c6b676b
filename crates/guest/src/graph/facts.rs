//! What one file imports and uses, by its syntax alone.

use std::collections::BTreeSet;

use oxc::allocator::Allocator;
use oxc::ast::AstKind;
use oxc::ast::ast::{
    Argument, CallExpression, Expression, ImportDeclaration, ImportDeclarationSpecifier, TSModuleReference,
};
use oxc::semantic::{NodeId, Semantic, SemanticBuilder};
use oxc::span::GetSpan;
use serde::{Deserialize, Serialize};

use super::doubts::doubt;
use super::members::Members;
use crate::compile::parse;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Facts {
    pub imports: Vec<Import>,
    /// The free globals with their members, as in `process.env.HOME`.
    pub globals: Vec<Use>,
    /// Code that may need Node, each worded to follow the file's name.
    pub doubts: Vec<Use>,
    /// Every property name that the file reads.
    pub properties: BTreeSet<String>,
    /// The first arguments of calls to `.on`.
    pub events: BTreeSet<String>,
    /// The strings that begin as web addresses do.
    pub urls: BTreeSet<String>,
    /// Whether it calls a method `exec` with several arguments, as `pi.exec` takes and a regular expression's does not.
    pub calls_exec: bool,
    /// Whether it gives a `method` other than GET or HEAD.
    pub sends: bool,
}

/// An import, a re-export or a `require`. One that brings only types does not count.
#[derive(Debug, Serialize, Deserialize)]
pub struct Import {
    pub specifier: String,
    pub line: u32,
    pub is_require: bool,
    /// What is used of it, as in `promises.readFile`. An empty name means that the whole module is passed on.
    pub members: Vec<Use>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Use {
    pub name: String,
    pub line: u32,
}

impl Facts {
    /// A file with a syntax error gives what could be read of it. The loader reports the error.
    pub fn of(file: &str, text: &str) -> Self {
        let allocator = Allocator::default();
        let program = parse(&allocator, file, text).program;
        let semantic = SemanticBuilder::new().with_build_nodes(true).build(&program).semantic;
        let lines = Lines(text.match_indices('\n').map(|(offset, _)| offset as u32).collect());
        let mut reader = Reader { semantic: &semantic, lines: &lines, facts: Self::default() };
        for node in semantic.nodes().iter() {
            reader.read(node.id(), node.kind());
        }
        Self { globals: reader.globals(), ..reader.facts }
    }
}

/// The offsets of a file's line breaks.
pub struct Lines(Vec<u32>);

impl Lines {
    pub fn of(&self, node: &impl GetSpan) -> u32 {
        self.0.partition_point(|&offset| offset < node.span().start) as u32 + 1
    }
}

struct Reader<'s, 'a> {
    semantic: &'s Semantic<'a>,
    lines: &'s Lines,
    facts: Facts,
}

impl<'s, 'a> Reader<'s, 'a> {
    fn read(&mut self, id: NodeId, node: AstKind<'a>) {
        let line = || self.lines.of(&node);
        let named = |name: &str| Use { name: name.to_owned(), line: line() };
        self.facts.doubts.extend(doubt(node).map(|doubt| named(&doubt)));
        match node {
            AstKind::ImportDeclaration(import) if import.import_kind.is_value() => self.read_import(import),
            AstKind::ExportAllDeclaration(export) if export.export_kind.is_value() => {
                self.add_import(node, &export.source.value, vec![named("")]);
            }
            AstKind::ExportFromDeclaration(export) if export.export_kind.is_value() => {
                let values = export.specifiers.iter().filter(|specifier| specifier.export_kind.is_value());
                let members: Vec<_> = values.map(|specifier| named(&specifier.local.name())).collect();
                if !members.is_empty() || export.specifiers.is_empty() {
                    self.add_import(node, &export.source.value, members);
                }
            }
            AstKind::TSImportEqualsDeclaration(import) if import.import_kind.is_value() => {
                if let TSModuleReference::ExternalModuleReference(module) = &import.module_reference {
                    let members = self.members().of_binding(&import.id, "").uses();
                    self.add_import(node, &module.expression.value, members);
                }
            }
            AstKind::ImportExpression(import) => self.read_call(id, node, Some(&import.source)),
            AstKind::CallExpression(call) if self.is_require(&call.callee) => {
                self.read_call(id, node, first_argument(call));
            }
            AstKind::CallExpression(call) if call.callee_name() == Some("on") => {
                self.facts.events.extend(first_argument(call).and_then(literal).map(str::to_owned));
            }
            AstKind::CallExpression(call)
                if call.callee.is_member_expression() && call.callee_name() == Some("exec") =>
            {
                self.facts.calls_exec |= call.arguments.len() > 1;
            }
            AstKind::ObjectProperty(option) if option.key.is_specific_static_name("method") => {
                let reads = |method: &str| ["GET", "HEAD"].iter().any(|read| read.eq_ignore_ascii_case(method));
                self.facts.sends |= literal(&option.value).is_some_and(|method| !reads(method));
            }
            AstKind::StaticMemberExpression(member) => {
                _ = self.facts.properties.insert(member.property.name.to_string())
            }
            AstKind::BindingProperty(property) => {
                self.facts.properties.extend(property.key.static_name().map(Into::into))
            }
            AstKind::StringLiteral(string) => self.read_text(&string.value),
            AstKind::TemplateElement(element) => self.read_text(&element.value.raw),
            _ => {}
        }
    }

    fn read_import(&mut self, import: &ImportDeclaration<'a>) {
        let specifiers = import.specifiers.as_ref().map_or(&[][..], |specifiers| specifiers);
        let members = specifiers.iter().fold(self.members(), |members, specifier| match specifier {
            ImportDeclarationSpecifier::ImportSpecifier(named) if named.import_kind.is_type() => members,
            ImportDeclarationSpecifier::ImportSpecifier(named) => {
                members.of_binding(&named.local, &named.imported.name())
            }
            whole => members.of_binding(whole.local(), ""),
        });
        let members = members.uses();
        // TypeScript drops an import whose names are never used as values.
        if !members.is_empty() || specifiers.is_empty() || !self.semantic.source_type().is_typescript() {
            let (specifier, line) = (import.source.value.to_string(), self.lines.of(import));
            self.facts.imports.push(Import { specifier, line, is_require: false, members });
        }
    }

    fn read_call(&mut self, id: NodeId, call: AstKind<'a>, specifier: Option<&Expression<'a>>) {
        match specifier.and_then(literal) {
            Some(specifier) => self.add_import(call, specifier, self.members().of_value(id, "").uses()),
            None => self.facts.doubts.push(Use { name: "computes what it imports".into(), line: self.lines.of(&call) }),
        }
    }

    fn read_text(&mut self, text: &str) {
        if text.starts_with("http://") || text.starts_with("https://") {
            self.facts.urls.insert(text.to_owned());
        }
    }

    fn add_import(&mut self, node: AstKind<'a>, specifier: &str, members: Vec<Use>) {
        let is_require = matches!(node, AstKind::CallExpression(_) | AstKind::TSImportEqualsDeclaration(_));
        self.facts.imports.push(Import {
            specifier: specifier.to_owned(),
            line: self.lines.of(&node),
            is_require,
            members,
        });
    }

    /// The global `require`, what bundlers put in its place, or the result of `createRequire`.
    fn is_require(&self, callee: &Expression<'a>) -> bool {
        let creates = |value: &Expression<'a>| matches!(value.get_inner_expression(), Expression::CallExpression(call) if call.callee_name() == Some("createRequire"));
        let Expression::Identifier(name) = callee.get_inner_expression() else { return creates(callee) };
        let Some(symbol) = self.semantic.scoping().get_reference(name.reference_id()).symbol_id() else {
            return name.name == "require";
        };
        match self.semantic.symbol_declaration(symbol).kind() {
            AstKind::VariableDeclarator(declarator) if declarator.init.as_ref().is_some_and(creates) => true,
            AstKind::FormalParameter(_) => false,
            _ => name.name == "require" || name.name == "__require",
        }
    }

    fn globals(&self) -> Vec<Use> {
        let scoping = self.semantic.scoping();
        let mut members = self.members();
        for (name, references) in scoping.root_unresolved_references() {
            let name = if matches!(name.as_str(), "globalThis" | "global") { "" } else { name.as_str() };
            let values =
                references.iter().map(|&id| scoping.get_reference(id)).filter(|reference| reference.is_value());
            members = values.fold(members, |members, reference| members.of_value(reference.node_id(), name));
        }
        members.uses()
    }

    fn members(&self) -> Members<'s, 'a> {
        Members::new(self.semantic, self.lines)
    }
}

fn first_argument<'c, 'a>(call: &'c CallExpression<'a>) -> Option<&'c Expression<'a>> {
    call.arguments.first().and_then(Argument::as_expression)
}

/// The text of a string that needs no evaluation.
pub fn literal<'e>(expression: &'e Expression<'_>) -> Option<&'e str> {
    match expression.get_inner_expression() {
        Expression::StringLiteral(string) => Some(string.value.as_str()),
        Expression::TemplateLiteral(template) => template.single_quasi().map(|text| text.as_str()),
        _ => None,
    }
}
