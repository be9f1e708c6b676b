use tree_sitter::{Node, Range};

use super::calls::split_last_name;
use super::walk::{Definition, Walk, line};
use super::{Rules, children, field};
use crate::format::Kind;

pub const RULES: Rules = &[
    ("function_item function_signature_item", |w, n| w.named(n, Kind::Function)),
    ("struct_item union_item", |w, n| w.named(n, Kind::Class)),
    ("trait_item", |w, n| w.named(n, Kind::Interface)),
    ("enum_item type_item associated_type", |w, n| w.named(n, Kind::Type)),
    ("const_item static_item enum_variant field_declaration", |w, n| w.named(n, Kind::Variable)),
    ("mod_item", |w, n| w.named(n, Kind::Module)),
    ("macro_definition", macro_definition),
    ("impl_item", implementation),
    ("closure_expression", |w, n| w.closure(n)),
    ("use_declaration", import),
    ("call_expression", |w, n| w.call_field(n, "function")),
    ("macro_invocation", |w, n| w.call_field(n, "macro")),
    ("struct_expression", |w, n| w.call_field(n, "name")),
    ("arguments", |w, n| w.route(n)),
    ("token_tree", tokens),
];

const ITEMS: &[&str] = &["fn", "struct", "enum", "trait", "impl", "type", "const", "static", "mod", "use"];

fn macro_definition(walk: &mut Walk, node: Node) {
    if let Some(name) = field(node, "name") {
        walk.define(Definition::new(node, name, Kind::Function));
    }
}

fn implementation(walk: &mut Walk, node: Node) {
    walk.extension(node, field(node, "type").map_or("", |it| split_last_name(walk.text(it)).1));
}

/// A macro's arguments are only tokens. Items in braces are parsed, and a name before a parenthesis is a call.
fn tokens(walk: &mut Walk, node: Node) {
    let lead = walk.lead(node);
    if lead.starts_with("#[") || lead.starts_with("#![") {
        return walk.route(node);
    }
    let (before, name) = split_last_name(lead);
    if walk.text(node).starts_with('(') && !name.is_empty() && !before.ends_with("fn ") && !lead.ends_with(' ') {
        walk.call(lead, line(node));
    }
    if walk.scope().in_function || !walk.text(node).starts_with('{') {
        return;
    }
    let tokens: Vec<_> = node.children(&mut node.walk()).collect();
    if let [open, inside @ .., close] = &tokens[..]
        && inside.iter().any(|token| ITEMS.contains(&token.kind()))
    {
        walk.unparsed = Some(Range {
            start_byte: open.end_byte(),
            start_point: open.end_position(),
            end_byte: close.start_byte(),
            end_point: close.start_position(),
        });
    }
}

fn import(walk: &mut Walk, node: Node) {
    let mut pending: Vec<_> = field(node, "argument").map(|tree| ("", tree)).into_iter().collect();
    while let Some((module, tree)) = pending.pop() {
        let path = field(tree, "path").map(|path| walk.text(path));
        match tree.kind() {
            "scoped_use_list" => pending.extend(field(tree, "list").map(|list| (path.unwrap_or(module), list))),
            "use_list" => pending.extend(children(tree).into_iter().map(|item| (module, item))),
            "identifier" | "scoped_identifier" | "use_as_clause" => {
                let whole = path.filter(|_| tree.kind() == "use_as_clause").unwrap_or(walk.text(tree));
                let (module, name) = whole.rsplit_once("::").unwrap_or((module, whole));
                walk.import(split_last_name(walk.text(tree)).1, module, Some(name));
            }
            _ => {}
        }
    }
}
