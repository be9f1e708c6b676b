//! On whose behalf, and where, a tool is called.

use pier_core::{CallKey, Host};
use pier_store::{ChatName, Saying};
use serde::{Deserialize, Serialize};

use super::Records;
use crate::runs::Setup;
use crate::{Actor, Service, ServiceError, WeakService};

const MOST_MESSAGES: u32 = 50;

pub struct Caller {
    pub service: Service,
    /// With the workspace and the role as they are now.
    pub actor: Actor,
    pub thread: String,
    pub run: String,
    /// Unique to a tool call, and the same when a crash has it repeated. Outside a call, the run's id.
    pub call: String,
    /// False in a group, and in another member's thread, where that member would read the result.
    pub is_private: bool,
    /// False for a reminder and for a helper.
    pub is_interactive: bool,
}

/// Where some work was asked for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    pub member: String,
    pub thread: String,
}

/// A person's message in their own words, whatever a channel or a plugin made of them for the model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Said {
    pub id: String,
    pub member: String,
    /// The run that it started or steered.
    pub run: String,
    pub text: String,
}

impl Caller {
    pub(crate) async fn of(
        service: &WeakService,
        host: &dyn Host,
        call: Option<&CallKey>,
    ) -> Result<Self, ServiceError> {
        let (service, info) = (service.upgrade()?, host.thread());
        let (run, is_helper) =
            host.control().map_or((None, false), |control| (control.current_run(), control.is_child()));
        let run = run.ok_or_else(|| ServiceError::forbidden("no run is under way"))?;
        let (actor, thread, stored) = tokio::join!(
            service.workspaces.member_now(&info.workspace, run.member.as_deref().unwrap_or_default()),
            service.store.thread(&info.workspace, &info.name),
            service.store.run(&info.workspace, &run.id),
        );
        let (actor, starter) = (actor?, thread?.and_then(|thread| thread.member));
        Ok(Self {
            is_private: !ChatName::of(&info.name).is_some_and(ChatName::is_group)
                && starter.is_none_or(|starter| starter == actor.member),
            is_interactive: !is_helper && stored?.is_some_and(|run| !Setup::of(&run.setup).is_timed),
            call: call.map_or_else(|| run.id.clone(), |call| format!("{}-{}-{}", call.run, call.step, call.position)),
            thread: info.name.clone(),
            run: run.id,
            actor,
            service,
        })
    }

    pub fn origin(&self) -> Origin {
        Origin { member: self.actor.member.clone(), thread: self.thread.clone() }
    }

    pub fn records(&self) -> Records {
        self.service.team().records(&self.actor.workspace.id)
    }

    /// The thread's latest, up to this run's, oldest first.
    pub async fn messages(&self) -> Result<Vec<Said>, ServiceError> {
        #[derive(Deserialize)]
        struct Input {
            words: Option<String>,
        }
        let words = |input: &str| serde_json::from_str::<Input>(input).ok()?.words;
        let sayings = self.service.store.sayings(&self.actor.workspace.id, &self.run, MOST_MESSAGES, words).await?;
        let said = |Saying { run, member, number, text }| Said { id: format!("{run}.{number}"), member, run, text };
        Ok(sayings.into_iter().rev().map(said).collect())
    }
}
