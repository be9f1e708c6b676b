//! Turns what a model sent into what the schema most likely meant, in Pi's three passes.
//! A value that cannot be coerced stays as it is, for the check to report.

mod convert;
mod scalars;

use crate::check::Checker;
use crate::json::{Json, map_fields, map_items};
use crate::node::NodeId;

pub(crate) fn coerce(checker: &mut Checker, value: &Json) -> Json {
    let value = drop_optional_nulls(checker, NodeId::ROOT, value);
    let value = convert::Converter::new(checker).convert(NodeId::ROOT, &value);
    settle_types(checker, NodeId::ROOT, &value)
}

/// First pass: `null` for an optional field that cannot be null means that the field was left out.
fn drop_optional_nulls(checker: &mut Checker, id: NodeId, value: &Json) -> Json {
    let nodes = checker.nodes;
    let (object, array) = (&nodes[id].object, &nodes[id].array);
    match value {
        Json::Array(items) => map_items(items, |index, item| {
            array.coerced_by(index).map_or_else(|| item.clone(), |schema| drop_optional_nulls(checker, schema, item))
        }),
        Json::Object(fields) => map_fields(fields, |name, field| {
            let omitted = *field == Json::Null
                && !object.required.iter().any(|required| required == name)
                && (object.properties.get(name))
                    .is_some_and(|schema| nodes[*schema].reference.is_none() && !checker.passes(*schema, field));
            let schemas = object.schemas_of(name, checker.deadline);
            (!omitted)
                .then(|| schemas.fold(field.clone(), |field, schema| drop_optional_nulls(checker, schema, &field)))
        }),
        _ => value.clone(),
    }
}

/// Third pass: what conversion left, such as a value for a list of types. It follows no references.
fn settle_types(checker: &mut Checker, id: NodeId, value: &Json) -> Json {
    let node = &checker.nodes[id];
    let mut value =
        node.all_of.iter().flatten().fold(value.clone(), |value, part| settle_types(checker, *part, &value));
    for branches in [&node.any_of, &node.one_of].into_iter().flatten() {
        if checker.count_passing(branches, &value, 1) == 0 {
            let settled = branches.iter().find_map(|branch| {
                Some(settle_types(checker, *branch, &value)).filter(|settled| checker.passes(*branch, settled))
            });
            value = settled.unwrap_or(value);
        }
    }
    let types = node.type_names();
    if !types.iter().any(|name| value.has_type(name)) {
        return types.iter().find_map(|name| scalars::strictly(name, &value)).unwrap_or(value);
    }
    match &value {
        Json::Array(items) => map_items(items, |index, item| {
            node.array.coerced_by(index).map_or_else(|| item.clone(), |schema| settle_types(checker, schema, item))
        }),
        Json::Object(fields) => map_fields(fields, |name, field| {
            let schemas = node.object.schemas_of(name, checker.deadline);
            Some(schemas.fold(field.clone(), |field, schema| settle_types(checker, schema, &field)))
        }),
        _ => value,
    }
}
