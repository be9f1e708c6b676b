//! The phases that a task has been through, and the time that they took.

use std::time::Duration;

use jiff::Timestamp;
use pier_runner::Phase;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const MOST_KEPT: usize = 200;

#[derive(Default, Serialize, Deserialize)]
pub struct Steps {
    /// Oldest first. Only the last can be running.
    pub all: Vec<Step>,
    /// What counts against the time limit, without the step that is running.
    worked_ms: u64,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = TaskStep)]
pub struct Step {
    /// `prepare`, `setup`, `implement`, `check`, `export` or `publish`.
    #[schema(value_type = String)]
    phase: Phase,
    outcome: StepOutcome,
    #[schema(value_type = String, format = DateTime)]
    started_at: Timestamp,
    /// Null while it runs, and if a crash cut it off.
    duration_ms: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = TaskStepOutcome)]
pub enum StepOutcome {
    Running,
    Done,
    Failed,
    Interrupted,
}

impl Steps {
    pub fn begin(&mut self, phase: Phase) {
        self.end(StepOutcome::Interrupted);
        self.all.drain(..(self.all.len() + 1).saturating_sub(MOST_KEPT));
        self.all.push(Step { phase, outcome: StepOutcome::Running, started_at: Timestamp::now(), duration_ms: None });
    }

    pub fn end(&mut self, outcome: StepOutcome) {
        if let Some(step) = self.all.last_mut().filter(|step| step.is_running()) {
            let took = step.elapsed_ms();
            (step.outcome, step.duration_ms) = (outcome, Some(took));
            self.worked_ms += took;
        }
    }

    /// For a step that a dead process left running. Nobody knows when it ended.
    pub fn abandon(&mut self) {
        if let Some(step) = self.all.last_mut().filter(|step| step.is_running()) {
            step.outcome = StepOutcome::Interrupted;
        }
    }

    pub fn running(&self) -> Option<Phase> {
        self.all.last().filter(|step| step.is_running()).map(|step| step.phase)
    }

    pub fn worked(&self) -> Duration {
        let running = self.all.last().filter(|step| step.is_running());
        Duration::from_millis(self.worked_ms + running.map_or(0, Step::elapsed_ms))
    }

    pub fn restart_clock(&mut self) {
        self.worked_ms = 0;
    }
}

impl Step {
    fn is_running(&self) -> bool {
        self.outcome == StepOutcome::Running
    }

    fn elapsed_ms(&self) -> u64 {
        (Timestamp::now().as_millisecond() - self.started_at.as_millisecond()).try_into().unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_200_are_kept() {
        let mut steps = Steps::default();
        steps.begin(Phase::Prepare);
        (0..199).for_each(|_| steps.begin(Phase::Check));
        assert_eq!((steps.all.len(), steps.all[0].phase), (200, Phase::Prepare));
        steps.begin(Phase::Publish);
        assert_eq!((steps.all.len(), steps.all[0].phase, steps.running()), (200, Phase::Check, Some(Phase::Publish)));
    }
}
