//! C and C++, as written: macros are not expanded.

use tree_sitter::Node;

use super::calls::split_last_name;
use super::walk::{Definition, Walk};
use super::{Rules, field, fields};
use crate::format::Kind;

pub const RULES: Rules = &[
    ("function_definition", function),
    ("declaration field_declaration", declaration),
    ("type_definition", type_definition),
    ("struct_specifier union_specifier class_specifier", |w, n| record(w, n, Kind::Class)),
    ("enum_specifier", |w, n| record(w, n, Kind::Type)),
    ("alias_declaration concept_definition", |w, n| w.named(n, Kind::Type)),
    ("namespace_definition", |w, n| w.named(n, Kind::Module)),
    ("enumerator preproc_def", |w, n| w.named(n, Kind::Variable)),
    ("preproc_function_def", macro_definition),
    ("lambda_expression", |w, n| w.closure(n)),
    ("call_expression", |w, n| w.call_field(n, "function")),
    ("new_expression", |w, n| w.call_field(n, "type")),
];

/// Whether a `.h` file is C++.
pub fn is_cpp(text: &str) -> bool {
    let marks = ["class ", "namespace ", "template<", "template <", "public:"];
    text.lines().any(|line| marks.iter().any(|mark| line.trim_start().starts_with(mark)))
}

/// Finds the name in `*(*Type::name[2])(int)`, and whether it is a function's.
fn declared<'s, 't>(walk: &Walk<'s>, node: Node<'t>, mut name: Node<'t>) -> Option<Definition<'s, 't>> {
    let (mut kind, mut owner) = (Kind::Variable, "");
    loop {
        match name.kind() {
            "function_declarator" => kind = Kind::Function,
            "pointer_declarator" | "reference_declarator" => kind = Kind::Variable,
            "qualified_identifier" => owner = field(name, "scope").map_or("", |it| split_last_name(walk.text(it)).1),
            other if other.ends_with("_declarator") || other.starts_with("template_") => {}
            _ => return Some(Definition { owner, ..Definition::leaf(node, name, kind) }),
        }
        name = field(name, "declarator").or_else(|| field(name, "name")).or_else(|| name.named_child(0))?;
    }
}

fn function(walk: &mut Walk, node: Node) {
    let Some(definition) = field(node, "declarator").and_then(|name| declared(walk, node, name)) else { return };
    // A macro makes `class EXPORT Name {…}` and `namespace name VISIBLE {…}` look like functions.
    let opening = field(node, "type").map_or("", |it| walk.text(it));
    let kind = match definition.kind {
        Kind::Function => Kind::Function,
        _ if opening.starts_with("class ") || opening.starts_with("struct ") => Kind::Class,
        _ => Kind::Module,
    };
    walk.define(Definition { kind, encloses: true, ..definition });
}

fn declaration(walk: &mut Walk, node: Node) {
    if walk.scope().in_function && !walk.scope().has_members {
        return;
    }
    for name in fields(node, "declarator") {
        if let Some(definition) = declared(walk, node, name) {
            let declared = definition.kind == Kind::Function || walk.text(node).starts_with("extern");
            walk.define(Definition { declared, ..definition });
        }
    }
}

fn type_definition(walk: &mut Walk, node: Node) {
    let names = fields(node, "declarator");
    let is_anonymous = field(node, "type").is_some_and(|it| field(it, "body").is_some() && field(it, "name").is_none());
    for (at, &name) in names.iter().enumerate() {
        if let Some(definition) = declared(walk, node, name) {
            walk.define(Definition { kind: Kind::Type, encloses: is_anonymous && at + 1 == names.len(), ..definition });
        }
    }
}

fn record(walk: &mut Walk, node: Node, kind: Kind) {
    if field(node, "body").is_some()
        && let Some(definition) = field(node, "name").and_then(|name| declared(walk, node, name))
    {
        walk.define(Definition { kind, encloses: true, ..definition });
    }
}

fn macro_definition(walk: &mut Walk, node: Node) {
    if let Some(name) = field(node, "name") {
        walk.define(Definition::leaf(node, name, Kind::Function));
    }
}
