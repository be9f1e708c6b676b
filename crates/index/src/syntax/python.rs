use tree_sitter::Node;

use super::calls::split_last_name;
use super::walk::{Definition, Walk};
use super::{Rules, field, fields};
use crate::format::Kind;

pub const RULES: Rules = &[
    ("function_definition", |w, n| w.named(n, Kind::Function)),
    ("class_definition", |w, n| w.named(n, Kind::Class)),
    ("lambda", |w, n| w.closure(n)),
    ("assignment", assignment),
    ("type_alias_statement", alias),
    ("import_statement import_from_statement", import),
    ("call", |w, n| w.call_field(n, "function")),
    ("argument_list", |w, n| w.route(n)),
];

fn assignment(walk: &mut Walk, node: Node) {
    if let Some(name) = field(node, "left").filter(|left| left.kind() == "identifier") {
        // `a = b = 1` nests, but `b` is no member of `a`.
        let encloses = field(node, "right").is_none_or(|right| right.kind() != "assignment");
        walk.define(Definition { encloses, ..Definition::new(node, name, Kind::Variable) });
    }
}

fn alias(walk: &mut Walk, node: Node) {
    if let Some(name) = std::iter::successors(field(node, "left"), |it| it.named_child(0)).last() {
        walk.define(Definition::leaf(node, name, Kind::Type));
    }
}

fn import(walk: &mut Walk, node: Node) {
    let from = field(node, "module_name").map(|module| walk.text(module));
    for item in fields(node, "name") {
        let name = walk.text(field(item, "name").unwrap_or(item));
        walk.import(split_last_name(walk.text(item)).1, from.unwrap_or(name), from.and(Some(name)));
    }
}
