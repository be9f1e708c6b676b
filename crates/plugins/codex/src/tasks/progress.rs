//! How far a change has got, so that any process can go on from there.

use pier_runner::Failure;
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub struct Progress {
    pub stage: Stage,
    /// The commit that the kept patch is on.
    pub parent: Option<String>,
    /// The checks that Codex chose first. A repair cannot swap them for easier ones.
    pub plan: Vec<String>,
    pub repairs: u32,
    /// How often the branch has moved under a push.
    pub moves: u32,
    /// How many commits have been pushed. It numbers the kept patch.
    pub pushes: u32,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub enum Stage {
    #[default]
    Turn,
    Repair(Failure),
    Check(Work),
    /// `time` is the commit's, in Unix seconds. With it, building the commit again gives the same id.
    Checked {
        work: Work,
        time: i64,
    },
    /// With the commit's id.
    Pushed(String),
}

/// What Codex says of its change.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Work {
    pub summary: String,
    /// For the commit and the pull request, as is `body`.
    pub title: String,
    pub body: String,
    /// Once it is checked, the commands that passed.
    pub checks: Vec<String>,
}

impl Progress {
    /// The name of a push among a task's writes.
    pub const PUSH: &str = "push";

    pub fn is_checked(&self) -> bool {
        matches!(self.stage, Stage::Checked { .. })
    }

    pub fn restart(&mut self) {
        *self = Self { parent: self.parent.take(), pushes: self.pushes, ..Self::default() };
    }
}
