//! Moves within a thread's tree, and from one tree to the next.
//!
//! Where Pi would start a new session file, the thread starts a new tree. Its name and its earlier trees stay.

use std::sync::Arc;

use pier_model::Message;
use serde::Deserialize;

use super::Control;
use crate::history::Branch;
use crate::run::Run;
use crate::{Delivery, Entry, EntryBody, Marker, Notice, Proposal, SessionReason, Summary, TreePreparation};

const BUSY: &str = "Wait for the current response to finish before navigating the session tree.";

/// A reason for the plugins to stop and start again.
#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum SessionChange {
    /// The tree stays.
    Reload,
    New,
    /// A new tree that begins as the path to an entry: with it, or else up to the user's message that it is.
    Fork {
        entry_id: String,
        inclusive: bool,
    },
    /// A new tree with the entries of one of Pi's session files.
    Resume {
        file: String,
        entries: Vec<Arc<Entry>>,
    },
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Navigation {
    pub target_id: String,
    /// Whether a summary of the branch that is left joins the new one.
    pub summarize: bool,
    pub custom_instructions: Option<String>,
    pub replace_instructions: Option<bool>,
    pub label: Option<String>,
}

impl Control {
    /// Stops the agent and the plugins, and makes the change. False if a plugin cancelled it.
    /// The caller may then add entries, and calls [`Self::start_session`].
    pub async fn change_session(&self, change: SessionChange) -> Result<bool, String> {
        let run = self.run()?;
        let switch = |reason, target_session_file| (reason, Some(Proposal::Switch { reason, target_session_file }));
        let ((reason, proposal), entries) = match change {
            SessionChange::Reload => ((SessionReason::Reload, None), None),
            SessionChange::New => (switch(SessionReason::New, None), Some(Vec::new())),
            SessionChange::Resume { file, entries } => {
                if entries.iter().any(|entry| matches!(entry.body, EntryBody::Marker(_))) {
                    return Err(format!("{file} is not one of Pi's session files"));
                }
                (switch(SessionReason::Resume, Some(file)), Some(entries))
            }
            SessionChange::Fork { entry_id, inclusive } => {
                let entries = self.path_for_fork(&entry_id, inclusive)?;
                let position = if inclusive { "at" } else { "before" };
                ((SessionReason::Fork, Some(Proposal::Fork { entry_id, position })), Some(entries))
            }
        };
        if let Some(proposal) = proposal
            && run.propose(proposal).await.cancel
        {
            return Ok(false);
        }

        run.abort();
        let _floor = run.floor.lock().await;
        run.pass_notices().await;
        self.state.stop(reason).await;
        if let Some(entries) = entries {
            run.inbox.discard(Delivery::NextTurn);
            run.journal.append(EntryBody::Marker(Marker::Session { session_id: uuid::Uuid::now_v7().to_string() }));
            for entry in entries {
                run.journal.add(|_| Arc::unwrap_or_clone(entry));
            }
            run.record_selection();
        }
        Ok(true)
    }

    pub async fn start_session(&self) {
        self.state.start().await;
    }

