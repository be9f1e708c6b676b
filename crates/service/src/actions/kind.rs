//! What an outside service must say about one of its writes. The rest of an action is the same for all.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::RwLock;
use pier_core::ToolFault;
use pier_model::Tool;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::team::{Caller, Origin};
use crate::{Actor, Service, Workspace};

#[async_trait]
pub trait ActionKind: Send + Sync {
    /// The tool with which a model proposes it. Its name is the kind's.
    fn tool(&self) -> Tool;

    /// The same tool as one workspace is offered it, which may name that workspace's targets.
    fn tool_in(&self, _workspace: &Workspace) -> Tool {
        self.tool()
    }

    /// Names the settings that decide where it goes, without any secret. A proposal is void once this changes.
    /// `None` where the kind is not offered.
    fn destination(&self, workspace: &Workspace) -> Option<String>;

    /// Asked before the draft, and again at the approval.
    fn permits(&self, _member: &Actor) -> bool {
        true
    }

    /// Turns a call's arguments into exactly what will be sent. It may read, but must write nothing.
    /// The model reads a fault's code.
    async fn draft(&self, caller: &Caller, arguments: Value) -> Result<Draft, ToolFault>;

    /// The codes of `draft` whose details the model reads too, so that it can mend its arguments.
    fn explained_faults(&self) -> &'static [&'static str] {
        &[]
    }

    /// Makes one request, and never retries it. Leave the action's id in the effect, where `find` can see it.
    async fn send(&self, action: &Approved) -> Sent;

    /// Looks for the effect, and returns what `send` would have. `None` proves nothing, since it may yet arrive.
    async fn find(&self, action: &Approved) -> Option<Value>;

    fn timing(&self) -> Timing {
        Timing { approval: Duration::from_secs(15 * 60), request: Duration::from_secs(30) }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Draft {
    /// Holds no credentials: the member is shown it.
    pub payload: Value,
    /// All that the payload does, in plain text.
    pub preview: String,
}

pub struct Approved {
    pub service: Service,
    pub workspace: Arc<Workspace>,
    pub id: String,
    pub payload: Value,
    pub origin: Origin,
}

pub enum Sent {
    /// With what the member and the model are told, such as a link.
    Done(Value),
    /// It certainly had no effect. The code says why.
    Refused(&'static str),
    Unknown,
}

#[derive(Clone, Copy)]
pub struct Timing {
    /// How long a proposal waits for its decision.
    pub approval: Duration,
    /// How long `send` or `find` may take.
    pub request: Duration,
}

/// Those that this process can send.
#[derive(Default)]
pub(crate) struct Kinds(pub(super) RwLock<Vec<Arc<dyn ActionKind>>>);
