//! Calls and routes, which look alike in every language.

use tree_sitter::Node;

use super::walk::{Definition, Import, Walk, line};
use super::{children, field};
use crate::format::{CallRow, Facts, Kind};
use crate::limits::MAX_NAME_BYTES;

const VERBS: &[&str] =
    &["get", "post", "put", "patch", "delete", "head", "options", "all", "route", "handle", "handlefunc", "websocket"];
/// Their `post("/path", body)` sends a request, and serves none.
const CLIENTS: &[&str] = &["axios", "client", "request", "requests", "session", "page"];

/// Splits `a.b::<T>` into `a.` and `b`.
pub fn split_last_name(text: &str) -> (&str, &str) {
    let mut text = text.trim_end();
    if text.ends_with('>') {
        let mut depth = 0;
        let opening = text.char_indices().rev().take(MAX_NAME_BYTES).find(|&(_, letter)| {
            depth += i32::from(letter == '>') - i32::from(letter == '<');
            depth == 0
        });
        text = opening.map_or(text, |(at, _)| text[..at].trim_end_matches("::"));
    }
    text.split_at(text.trim_end_matches(|c: char| c.is_alphanumeric() || matches!(c, '_' | '$' | '#')).len())
}

impl<'s> Walk<'s> {
    /// Records a call of what the node's field names.
    pub fn call_field(&mut self, node: Node, name: &str) {
        if let Some(callee) = field(node, name) {
            self.call(self.text(callee), callee.end_position().row as u32 + 1);
        }
    }

    /// Records a call of the name that `callee` ends with.
    pub fn call(&mut self, callee: &'s str, line: u32) {
        let (before, name) = split_last_name(callee);
        if name.is_empty() || name.len() > MAX_NAME_BYTES {
            return;
        }
        let before = before.trim_end();
        let after = |mark| before.strip_suffix(mark).map(|it| split_last_name(it.trim_end_matches(['?', '!'])).1);
        let (style, via) = match (after("::"), after(".").or_else(|| after("->"))) {
            (Some("Self"), _) | (_, Some("self" | "this" | "cls")) => (CallRow::OWN, ""),
            (_, Some(value)) if !value.is_empty() && value == self.scope().this => (CallRow::OWN, ""),
            (Some(""), _) | (None, None) => (CallRow::BARE, ""),
            (Some(qualifier), _) => (CallRow::QUALIFIED, qualifier),
            (_, Some(value)) => (CallRow::ON_VALUE, value),
        };
        let (from, name, via) = (self.scope().symbol, self.facts.name(name), self.facts.name(via));
        self.facts.calls.push(CallRow { from, name, via, line, style, ..CallRow::default() });
    }

    pub fn import(&mut self, local: &'s str, module: &'s str, name: Option<&'s str>) {
        if module.len() <= MAX_NAME_BYTES {
            self.imports.insert(local, Import { module, name });
        }
    }

    /// Defines a route, if these are the arguments of `app.get("/path", handler)` or of `@GetMapping("/path")`.
    pub fn route(&mut self, arguments: Node) {
        let inside = self.text(arguments).get(1..).unwrap_or_default().trim_start();
        if !inside.starts_with(['"', '\'', '`']) && arguments.kind() != "annotation_argument_list" {
            return;
        }
        let lead = self.lead(arguments);
        let (before, verb) = split_last_name(lead);
        let known = |list: &[&str], name: &str| list.iter().any(|it| it.eq_ignore_ascii_case(name));
        if !known(VERBS, verb) && !verb.ends_with("Mapping") {
            return;
        }
        let all = children(arguments);
        let (Some(&first), Some(&last)) = (all.first(), all.last()) else { return };
        let path = field(first, "value").unwrap_or(first);
        let annotates = lead.starts_with('@') || lead.starts_with("#[");
        let is_named = matches!(last.kind(), "identifier" | "member_expression" | "selector_expression");
        let has_handler = (is_named || last.kind().contains("func") || last.kind() == "call_expression")
            && !known(CLIENTS, split_last_name(before.trim_end_matches('.')).1);
        // Go's patterns may start with a method.
        let is_path = self.unquoted(path).trim_start_matches(|c: char| c.is_ascii_uppercase()).trim().starts_with('/');
        if is_path && (annotates || has_handler) {
            self.define(Definition { owner: verb, ..Definition::new(arguments, path, Kind::Route) });
            if is_named {
                self.call(self.text(last), line(last));
            }
        }
    }

    /// Restates calls in terms of what the file imports.
    pub fn finish(self) -> Facts<'s> {
        let Facts { mut names, symbols, mut calls } = self.facts;
        for call in &mut calls {
            let (name, via) = (call.name as usize, call.via as usize);
            let local = if call.style == CallRow::BARE { names[name] } else { names[via] };
            let Some(import) = self.imports.get(local) else { continue };
            (call.style, names[name], names[via]) = match (call.style, import.name) {
                (CallRow::BARE, original) => (CallRow::IMPORTED, original.unwrap_or(local), import.module),
                (_, None) => (CallRow::IMPORTED, names[name], import.module),
                (_, Some(original)) => (CallRow::QUALIFIED, names[name], original),
            };
        }
        Facts { names, symbols, calls }
    }
}