    /// Makes an entry the leaf. A user's or a plugin's message is left too, so that it can be sent anew.
    /// The active tools become those of the new branch. False if a plugin cancelled the move.
    pub async fn navigate(&self, navigation: Navigation) -> Result<bool, String> {
        let run = self.run()?;
        let floor = run.floor.try_lock().map_err(|_| BUSY)?;
        let target = self.state.history().find(&navigation.target_id)?;
        let new_leaf = if is_input(&target) { target.parent_id.clone() } else { Some(target.id.clone()) };
        let mut preparation = self.prepare_move(navigation, new_leaf.as_deref());
        let old_leaf_id = preparation.old_leaf_id.clone();
        if old_leaf_id == new_leaf && !is_input(&target) {
            return Ok(true);
        }

        let verdict = run.propose(Proposal::Tree { preparation: preparation.clone() }).await;
        if verdict.cancel {
            return Ok(false);
        }
        preparation.custom_instructions = verdict.custom_instructions.or(preparation.custom_instructions);
        preparation.replace_instructions = verdict.replace_instructions.or(preparation.replace_instructions);
        let from_hook = verdict.summary.is_some();
        let summary = match verdict.summary {
            _ if !preparation.user_wants_summary => None,
            Some(summary) => Some(summary),
            None => summarise_branch(&run, &preparation).await?,
        };

        mark_leaf(&run, new_leaf);
        let summary_entry = summary.map(|Summary { summary, details, usage, .. }| {
            run.journal.append(EntryBody::BranchSummary {
                from_id: old_leaf_id.clone(),
                summary,
                details,
                usage,
                from_hook,
            })
        });
        if let label @ Some(_) = verdict.label.or(preparation.label) {
            run.journal
                .append(EntryBody::Label { target_id: summary_entry.as_ref().unwrap_or(&target).id.clone(), label });
        }
        if let Some(choice) = self.state.follow_branch_tools() {
            run.journal.append(EntryBody::Marker(choice));
        }
        drop(floor);
        let (new_leaf_id, from_extension) =
            (self.state.history().branch.leaf_id(), summary_entry.as_ref().map(|_| from_hook));
        run.notify(Notice::SessionTree { new_leaf_id, old_leaf_id, summary_entry, from_extension }).await;
        Ok(true)
    }

    /// Makes an entry the leaf, or none. Unlike [`Self::navigate`], it asks and tells no plugin.
    pub fn move_leaf(&self, id: Option<String>) -> Result<(), String> {
        let run = self.run()?;
        let _floor = run.floor.try_lock().map_err(|_| BUSY)?;
        if let Some(id) = &id {
            self.state.history().find(id)?;
        }
        mark_leaf(&run, id);
        Ok(())
    }

    fn path_for_fork(&self, entry_id: &str, inclusive: bool) -> Result<Vec<Arc<Entry>>, String> {
        let history = self.state.history();
        let is_prompt = |entry: &Arc<Entry>| matches!(&entry.body, EntryBody::Message { .. }) && is_input(entry);
        let entry = history.find(entry_id).ok().filter(|entry| inclusive || is_prompt(entry));
        let entry = entry.ok_or("Invalid entry ID for forking")?;
        Ok(history.path_to(if inclusive { Some(entry_id) } else { entry.parent_id.as_deref() }))
    }

    fn prepare_move(&self, navigation: Navigation, new_leaf: Option<&str>) -> TreePreparation {
        let Navigation { target_id, summarize, custom_instructions, replace_instructions, label } = navigation;
        let history = self.state.history();
        let (old_path, new_path) = (history.branch.entries(), history.path_to(new_leaf));
        let shared = old_path.iter().zip(&new_path).take_while(|(old, new)| old.id == new.id).count();
        TreePreparation {
            target_id,
            old_leaf_id: history.branch.leaf_id(),
            common_ancestor_id: old_path[..shared].last().map(|entry| entry.id.clone()),
            entries_to_summarize: old_path[shared..].to_vec(),
            user_wants_summary: summarize,
            custom_instructions,
            replace_instructions,
            label,
        }
    }
}

fn mark_leaf(run: &Run, id: Option<String>) {
    run.journal.add(|history| Entry { parent_id: id, ..history.next_entry(EntryBody::Marker(Marker::Leaf)) });
}

fn is_input(entry: &Entry) -> bool {
    match &entry.body {
        EntryBody::Message { message } => matches!(**message, Message::User(_)),
        body => matches!(body, EntryBody::CustomMessage { .. }),
    }
}

async fn summarise_branch(run: &Run, preparation: &TreePreparation) -> Result<Option<Summary>, String> {
    let left = Branch::of(preparation.entries_to_summarize.clone(), 0);
    if left.context().is_empty() {
        return Ok(None);
    }
    let (instructions, replace) =
        (preparation.custom_instructions.as_deref(), preparation.replace_instructions == Some(true));
    run.summarise(left.context(), instructions, replace).await.map(Some).map_err(|fault| fault.message)
}
