//! A compiled schema.

use std::ops::Index;

use indexmap::IndexMap;

use crate::deadline::Deadline;
use crate::format::Format;
use crate::json::Json;
use crate::pattern::Pattern;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct NodeId(pub usize);

impl NodeId {
    pub const ROOT: Self = Self(0);
}

/// Every subschema that the root reaches.
pub(crate) struct Nodes {
    all: Vec<Node>,
    pub has_patterns: bool,
}

impl Nodes {
    pub fn new(all: Vec<Node>) -> Self {
        let has_patterns = all.iter().any(|node| node.string.pattern.is_some() || !node.object.patterns.is_empty());
        Self { all, has_patterns }
    }
}

impl Index<NodeId> for Nodes {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.all[id.0]
    }
}

/// One subschema's keywords. The default accepts everything.
#[derive(Default)]
pub(crate) struct Node {
    /// The schema `false`.
    pub rejects_all: bool,
    /// A reference leads here, so a walk can arrive by many routes, or in a circle.
    pub is_target: bool,
    pub types: Option<Types>,
    pub constant: Option<Json>,
    pub choices: Option<Vec<Json>>,
    pub all_of: Option<Vec<NodeId>>,
    pub any_of: Option<Vec<NodeId>>,
    pub one_of: Option<Vec<NodeId>>,
    pub not: Option<NodeId>,
    pub condition: Option<Condition>,
    pub reference: Option<Reference>,
    pub string: StringRules,
    pub number: NumberRules,
    pub object: ObjectRules,
    pub array: ArrayRules,
}

impl Node {
    pub fn type_names(&self) -> &[String] {
        match &self.types {
            Some(Types::One(name)) => std::slice::from_ref(name),
            Some(Types::List(names)) => names,
            None => &[],
        }
    }

    pub fn target(&self) -> Option<NodeId> {
        if let Some(Reference::To(target)) = self.reference { Some(target) } else { None }
    }
}

/// Coercion treats `"string"` and `["string"]` differently.
pub(crate) enum Types {
    One(String),
    List(Vec<String>),
}

pub(crate) struct Condition {
    pub test: NodeId,
    pub then: Option<NodeId>,
    pub otherwise: Option<NodeId>,
}

pub(crate) enum Reference {
    To(NodeId),
    /// It names nothing in this document. Only values in its place are refused.
    Dangling(String),
}

#[derive(Default)]
pub(crate) struct Bounds {
    pub min: Option<f64>,
    pub max: Option<f64>,
}

#[derive(Default)]
pub(crate) struct StringRules {
    pub length: Bounds,
    pub pattern: Option<Pattern>,
    pub format: Option<Format>,
}

#[derive(Default)]
pub(crate) struct NumberRules {
    pub inclusive: Bounds,
    pub exclusive: Bounds,
    pub multiple_of: Option<f64>,
}

#[derive(Default)]
pub(crate) struct ObjectRules {
    /// The schema has `properties` or `patternProperties`, even if empty.
    pub declares_fields: bool,
    pub properties: IndexMap<String, NodeId>,
    pub patterns: Vec<(Pattern, NodeId)>,
    pub additional: Option<NodeId>,
    pub unevaluated: Option<NodeId>,
    pub required: Vec<String>,
    pub names: Option<NodeId>,
    pub count: Bounds,
    pub dependencies: Vec<(String, Dependency)>,
}

impl ObjectRules {
    /// None is tried past the deadline.
    pub fn matching_patterns(&self, name: &str, deadline: Deadline) -> impl Iterator<Item = NodeId> {
        let in_time = self.patterns.iter().take_while(move |_| !deadline.has_passed());
        in_time.filter(move |(pattern, _)| pattern.matches(name)).map(|(_, schema)| *schema)
    }

    /// The schemas that apply to the field `name`.
    pub fn schemas_of(&self, name: &str, deadline: Deadline) -> impl Iterator<Item = NodeId> {
        let mut named = self.properties.get(name).copied().into_iter().chain(self.matching_patterns(name, deadline));
        named.next().or(self.additional).into_iter().chain(named)
    }
}

/// What the presence of a field demands of its object.
pub(crate) enum Dependency {
    Fields(Vec<String>),
    Schema(NodeId),
}

#[derive(Default)]
pub(crate) struct ArrayRules {
    pub tuple: Option<Vec<NodeId>>,
    /// For the items after the tuple.
    pub items: Option<NodeId>,
    /// Draft 7's form of the same, which is checked but not coerced.
    pub additional: Option<NodeId>,
    pub unevaluated: Option<NodeId>,
    pub count: Bounds,
    pub unique: bool,
    pub contains: Option<NodeId>,
    pub contains_count: Bounds,
}

impl ArrayRules {
    pub fn coerced_by(&self, index: usize) -> Option<NodeId> {
        self.tuple.as_ref().and_then(|tuple| tuple.get(index).copied()).or(self.items)
    }

    pub fn checked_by(&self, index: usize) -> Option<NodeId> {
        self.coerced_by(index).or(self.additional)
    }
}
