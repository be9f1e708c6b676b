use async_trait::async_trait;
use pier_core::ToolFault;
use pier_model::Tool;
use pier_service::team::{Caller, TeamTool};
use serde_json::{Value, json};

use super::{FIND_REPOSITORY, MOST_SHOWN, tool};
use crate::{Connection, FAULTS, Repository};

const DESCRIPTION: &str = include_str!("../../prompts/find_connected_repository.md");

pub(crate) struct FindRepository;

#[async_trait]
impl TeamTool for FindRepository {
    fn tool(&self) -> Tool {
        let query = json!({ "type": "string", "minLength": 1, "maxLength": 100 });
        tool(FIND_REPOSITORY, DESCRIPTION, json!({ "query": query }), &["query"])
    }

    fn faults(&self) -> Vec<&'static str> {
        FAULTS.to_vec()
    }

    async fn run(&self, caller: &Caller, arguments: Value) -> Result<Value, ToolFault> {
        let connection = Connection::required(&caller.actor.workspace)?;
        let query = arguments["query"].as_str().unwrap_or_default();
        let query = connection.repository_at(query).map_or(query, |it| it.full_name.as_str()).trim().to_lowercase();
        let mut found: Vec<_> = connection.repositories.iter().filter_map(|it| Some((rank(it, &query)?, it))).collect();
        found.sort_by_key(|(rank, _)| *rank);
        let best: Vec<_> = found.iter().take(MOST_SHOWN).map(|(_, repository)| repository).collect();
        Ok(json!({ "total": found.len(), "repositories": best }))
    }
}

/// Lower is better: the very name, then the shortest of those that have all the words.
fn rank(repository: &Repository, query: &str) -> Option<usize> {
    let full_name = repository.full_name.to_lowercase();
    if full_name == query || full_name.rsplit('/').next() == Some(query) {
        return Some(0);
    }
    query.split_whitespace().all(|word| full_name.contains(word)).then_some(full_name.len())
}
