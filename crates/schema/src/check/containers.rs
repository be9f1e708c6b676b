use std::collections::HashSet;

use super::Checker;
use super::report::{At, Flow, GO_ON, Report};
use super::scalars::check_count;
use crate::json::{Fields, Json};
use crate::node::{ArrayRules, Dependency, Node, NodeId, ObjectRules};

impl Checker<'_> {
    pub(super) fn check_object(
        &mut self,
        rules: &ObjectRules,
        object: &Json,
        fields: &Fields,
        report: &mut Report,
    ) -> Flow {
        for name in &rules.required {
            report.require(fields.contains_key(name), At::Field(name), "missing")?;
        }
        for (name, schema) in &rules.properties {
            if let Some(field) = fields.get(name) {
                self.apply(*schema, field, At::Field(name), report)?;
            }
        }
        for (name, field) in fields {
            let mut declared = rules.properties.contains_key(name);
            for schema in rules.matching_patterns(name, self.deadline) {
                declared = true;
                self.apply(schema, field, At::Field(name), report)?;
            }
            if let Some(schema) = rules.additional.filter(|_| !declared) {
                self.apply_to_extra(schema, field, At::Field(name), report)?;
            }
            if rules.names.is_some_and(|schema| !self.passes(schema, &Json::string(name))) {
                report.fail(At::Field(name), "invalid property name")?;
            }
        }
        check_count(&rules.count, || fields.len(), "properties", report)?;
        for (present, dependency) in rules.dependencies.iter().filter(|(name, _)| fields.contains_key(name)) {
            match dependency {
                Dependency::Fields(names) => check_companions(present, names, fields, report)?,
                Dependency::Schema(schema) => self.apply(*schema, object, At::Here, report)?,
            }
        }
        GO_ON
    }

    pub(super) fn check_array(&mut self, rules: &ArrayRules, items: &[Json], report: &mut Report) -> Flow {
        for (index, item) in items.iter().enumerate() {
            if let Some(schema) = rules.checked_by(index) {
                self.apply(schema, item, At::Item(index), report)?;
            }
        }
        check_count(&rules.count, || items.len(), "items", report)?;
        if rules.unique && items.iter().collect::<HashSet<_>>().len() < items.len() {
            report.fail(At::Here, "expected unique items")?;
        }
        let Some(schema) = rules.contains else { return GO_ON };
        let found = items.iter().filter(|item| self.passes(schema, item)).count() as f64;
        let (min, max) = (rules.contains_count.min.unwrap_or(1.0), rules.contains_count.max);
        if found < min || max.is_some_and(|max| found > max) {
            report.fail(At::Here, expected_matches(min, max))?;
        }
        GO_ON
    }

    pub(super) fn check_unevaluated(&mut self, node: &Node, value: &Json, report: &mut Report) -> Flow {
        let (schema, members): (_, Vec<_>) = match (value, node.object.unevaluated, node.array.unevaluated) {
            (Json::Object(fields), Some(schema), _) => {
                (schema, fields.iter().map(|(name, field)| (At::Field(name), field)).collect())
            }
            (Json::Array(items), _, Some(schema)) => (schema, (0..).map(At::Item).zip(items.iter()).collect()),
            _ => return GO_ON,
        };
        for (at, member) in members {
            if !self.evaluates(node, value, at, member) {
                self.apply_to_extra(schema, member, at, report)?;
            }
        }
        GO_ON
    }

    /// Applies the schema for members that nothing else describes.
    fn apply_to_extra(&mut self, schema: NodeId, member: &Json, at: At, report: &mut Report) -> Flow {
        match (self.nodes[schema].rejects_all, at) {
            (true, At::Item(_)) => report.fail(at, "unexpected item"),
            (true, _) => report.fail(at, "unknown field"),
            (false, _) => self.apply(schema, member, at, report),
        }
    }

    /// Whether `node`, or a subschema of it that `value` passes, describes the member of `value` that lies `at`.
    fn evaluates(&mut self, node: &Node, value: &Json, at: At, member: &Json) -> bool {
        let directly = match at {
            At::Field(name) => node.object.schemas_of(name, self.deadline).next().is_some(),
            At::Item(index) => {
                node.array.checked_by(index).is_some() || node.array.contains.is_some_and(|id| self.passes(id, member))
            }
            At::Here => true,
        };
        if directly || !self.enter() {
            return directly;
        }
        let dependents = node.object.dependencies.iter().filter_map(|dependency| match (dependency, value) {
            ((name, Dependency::Schema(id)), Json::Object(fields)) if fields.contains_key(name) => Some(*id),
            _ => None,
        });
        let conditional =
            [node.condition.as_ref().map(|condition| condition.test), self.conditional_branch(node, value)];
        let parts = [&node.all_of, &node.any_of, &node.one_of].into_iter().flatten().flatten().copied();
        let found = parts.chain(conditional.into_iter().flatten()).chain(node.target()).chain(dependents).any(|id| {
            let part = &self.nodes[id];
            let rest = if matches!(at, At::Item(_)) { part.array.unevaluated } else { part.object.unevaluated };
            self.passes(id, value) && (rest.is_some() || self.evaluates(part, value, at, member))
        });
        self.leave();
        found
    }
}

fn check_companions(present: &str, names: &[String], fields: &Fields, report: &mut Report) -> Flow {
    let mut missing = names.iter().filter(|name| !fields.contains_key(*name));
    missing.try_for_each(|name| report.fail(At::Field(name), format_args!("required when {present} is present")))
}

fn expected_matches(min: f64, max: Option<f64>) -> String {
    let noun = |count| if count == 1.0 { "item" } else { "items" };
    match max {
        None => format!("expected at least {min} matching {}", noun(min)),
        Some(max) if min == 0.0 => format!("expected at most {max} matching {}", noun(max)),
        Some(max) => format!("expected between {min} and {max} matching items"),
    }
}
