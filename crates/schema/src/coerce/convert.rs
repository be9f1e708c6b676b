//! The second pass: TypeBox's conversions, which follow references and choose among the branches of unions.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::scalars::loosely;
use crate::check::{Checker, Visit};
use crate::json::{Identity, Json, map_fields, map_items};
use crate::node::{ArrayRules, NodeId, ObjectRules, Types};

pub(super) struct Converter<'c, 's> {
    checker: &'c mut Checker<'s>,
    results: HashMap<Visit, Json>,
    /// The conversions under way that began at a reference or by wrapping a value in an array.
    /// Only those can lead back to themselves.
    open: HashSet<Visit>,
    /// How many circles were cut short. A result that depends on a cut holds only where it was found.
    cuts: usize,
}

impl<'c, 's> Converter<'c, 's> {
    pub fn new(checker: &'c mut Checker<'s>) -> Self {
        Self { checker, results: HashMap::new(), open: HashSet::new(), cuts: 0 }
    }

    pub fn convert(&mut self, id: NodeId, value: &Json) -> Json {
        let visit = self.checker.visit(id, value);
        if let Some(known) = visit.as_ref().and_then(|visit| self.results.get(visit)) {
            return known.clone();
        }
        if !self.checker.enter() {
            return value.clone();
        }
        let cuts = self.cuts;
        let converted = self.by_leading_keyword(id, value).unwrap_or_else(|| value.clone());
        self.checker.leave();
        self.results.extend(visit.filter(|_| cuts == self.cuts).map(|visit| (visit, converted.clone())));
        converted
    }

    fn convert_unless_circular(&mut self, id: NodeId, value: &Json) -> Json {
        let visit = (id, Identity(value.clone()));
        if !self.open.insert(visit.clone()) {
            self.cuts += 1;
            return value.clone();
        }
        let converted = self.convert(id, value);
        self.open.remove(&visit);
        converted
    }

    fn by_leading_keyword(&mut self, id: NodeId, value: &Json) -> Option<Json> {
        let node = &self.checker.nodes[id];
        if node.reference.is_some() {
            return Some(self.convert_unless_circular(node.target()?, value));
        }
        if let Some(constant) = &node.constant {
            return as_literal(constant, value);
        }
        if let Some(choices) = &node.choices {
            return self.choice(id, choices, value);
        }
        if let Some(branches) = node.any_of.as_ref().or(node.one_of.as_ref()) {
            return Some(self.union(id, branches, value));
        }
        if let Some(parts) = &node.all_of {
            let converted = self.in_turn(parts.iter().copied(), value);
            return Some(self.object(&node.object, &converted));
        }
        let implied = || {
            let is_array = node.array.items.is_some() || node.array.tuple.is_some();
            node.object.declares_fields.then_some("object").or(is_array.then_some("array"))
        };
        let type_name = match &node.types {
            Some(Types::One(name)) => name,
            Some(Types::List(_)) => return None,
            None => implied()?,
        };
        match type_name {
            "object" => Some(self.object(&node.object, value)),
            "array" => self.array(&node.array, value),
            scalar => loosely(scalar, value),
        }
    }

    fn in_turn(&mut self, schemas: impl Iterator<Item = NodeId>, value: &Json) -> Json {
        let mut value = value.clone();
        for schema in schemas {
            value = self.convert(schema, &value);
        }
        value
    }

    fn choice(&mut self, id: NodeId, choices: &[Json], value: &Json) -> Option<Json> {
        if choices.contains(value) {
            return None;
        }
        choices.iter().filter_map(|choice| as_literal(choice, value)).find(|choice| self.checker.passes(id, choice))
    }

    /// A value that a branch accepts stays. Otherwise it takes the first conversion that the whole node accepts.
    fn union(&mut self, id: NodeId, branches: &[NodeId], value: &Json) -> Json {
        let shared = &self.checker.nodes[id].object;
        if self.checker.count_passing(branches, value, 1) == 0 {
            for branch in branches {
                let converted = self.convert(*branch, value);
                let converted = self.object(shared, &converted);
                if self.checker.passes(id, &converted) {
                    return converted;
                }
            }
        }
        self.object(shared, value)
    }

    fn object(&mut self, rules: &ObjectRules, value: &Json) -> Json {
        let Json::Object(fields) = value else { return value.clone() };
        map_fields(fields, |name, field| Some(self.in_turn(rules.schemas_of(name, self.checker.deadline), field)))
    }

    /// A single value becomes an array of one, unless the array is a tuple.
    fn array(&mut self, rules: &ArrayRules, value: &Json) -> Option<Json> {
        match value {
            Json::Array(items) => {
                Some(map_items(items, |index, item| self.in_turn(rules.coerced_by(index).into_iter(), item)))
            }
            _ if rules.tuple.is_some() => None,
            _ => {
                let item = rules.items.map_or_else(|| value.clone(), |id| self.convert_unless_circular(id, value));
                Some(Json::Array(Arc::new(vec![item])))
            }
        }
    }
}

/// The literal, if `value` is another type's spelling of it.
fn as_literal(literal: &Json, value: &Json) -> Option<Json> {
    let type_name = match literal {
        Json::Null => return None,
        Json::Number(_) => "number",
        other => other.type_name(),
    };
    loosely(type_name, value).filter(|converted| converted == literal)
}
