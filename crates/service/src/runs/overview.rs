//! What people read about runs at a glance: how each began, and what it asked of models.

use jiff::Timestamp;
use pier_core::Fault;
use pier_model::Usage;
use pier_store::{Certainty, Opened, RequestRecord};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Runs;
use crate::usage::Dollars;
use crate::{Actor, ServiceError};

/// In characters.
const LONGEST_HEADLINE: usize = 120;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ModelRequest {
    #[schema(value_type = String, format = DateTime)]
    at: Timestamp,
    model: String,
    state: RequestState,
    /// Its reservation, unless it is settled.
    cost_usd: Dollars,
    /// Pi's `Usage`, once it is settled.
    #[schema(value_type = Option<Object>)]
    usage: Option<Usage>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum RequestState {
    /// In flight.
    Reserved,
    /// Cut off.
    Unknown,
    Settled,
}

impl Runs<'_> {
    /// All that the run was charged for, with retries, compaction and plugins' own requests.
    pub async fn requests(self, actor: &Actor, id: &str) -> Result<Vec<ModelRequest>, ServiceError> {
        self.find(actor, id).await?;
        let shown = |RequestRecord { created_at, model, certainty, cost, usage }| {
            let state = match certainty {
                Certainty::Reserved => RequestState::Reserved,
                Certainty::Unknown => RequestState::Unknown,
                Certainty::Settled => RequestState::Settled,
            };
            let usage = usage.as_deref().map(serde_json::from_str).transpose().map_err(Fault::corrupt)?;
            Ok(ModelRequest { at: crate::time(created_at), model, state, cost_usd: Dollars(cost), usage })
        };
        self.0.store.run_requests(&actor.workspace.id, id).await?.into_iter().map(shown).collect()
    }

    /// The first words of each one's prompt.
    pub(super) async fn headlines(
        self,
        actor: &Actor,
        of: Opened,
        ids: Vec<String>,
    ) -> Result<Vec<Option<String>>, ServiceError> {
        let openings = self.0.store.openings(&actor.workspace.id, of, ids).await?;
        Ok(openings.into_iter().map(|opening| headline(&opening?)).collect())
    }
}

/// A whole input may hold megabytes of images, so `opening` is JSON that stops anywhere, even within an escape.
fn headline(opening: &str) -> Option<String> {
    let (_, rest) = opening.split_once(r#""text":"#)?;
    let text = (1..=rest.len()).rev().find_map(|end| {
        let closed = format!("{}\"", rest.get(..end)?);
        String::deserialize(&mut serde_json::Deserializer::from_str(&closed)).ok()
    })?;
    Some(text.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(LONGEST_HEADLINE).collect())
}
