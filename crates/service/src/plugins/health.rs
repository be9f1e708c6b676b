//! Which of a workspace's plugins have loaded in this process, and what problems they have.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use pier_config::Secrets;
use tokio::sync::watch;

use super::{News, PluginSource, Plugins};
use crate::telemetry::{Incident, Logs};

/// Of one plugin. The oldest makes room.
const MOST_PROBLEMS: usize = 50;
/// In characters.
const LONGEST_PROBLEM: usize = 2_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PluginHealth {
    pub name: String,
    pub source: PluginSource,
    pub state: PluginState,
    /// Without secrets. They may name settings and the host's files, which a tenant's members must not see.
    pub problems: Vec<String>,
    /// Of its [`Reporter`].
    serial: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PluginState {
    /// It is starting, or will start with the next run.
    Waiting,
    Loaded,
    /// The last problem says why.
    Failed,
}

pub(super) struct Boards {
    logs: Logs,
    all: Mutex<HashMap<String, Board>>,
}

/// One workspace's.
#[derive(Clone)]
pub(super) struct Board {
    workspace: String,
    logs: Logs,
    rows: watch::Sender<Vec<PluginHealth>>,
}

/// Keeps one plugin's row, until it is dropped or a newer one takes the row over.
pub(super) struct Reporter {
    pub name: String,
    board: Board,
    serial: u64,
    secrets: Secrets,
}

impl Plugins {
    /// The workspace's plugins as this process sees them, now and after each change. It loads none.
    pub fn health(&self, workspace: &str) -> watch::Receiver<Vec<PluginHealth>> {
        self.boards.of(workspace).rows.subscribe()
    }
}

impl Boards {
    pub fn new(logs: Logs) -> Self {
        Self { logs, all: Mutex::default() }
    }

    pub fn of(&self, workspace: &str) -> Board {
        let blank = || Board { workspace: workspace.into(), logs: self.logs.clone(), rows: watch::Sender::default() };
        self.all.lock().entry(workspace.into()).or_insert_with(blank).clone()
    }

    pub fn forget(&self, workspace: &str) {
        self.all.lock().remove(workspace);
    }
}

impl Board {
    pub fn enter(&self, name: &str, source: PluginSource, secrets: &Secrets) -> Reporter {
        static SERIALS: AtomicU64 = AtomicU64::new(0);
        let serial = SERIALS.fetch_add(1, Ordering::Relaxed);
        let row = PluginHealth { name: name.into(), source, state: PluginState::Waiting, problems: Vec::new(), serial };
        self.rows.send_modify(|rows| match rows.iter_mut().find(|it| it.name == name && it.source == source) {
            Some(earlier) => *earlier = row,
            None => rows.push(row),
        });
        Reporter { name: name.into(), board: self.clone(), serial, secrets: secrets.clone() }
    }
}

impl Reporter {
    /// Shows the news, and logs a problem that is new.
    pub fn tell(&self, news: News) {
        let problem = match &news {
            News::Failed(text) | News::Problem(text) => Some(self.clean(text)),
            News::Loaded | News::Solved(_) => None,
        };
        if self.show(news)
            && let Some(error) = problem
        {
            let (Board { workspace, logs, .. }, plugin) = (&self.board, self.name.as_str());
            logs.record_with_cause(workspace, None, Incident::PluginProblem { plugin }, Some(error.as_str()));
        }
    }

    /// Returns whether it changed anything.
    pub fn show(&self, news: News) -> bool {
        self.board.rows.send_if_modified(|rows| {
            let Some(row) = rows.iter_mut().find(|row| row.serial == self.serial) else { return false };
            let before = row.clone();
            match &news {
                News::Loaded if row.state == PluginState::Failed => row.problems.clear(),
                News::Loaded => {}
                News::Failed(text) | News::Problem(text) => row.add(self.clean(text)),
                News::Solved(text) => row.problems.retain(|problem| *problem != self.clean(text)),
            }
            row.state = match news {
                News::Loaded => PluginState::Loaded,
                News::Failed(_) => PluginState::Failed,
                News::Problem(_) | News::Solved(_) => row.state,
            };
            *row != before
        })
    }

    fn clean(&self, text: &str) -> String {
        format!("{:.LONGEST_PROBLEM$}", self.secrets.redact(text))
    }
}

impl Drop for Reporter {
    fn drop(&mut self) {
        self.board.rows.send_if_modified(|rows| rows.extract_if(.., |row| row.serial == self.serial).count() > 0);
    }
}

impl PluginHealth {
    fn add(&mut self, problem: String) {
        if !self.problems.contains(&problem) {
            self.problems.drain(..self.problems.len().saturating_sub(MOST_PROBLEMS - 1));
            self.problems.push(problem);
        }
    }
}
