//! JavaScript and TypeScript.

use tree_sitter::Node;

use super::calls::split_last_name;
use super::walk::{Definition, Walk};
use super::{Rules, children, field};
use crate::format::{Kind, SymbolRow};

pub const RULES: Rules = &[
    ("function_declaration generator_function_declaration function_signature", |w, n| w.named(n, Kind::Function)),
    ("method_definition method_signature abstract_method_signature", method),
    ("class_declaration abstract_class_declaration class", |w, n| w.named(n, Kind::Class)),
    ("interface_declaration", |w, n| w.named(n, Kind::Interface)),
    ("type_alias_declaration enum_declaration", |w, n| w.named(n, Kind::Type)),
    ("internal_module module", |w, n| w.named(n, Kind::Module)),
    ("arrow_function function_expression generator_function class_static_block", |w, n| w.closure(n)),
    ("for_statement", |w, n| w.closure(n)),
    ("variable_declarator", variable),
    ("public_field_definition field_definition", class_field),
    ("interface_body enum_body", members),
    ("pair", pair),
    ("assignment_expression", assignment),
    ("import_statement", import),
    ("call_expression", |w, n| w.call_field(n, "function")),
    ("new_expression", |w, n| w.call_field(n, "constructor")),
    ("arguments", |w, n| w.route(n)),
    ("jsx_opening_element jsx_self_closing_element", element),
];

fn is_function(value: Node) -> bool {
    matches!(value.kind(), "arrow_function" | "function_expression" | "generator_function")
}

fn kind_of(value: Option<Node>) -> Kind {
    match value {
        Some(value) if is_function(value) => Kind::Function,
        Some(value) if value.kind() == "class" => Kind::Class,
        _ => Kind::Variable,
    }
}

/// An object's method is a member even where the object has no name.
fn method(walk: &mut Walk, node: Node) {
    if !walk.scope().has_members {
        walk.extension(node, "");
    }
    walk.named(node, Kind::Function);
}

fn variable(walk: &mut Walk, node: Node) {
    let (Some(name), value) = (field(node, "name"), field(node, "value")) else { return };
    let required = value.filter(|&value| walk.text(value).starts_with("require("));
    let module = required.and_then(|call| field(call, "arguments")?.named_child(0)).map(|it| walk.unquoted(it));
    if name.kind() == "identifier" {
        return match module {
            Some(module) => walk.import(walk.text(name), module, None),
            None => walk.define(Definition::new(node, name, kind_of(value))),
        };
    }
    for part in children(name) {
        let (original, local) = (field(part, "key").unwrap_or(part), field(part, "value").unwrap_or(part));
        match module {
            Some(module) => walk.import(walk.text(local), module, Some(walk.text(original))),
            None if local.kind().contains("identifier") => walk.define(Definition::leaf(node, local, Kind::Variable)),
            None => {}
        }
    }
}

fn class_field(walk: &mut Walk, node: Node) {
    if let Some(name) = field(node, "name").or_else(|| field(node, "property")) {
        walk.define(Definition::new(node, name, kind_of(field(node, "value"))));
    }
}

fn members(walk: &mut Walk, body: Node) {
    for member in children(body) {
        if matches!(member.kind(), "property_signature" | "enum_assignment" | "property_identifier") {
            walk.define(Definition::leaf(member, field(member, "name").unwrap_or(member), Kind::Variable));
        }
    }
}

/// `{ name: () => {} }`, in an object that has a name.
fn pair(walk: &mut Walk, node: Node) {
    if walk.scope().has_members
        && field(node, "value").is_some_and(is_function)
        && let Some(name) = field(node, "key")
    {
        walk.define(Definition::new(node, name, Kind::Function));
    }
}

/// `exports.name = function () {}` and `Type.prototype.name = function () {}`.
fn assignment(walk: &mut Walk, node: Node) {
    let (Some(left), Some(right)) = (field(node, "left"), field(node, "right")) else { return };
    let (Some(object), Some(name)) = (field(left, "object"), field(left, "property")) else { return };
    let object = walk.text(object);
    let (name, owner) = match split_last_name(object.trim_end_matches(".prototype")).1 {
        "module" => (field(right, "name"), ""),
        "exports" => (Some(name), ""),
        _ if walk.scope().in_function && !object.ends_with(".prototype") => return,
        owner => (Some(name), owner),
    };
    if let Some(name) = name.filter(|_| is_function(right)) {
        walk.define(Definition { owner, ..Definition::new(node, name, Kind::Function) });
    }
}

fn import(walk: &mut Walk, node: Node) {
    let Some(module) = field(node, "source").map(|source| walk.unquoted(source)) else { return };
    for part in children(node).into_iter().filter(|it| it.kind() == "import_clause").flat_map(children) {
        if part.kind() != "named_imports" {
            walk.import(split_last_name(walk.text(part)).1, module, None);
            continue;
        }
        for specifier in children(part) {
            if let Some(name) = field(specifier, "name") {
                walk.import(walk.text(field(specifier, "alias").unwrap_or(name)), module, Some(walk.text(name)));
            }
        }
    }
}

/// `<Name>` calls a component, and makes one of the capitalised function that it is in.
fn element(walk: &mut Walk, node: Node) {
    if field(node, "name").is_some_and(|name| walk.text(name).starts_with(char::is_uppercase)) {
        walk.call_field(node, "name");
    }
    let scope = walk.scope();
    if let Some(symbol) = walk.facts.symbols.get_mut(scope.symbol as usize)
        && scope.in_function
        && !symbol.is(SymbolRow::MEMBER)
        && walk.facts.names[symbol.name as usize].starts_with(char::is_uppercase)
    {
        symbol.kind = Kind::Component as u8;
    }
}
