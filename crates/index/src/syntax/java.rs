use tree_sitter::Node;

use super::walk::{Definition, Walk, line};
use super::{Rules, field, fields};
use crate::format::Kind;

pub const RULES: Rules = &[
    ("method_declaration constructor_declaration compact_constructor_declaration", |w, n| w.named(n, Kind::Function)),
    ("class_declaration record_declaration", |w, n| w.named(n, Kind::Class)),
    ("interface_declaration annotation_type_declaration", |w, n| w.named(n, Kind::Interface)),
    ("enum_declaration", |w, n| w.named(n, Kind::Type)),
    ("enum_constant", |w, n| w.named(n, Kind::Variable)),
    ("field_declaration constant_declaration", variables),
    ("lambda_expression static_initializer", |w, n| w.closure(n)),
    ("import_declaration", import),
    ("method_invocation", invocation),
    ("method_reference", |w, n| w.call(w.text(n), line(n))),
    ("object_creation_expression", |w, n| w.call_field(n, "type")),
    ("annotation_argument_list", |w, n| w.route(n)),
];

fn variables(walk: &mut Walk, node: Node) {
    for name in fields(node, "declarator").into_iter().filter_map(|declarator| field(declarator, "name")) {
        walk.define(Definition::leaf(node, name, Kind::Variable));
    }
}

fn invocation(walk: &mut Walk, node: Node) {
    if let Some(name) = field(node, "name") {
        walk.call(walk.source.get(node.start_byte()..name.end_byte()).unwrap_or_default(), line(name));
    }
}

fn import(walk: &mut Walk, node: Node) {
    let Some(whole) = node.named_child(0).map(|path| walk.text(path)) else { return };
    let Some((from, name)) = whole.rsplit_once('.') else { return };
    // A class is the module of its own name, and a static member lies in its class.
    walk.import(name, if name.starts_with(char::is_uppercase) { whole } else { from }, Some(name));
}
