//! Follows a module or a global through property reads, variables and destructuring, to see what is used of it.

use std::collections::{BTreeMap, HashSet};

use oxc::ast::AstKind;
use oxc::ast::ast::{BindingIdentifier, BindingPattern};
use oxc::semantic::{NodeId, Semantic, SymbolId};
use oxc::span::GetSpan;

use super::facts::{Lines, Use, literal};

/// No engine's abilities differ deeper down than `webcrypto.subtle.sign`.
const DEEPEST: usize = 3;

pub struct Members<'s, 'a> {
    semantic: &'s Semantic<'a>,
    lines: &'s Lines,
    /// Expressions still to follow, each with the path of the member that it holds.
    values: Vec<(NodeId, String)>,
    followed: HashSet<SymbolId>,
    /// The first line on which each path is used.
    found: BTreeMap<String, u32>,
}

impl<'s, 'a> Members<'s, 'a> {
    pub fn new(semantic: &'s Semantic<'a>, lines: &'s Lines) -> Self {
        Self { semantic, lines, values: Vec::new(), followed: HashSet::new(), found: BTreeMap::new() }
    }

    pub fn of_value(mut self, value: NodeId, path: &str) -> Self {
        self.values.push((value, path.to_owned()));
        self
    }

    pub fn of_binding(mut self, binding: &BindingIdentifier<'a>, name: &str) -> Self {
        self.bind(binding, &extend("", name));
        self
    }

    /// In the order of their lines.
    pub fn uses(mut self) -> Vec<Use> {
        while let Some((value, path)) = self.values.pop() {
            self.follow(value, path);
        }
        let mut uses: Vec<_> = self.found.into_iter().map(|(name, line)| Use { name, line }).collect();
        uses.sort_by_key(|used| used.line);
        uses
    }

    fn follow(&mut self, value: NodeId, path: String) {
        let nodes = self.semantic.nodes();
        let (node, parent) = (nodes.kind(value), nodes.parent_id(value));
        let member = match nodes.kind(parent) {
            _ if path.split('.').count() >= DEEPEST => None,
            AstKind::StaticMemberExpression(member) => Some(extend(&path, &member.property.name)),
            AstKind::ComputedMemberExpression(member) if member.object.span() == node.span() => {
                literal(&member.expression).map(|name| extend(&path, name))
            }
            AstKind::AwaitExpression(_)
            | AstKind::ChainExpression(_)
            | AstKind::ParenthesizedExpression(_)
            | AstKind::TSAsExpression(_)
            | AstKind::TSNonNullExpression(_)
            | AstKind::TSSatisfiesExpression(_) => Some(path.clone()),
            AstKind::VariableDeclarator(declarator) => return self.destructure(&declarator.id, &path),
            _ => None,
        };
        match member {
            Some(member) => self.values.push((parent, member)),
            None => self.record(path, &node),
        }
    }

    fn destructure(&mut self, pattern: &BindingPattern<'a>, path: &str) {
        if !path.is_empty() {
            self.record(path.to_owned(), pattern);
        }
        match pattern {
            BindingPattern::BindingIdentifier(binding) => self.bind(binding, path),
            BindingPattern::AssignmentPattern(assignment) => self.destructure(&assignment.left, path),
            BindingPattern::ObjectPattern(object) => {
                for property in &object.properties {
                    self.destructure(&property.value, &extend(path, &property.key.static_name().unwrap_or_default()));
                }
            }
            BindingPattern::ArrayPattern(_) => {}
        }
    }

    fn bind(&mut self, binding: &BindingIdentifier<'a>, path: &str) {
        if self.followed.insert(binding.symbol_id()) {
            let values = self.semantic.symbol_references(binding.symbol_id()).filter(|reference| reference.is_value());
            self.values.extend(values.map(|reference| (reference.node_id(), path.to_owned())));
        }
    }

    fn record(&mut self, path: String, place: &impl GetSpan) {
        let line = self.lines.of(place);
        self.found.entry(path).and_modify(|first| *first = line.min(*first)).or_insert(line);
    }
}

/// A module's default export stands for the module, and so does the promise of a dynamic import.
fn extend(path: &str, name: &str) -> String {
    match (path, name) {
        ("", "default" | "then" | "catch") | (_, "") => path.to_owned(),
        ("", _) => name.to_owned(),
        _ => format!("{path}.{name}"),
    }
}
