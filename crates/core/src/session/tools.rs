//! The tools that a thread's plugins have, and which of them are active.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};

use pier_model::Tool;
use pier_schema::Validator;
use serde_json::Value;

use super::ThreadState;
use crate::{Exposure, Instance, Marker, ToolSpec};

#[derive(Clone)]
pub(crate) struct OfferedTool {
    pub spec: Arc<ToolSpec>,
    pub owner: Arc<dyn Instance>,
    /// Its turn to become active by default.
    rank: usize,
}

/// By tool name, each with the schema that it was compiled from.
pub(super) type Validators = HashMap<String, (Arc<Tool>, Arc<Validator>)>;

#[derive(Default)]
pub(super) struct ActiveTools {
    /// In the order in which they became active, so that a change keeps the start of the prompt cacheable.
    names: Vec<String>,
    /// Those that have been turned on by default once, and are not again.
    known: HashSet<String>,
}

impl OfferedTool {
    pub fn name(&self) -> &str {
        &self.spec.tool.name
    }

    fn is_on_by_default(&self) -> bool {
        self.spec.default_active && matches!(self.spec.exposure, Exposure::Direct | Exposure::ModelOnly)
    }
}

impl ThreadState {
    /// Coerces and checks a call's arguments. The error is for the model.
    pub fn validate(&self, tool: &OfferedTool, arguments: Value) -> Result<Value, String> {
        if tool.spec.checks_own_input {
            return Ok(arguments);
        }
        let validator = self.validator(&tool.spec.tool)?;
        let parse = || validator.parse(tool.name(), arguments).map_err(|error| error.to_string());
        if validator.may_be_slow() { crate::blocking(parse) } else { parse() }
    }

    fn validator(&self, tool: &Arc<Tool>) -> Result<Arc<Validator>, String> {
        let (Tool { name, parameters, .. }, mut validators) = (tool.as_ref(), self.validators.lock());
        if let Some((_, validator)) = validators.get(name).filter(|(known, _)| Arc::ptr_eq(known, tool)) {
            return Ok(validator.clone());
        }
        let compiled = Validator::new(parameters).map_err(|error| format!("Tool \"{name}\" has a bad schema: {error}"));
        let validator = Arc::new(compiled?);
        validators.insert(name.clone(), (tool.clone(), validator.clone()));
        Ok(validator)
    }

    /// In the plugins' order. A later tool takes the place of an earlier one with its name.
    pub fn all_tools(&self) -> Vec<OfferedTool> {
        let (mut tools, mut places) = (Vec::<OfferedTool>::new(), HashMap::new());
        let instances = self.instances();
        let specs = instances.iter().flat_map(|owner| owner.tools().into_iter().map(move |spec| (owner, spec)));
        for (rank, (owner, spec)) in specs.enumerate() {
            let place = *places.entry(spec.tool.name.clone()).or_insert(tools.len());
            let tool = OfferedTool { spec, owner: owner.clone(), rank };
            match tools.get_mut(place) {
                Some(earlier) if earlier.spec.default_active => *earlier = OfferedTool { rank: earlier.rank, ..tool },
                Some(earlier) => *earlier = tool,
                None => tools.push(tool),
            }
        }
        tools
    }

    pub fn active_tools(&self) -> Vec<OfferedTool> {
        let (mut all, mut active) = (self.all_tools(), self.active_tools.lock());
        all.sort_by_key(|tool| tool.rank);
        for tool in &all {
            if tool.is_on_by_default() && !active.known.contains(tool.name()) {
                active.known.insert(tool.name().to_owned());
                active.names.push(tool.name().to_owned());
            }
        }
        let usable = all.into_iter().filter(|tool| tool.spec.exposure != Exposure::Hidden);
        let mut by_name: HashMap<_, _> = usable.map(|tool| (tool.name().to_owned(), tool)).collect();
        active.names.iter().filter_map(|name| by_name.remove(name)).collect()
    }

    /// Those that another tool may call.
    pub fn callable_tools(&self) -> Vec<OfferedTool> {
        let active = names(&self.active_tools());
        let is_callable = |tool: &OfferedTool| match tool.spec.exposure {
            Exposure::Direct => active.contains(&tool.spec.tool.name),
            exposure => exposure == Exposure::Deferred,
        };
        self.all_tools().into_iter().filter(is_callable).collect()
    }

    /// Unknown names are ignored. Returns the record of the choice, if it changed anything.
    pub fn choose_tools(&self, wanted: &[String]) -> Option<Marker> {
        let (before, among) = (names(&self.active_tools()), names(&self.all_tools()));
        let kept = before.iter().filter(|name| wanted.contains(name));
        let added = wanted.iter().filter(|name| !before.contains(name) && among.contains(name));
        self.replace_tools(&before, kept.chain(added).cloned().collect())
    }

    /// Takes up the tools that the branch last offered, and turns on the plugins' default ones that it never did.
    /// A branch without a request changes nothing. Returns the record of the choice, if it changed anything.
    pub fn follow_branch_tools(&self) -> Option<Marker> {
        let (offered, recorded) = {
            let branch = &self.history().branch;
            (branch.tools_ever_offered()?, branch.system.as_message().tools_added)
        };
        // A plugin's tool that takes a core tool's name counts as that tool.
        let specs = self.instances().into_iter().flat_map(|instance| instance.tools());
        let core: HashSet<_> = specs.filter(|spec| spec.is_core).map(|spec| spec.tool.name.clone()).collect();
        let mut new = self.all_tools();
        new.retain(|tool| tool.is_on_by_default() && !offered.contains(tool.name()) && !core.contains(tool.name()));
        let wanted = recorded.iter().map(|tool| tool.name.clone()).chain(names(&new)).collect();
        self.replace_tools(&names(&self.active_tools()), wanted)
    }

    fn replace_tools(&self, before: &[String], wanted: Vec<String>) -> Option<Marker> {
        self.active_tools.lock().names = wanted;
        let active = names(&self.active_tools());
        (active != before).then(|| Marker::ActiveTools { active, among: names(&self.all_tools()) })
    }

    /// Goes back to the thread's last choice if it was made among the same tools, and else to the defaults.
    /// So a tool that a plugin turned off comes back when that plugin's tools are gone.
    /// A child run's defaults are the tools that its parent has active.
    pub(super) fn restore_tool_choice(&self) {
        *self.active_tools.lock() = ActiveTools::default();
        let choice = self.history().tool_choice.clone();
        if let Some(Marker::ActiveTools { active, among }) = choice
            && among == names(&self.all_tools())
        {
            self.choose_tools(&active);
        } else if let Some(parent) = self.parent.as_ref().and_then(Weak::upgrade) {
            self.choose_tools(&names(&parent.state.active_tools()));
        }
    }
}

fn names(tools: &[OfferedTool]) -> Vec<String> {
    tools.iter().map(|tool| tool.name().to_owned()).collect()
}
