//! Reads a schema of any draft. As in Pi, a keyword with a value of the wrong kind is ignored.

use std::cell::OnceCell;
use std::collections::HashMap;

use serde_json::Value;

use crate::SchemaError;
use crate::format::Format;
use crate::node::{
    ArrayRules, Bounds, Condition, Dependency, Node, NodeId, Nodes, NumberRules, ObjectRules, Reference, StringRules,
    Types,
};
use crate::pattern::Pattern;
use crate::resolve::{References, reference_in};

pub(crate) fn compile(root: &Value) -> Result<Nodes, SchemaError> {
    let mut compiler = Compiler { root, found: Vec::new(), ids: HashMap::new(), references: OnceCell::new() };
    compiler.id(root);
    let mut nodes = Vec::new();
    while let Some(schema) = compiler.found.get(nodes.len()) {
        nodes.push(compiler.node(schema)?);
    }
    for target in nodes.iter().filter_map(Node::target).collect::<Vec<_>>() {
        nodes[target.0].is_target = true;
    }
    Ok(Nodes::new(nodes))
}

struct Compiler<'s> {
    root: &'s Value,
    /// The subschemas met so far, in the order of their ids.
    found: Vec<&'s Value>,
    ids: HashMap<*const Value, NodeId>,
    references: OnceCell<References<'s>>,
}

impl<'s> Compiler<'s> {
    fn id(&mut self, schema: &'s Value) -> NodeId {
        *self.ids.entry(schema).or_insert_with(|| {
            self.found.push(schema);
            NodeId(self.found.len() - 1)
        })
    }

    fn child(&mut self, schema: &'s Value, keyword: &str) -> Option<NodeId> {
        schema.get(keyword).map(|child| self.id(child))
    }

    fn children(&mut self, schema: &'s Value, keyword: &str) -> Option<Vec<NodeId>> {
        Some(schema[keyword].as_array()?.iter().map(|child| self.id(child)).collect())
    }

    fn node(&mut self, schema: &'s Value) -> Result<Node, SchemaError> {
        match schema {
            Value::Object(_) => {}
            Value::Bool(accepts) => return Ok(Node { rejects_all: !accepts, ..Node::default() }),
            other => return Err(SchemaError::NotASchema(other.to_string())),
        }
        Ok(Node {
            types: schema.get("type").map(|types| match types {
                Value::String(name) => Types::One(name.clone()),
                list => Types::List(strings(list)),
            }),
            constant: schema.get("const").map(|constant| constant.clone().into()),
            choices: schema["enum"].as_array().map(|choices| choices.iter().cloned().map(Into::into).collect()),
            all_of: self.children(schema, "allOf"),
            any_of: self.children(schema, "anyOf"),
            one_of: self.children(schema, "oneOf"),
            not: self.child(schema, "not"),
            condition: self.child(schema, "if").map(|test| Condition {
                test,
                then: self.child(schema, "then"),
                otherwise: self.child(schema, "else"),
            }),
            reference: reference_in(schema).map(|reference| self.reference(schema, reference)),
            string: StringRules {
                length: bounds(schema, "minLength", "maxLength"),
                pattern: schema["pattern"].as_str().map(Pattern::new).transpose()?,
                format: schema["format"].as_str().and_then(Format::named),
            },
            number: NumberRules {
                inclusive: bounds(schema, "minimum", "maximum"),
                exclusive: bounds(schema, "exclusiveMinimum", "exclusiveMaximum"),
                multiple_of: schema["multipleOf"].as_f64(),
            },
            object: self.object_rules(schema)?,
            array: self.array_rules(schema),
            ..Node::default()
        })
    }

    fn reference(&mut self, schema: &Value, reference: &str) -> Reference {
        let target = self.references.get_or_init(|| References::index(self.root)).resolve(schema, reference);
        target.map_or_else(|| Reference::Dangling(reference.to_owned()), |target| Reference::To(self.id(target)))
    }

    fn object_rules(&mut self, schema: &'s Value) -> Result<ObjectRules, SchemaError> {
        let entries = |keyword: &str| schema[keyword].as_object().into_iter().flatten();
        Ok(ObjectRules {
            declares_fields: schema.get("properties").or(schema.get("patternProperties")).is_some(),
            properties: entries("properties").map(|(name, child)| (name.clone(), self.id(child))).collect(),
            patterns: entries("patternProperties")
                .map(|(source, child)| Ok((Pattern::new(source)?, self.id(child))))
                .collect::<Result<_, _>>()?,
            additional: self.child(schema, "additionalProperties"),
            unevaluated: self.child(schema, "unevaluatedProperties"),
            required: strings(&schema["required"]),
            names: self.child(schema, "propertyNames"),
            count: bounds(schema, "minProperties", "maxProperties"),
            dependencies: ["dependentRequired", "dependencies", "dependentSchemas"]
                .into_iter()
                .flat_map(entries)
                .map(|(name, demand)| match demand {
                    Value::Array(_) => (name.clone(), Dependency::Fields(strings(demand))),
                    _ => (name.clone(), Dependency::Schema(self.id(demand))),
                })
                .collect(),
        })
    }

    fn array_rules(&mut self, schema: &'s Value) -> ArrayRules {
        let (tuple, items, additional) = match self.children(schema, "items") {
            Some(tuple) => (Some(tuple), None, self.child(schema, "additionalItems")),
            None => (self.children(schema, "prefixItems"), self.child(schema, "items"), None),
        };
        ArrayRules {
            tuple,
            items,
            additional,
            unevaluated: self.child(schema, "unevaluatedItems"),
            count: bounds(schema, "minItems", "maxItems"),
            unique: schema["uniqueItems"] == true,
            contains: self.child(schema, "contains"),
            contains_count: bounds(schema, "minContains", "maxContains"),
        }
    }
}

fn bounds(schema: &Value, min: &str, max: &str) -> Bounds {
    Bounds { min: schema[min].as_f64(), max: schema[max].as_f64() }
}

fn strings(list: &Value) -> Vec<String> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).map(str::to_owned).collect()
}
