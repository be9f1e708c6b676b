//! Decides whether a value fits a schema, and says why not in Pi's words.

mod containers;
mod report;
mod scalars;
mod union;

use std::collections::HashMap;
use std::fmt;
use std::rc::Rc;

pub(crate) use report::Fault;
use report::{At, Flow, GO_ON, Report};

use crate::deadline::Deadline;
use crate::json::{Identity, Json};
use crate::node::{Node, NodeId, Nodes, Reference};

/// Subschemas entered inside one another. The walk is recursive, and this keeps it within a thread's stack.
const DEEPEST_WALK: usize = 400;
const MOST_STEPS: usize = 10_000_000;
const LISTED_CHOICES: usize = 20;

pub(crate) type Visit = (NodeId, Identity);

/// The state of one call. Results are remembered, because each branch of a recursive union would otherwise
/// go through the same children again, which takes time exponential in the depth.
pub(crate) struct Checker<'s> {
    pub nodes: &'s Nodes,
    verdicts: HashMap<Visit, bool>,
    explanations: HashMap<Visit, Rc<[Fault]>>,
    depth: usize,
    steps: usize,
    pub deadline: Deadline,
}

impl<'s> Checker<'s> {
    pub fn new(nodes: &'s Nodes, deadline: Deadline) -> Self {
        Self { nodes, verdicts: HashMap::new(), explanations: HashMap::new(), depth: 0, steps: 0, deadline }
    }

    /// Whether the walk met a limit. Its results then mean nothing.
    pub fn gave_up(&self) -> bool {
        self.steps > MOST_STEPS || self.deadline.has_passed()
    }

    /// Counts a step into a subschema. If it is allowed, [`Self::leave`] must follow.
    pub fn enter(&mut self) -> bool {
        self.steps += if self.depth < DEEPEST_WALK { 1 } else { MOST_STEPS };
        let is_allowed = !self.gave_up();
        self.depth += usize::from(is_allowed);
        is_allowed
    }

    pub fn leave(&mut self) {
        self.depth -= 1;
    }

    /// The key under which to remember work on `value`, unless that work is too little to be worth it.
    pub fn visit(&self, id: NodeId, value: &Json) -> Option<Visit> {
        (value.is_container() || self.nodes[id].is_target).then(|| (id, Identity(value.clone())))
    }

    pub fn passes(&mut self, id: NodeId, value: &Json) -> bool {
        let visit = self.visit(id, value);
        if let Some(visit) = &visit {
            if let Some(verdict) = self.verdicts.get(visit) {
                return *verdict;
            }
            // A schema that comes back to itself on the same value gains nothing by it.
            self.verdicts.insert(visit.clone(), false);
        }
        let verdict = self.walk(id, value, &mut Report { explains: false, faults: Vec::new() }).is_continue();
        self.verdicts.extend(visit.map(|visit| (visit, verdict)));
        verdict
    }

    /// The faults of a value that does not pass.
    pub fn faults(&mut self, id: NodeId, value: &Json) -> Rc<[Fault]> {
        let visit = self.visit(id, value);
        if let Some(visit) = &visit {
            if let Some(faults) = self.explanations.get(visit) {
                return Rc::clone(faults);
            }
            let circular = Fault { path: String::new(), message: "circular reference".into() };
            self.explanations.insert(visit.clone(), Rc::new([circular]));
        }
        let mut report = Report { explains: true, faults: Vec::new() };
        let _ = self.walk(id, value, &mut report);
        let faults = Rc::<[Fault]>::from(report.faults);
        self.explanations.extend(visit.map(|visit| (visit, Rc::clone(&faults))));
        faults
    }

    /// Applies a subschema to the value that lies `at`.
    fn apply(&mut self, id: NodeId, value: &Json, at: At, report: &mut Report) -> Flow {
        match (self.passes(id, value), report.explains) {
            (true, _) => GO_ON,
            (false, false) => Flow::Break(()),
            (false, true) => report.include(at, &self.faults(id, value)),
        }
    }

    fn walk(&mut self, id: NodeId, value: &Json, report: &mut Report) -> Flow {
        if !self.enter() {
            return Flow::Break(());
        }
        let flow = self.keywords(&self.nodes[id], value, report);
        self.leave();
        flow
    }

    fn keywords(&mut self, node: &'s Node, value: &Json, report: &mut Report) -> Flow {
        check_identity(node, value, report)?;
        match value {
            Json::String(text) => scalars::check_string(&node.string, text, report)?,
            Json::Number(number) => scalars::check_number(&node.number, number.as_f64().unwrap_or_default(), report)?,
            Json::Object(fields) => self.check_object(&node.object, value, fields, report)?,
            Json::Array(items) => self.check_array(&node.array, items, report)?,
            Json::Null | Json::Bool(_) => {}
        }
        for part in node.all_of.iter().flatten() {
            self.apply(*part, value, At::Here, report)?;
        }
        self.check_unions(node, value, report)?;
        if node.not.is_some_and(|not| self.passes(not, value)) {
            report.fail(At::Here, "must not match the schema in not")?;
        }
        if let Some(branch) = self.conditional_branch(node, value) {
            self.apply(branch, value, At::Here, report)?;
        }
        match &node.reference {
            Some(Reference::To(target)) => self.apply(*target, value, At::Here, report)?,
            Some(Reference::Dangling(name)) => report.fail(At::Here, format_args!("unresolved reference {name}"))?,
            None => {}
        }
        if report.faults.is_empty() { self.check_unevaluated(node, value, report) } else { GO_ON }
    }

    fn conditional_branch(&mut self, node: &Node, value: &Json) -> Option<NodeId> {
        let condition = node.condition.as_ref()?;
        if self.passes(condition.test, value) { condition.then } else { condition.otherwise }
    }
}

/// The keywords that say what a value is. One of the wrong type is not examined further.
fn check_identity(node: &Node, value: &Json, report: &mut Report) -> Flow {
    report.require(!node.rejects_all, At::Here, "no value is allowed here")?;
    if node.types.is_some() && !node.type_names().iter().any(|name| value.has_type(name)) {
        let expected = fmt::from_fn(|out| out.write_str(&node.type_names().join(" or ")));
        report.fail(At::Here, format_args!("expected {expected}, got {}", value.type_name()))?;
        return Flow::Break(());
    }
    if let Some(choices) = &node.choices {
        report.require(choices.contains(value), At::Here, expected_one_of(choices))?;
    }
    let Some(constant) = &node.constant else { return GO_ON };
    report.require(
        constant == value,
        At::Here,
        fmt::from_fn(|out| write!(out, "expected {}", constant.clone().into_value())),
    )
}

fn expected_one_of(choices: &[Json]) -> impl fmt::Display {
    fmt::from_fn(move |out| {
        let listed = choices.iter().take(LISTED_CHOICES).map(|choice| choice.clone().into_value().to_string());
        write!(out, "expected one of [{}", listed.collect::<Vec<_>>().join(","))?;
        if choices.len() > LISTED_CHOICES {
            write!(out, ", ... and {} more", choices.len() - LISTED_CHOICES)?;
        }
        out.write_str("]")
    })
}
