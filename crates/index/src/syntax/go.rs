use tree_sitter::Node;

use super::calls::split_last_name;
use super::walk::{Definition, Walk};
use super::{Rules, field, fields};
use crate::format::Kind;

pub const RULES: Rules = &[
    ("function_declaration method_elem", |w, n| w.named(n, Kind::Function)),
    ("method_declaration", method),
    ("type_spec type_alias", type_spec),
    ("const_spec var_spec field_declaration", variables),
    ("func_literal", |w, n| w.closure(n)),
    ("import_spec", import),
    ("call_expression", |w, n| w.call_field(n, "function")),
    ("argument_list", |w, n| w.route(n)),
];

fn method(walk: &mut Walk, node: Node) {
    let (Some(name), Some(receiver)) = (field(node, "name"), field(node, "receiver")) else { return };
    let (before, owner) = split_last_name(walk.text(receiver).split(['[', ')']).next().unwrap_or_default());
    walk.define(Definition { owner, ..Definition::new(node, name, Kind::Function) });
    walk.name_this(before.trim_matches(['(', '*', ' ']));
}

fn type_spec(walk: &mut Walk, node: Node) {
    let kind = match field(node, "type").map(|it| it.kind()) {
        Some("struct_type") => Kind::Class,
        Some("interface_type") => Kind::Interface,
        _ => Kind::Type,
    };
    walk.named(node, kind);
}

fn variables(walk: &mut Walk, node: Node) {
    let names = fields(node, "name");
    for &name in &names {
        walk.define(Definition { encloses: names.len() == 1, ..Definition::new(node, name, Kind::Variable) });
    }
}

fn import(walk: &mut Walk, node: Node) {
    if let Some(module) = field(node, "path").map(|path| walk.unquoted(path)) {
        walk.import(field(node, "name").map_or(crate::path::name(module), |name| walk.text(name)), module, None);
    }
}
