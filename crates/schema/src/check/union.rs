//! `anyOf` and `oneOf`. A value that fits no branch is told the faults of the branch it most likely meant.

use std::collections::HashSet;
use std::rc::Rc;

use super::report::{At, Fault, Flow, GO_ON, Report};
use super::{Checker, expected_one_of};
use crate::json::Json;
use crate::node::{Node, NodeId, ObjectRules};

impl<'s> Checker<'s> {
    pub(super) fn check_unions(&mut self, node: &Node, value: &Json, report: &mut Report) -> Flow {
        for (branches, enough) in [(&node.any_of, 1), (&node.one_of, 2)] {
            let Some(branches) = branches else { continue };
            match self.count_passing(branches, value, enough) {
                0 if report.explains => self.blame(branches, value, report)?,
                0 => return Flow::Break(()),
                1 => {}
                _ => report.fail(At::Here, "matches more than one alternative")?,
            }
        }
        GO_ON
    }

    /// How many branches accept `value`, counting no further than `enough`.
    pub fn count_passing(&mut self, branches: &[NodeId], value: &Json, enough: usize) -> usize {
        let mut count = 0;
        for branch in branches {
            count += usize::from(count < enough && self.passes(*branch, value));
        }
        count
    }

    fn blame(&mut self, branches: &[NodeId], value: &Json, report: &mut Report) -> Flow {
        if let Json::Object(fields) = value
            && let Some((name, tags)) = self.discriminator(branches)
        {
            return match tags.iter().position(|tag| fields.get(name) == Some(tag)) {
                Some(chosen) => self.apply(branches[chosen], value, At::Here, report),
                None => report.fail(At::Field(name), expected_one_of(&tags)),
            };
        }
        let mut closest: Option<(_, Rc<[Fault]>)> = None;
        for branch in branches {
            let faults = self.faults(*branch, value);
            let closeness = (self.known_fields(*branch, value), faults.first().map(|fault| fault.path.len()));
            if closest.as_ref().is_none_or(|(best, _)| closeness > *best) {
                closest = Some((closeness, faults));
            }
        }
        match closest {
            Some((_, faults)) => report.include(At::Here, &faults),
            None => report.fail(At::Here, "matches no alternative"),
        }
    }

    /// A field that each branch fixes to a scalar of its own, and those scalars.
    fn discriminator(&self, branches: &[NodeId]) -> Option<(&'s str, Vec<Json>)> {
        self.shape(*branches.first()?).properties.keys().find_map(|name| {
            let tag = |branch: &NodeId| self.nodes[*self.shape(*branch).properties.get(name)?].constant.clone();
            let tags: Vec<Json> = branches.iter().map(tag).collect::<Option<_>>()?;
            let distinct = tags.iter().filter(|tag| !tag.is_container()).collect::<HashSet<_>>().len();
            (distinct == tags.len()).then_some((name.as_str(), tags))
        })
    }

    fn known_fields(&self, branch: NodeId, value: &Json) -> usize {
        let Json::Object(fields) = value else { return 0 };
        self.shape(branch).properties.keys().filter(|name| fields.contains_key(*name)).count()
    }

    fn shape(&self, branch: NodeId) -> &'s ObjectRules {
        &self.nodes[self.nodes[branch].target().unwrap_or(branch)].object
    }
}
