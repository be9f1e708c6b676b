//! The loop of turns, checks and repairs. The patch is stored after every turn, so the tree can always be made again.

use jiff::Timestamp;
use pier_runner::{Access, Ask, Failure, Phase, Revision, RunnerError};
use pier_service::team::Batch;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Driver, Stop, Workflow};
use crate::Task;
use crate::markdown::fenced;
use crate::settings::{check_commands, within};
use crate::tasks::{KeptPatch, Progress, Stage, Work};

pub enum Outcome {
    /// What Codex has done so far is kept.
    Question(String),
    Unchanged {
        summary: String,
    },
    /// The patch has passed, and [`Driver::push`] can push it.
    Checked(Work),
}

#[derive(Deserialize)]
struct Report {
    question: Option<String>,
    #[serde(flatten)]
    work: Work,
}

impl<W: Workflow> Driver<W> {
    /// Has Codex carry out `request`, which is all the context that it gets, on `head` as it is now.
    pub async fn implement(&self, request: &str, head: &Revision, agents_md: bool) -> Result<Outcome, Stop> {
        self.restore(head).await?;
        self.restored.lock().take();
        let mut is_set_up = false;
        loop {
            let (progress, rules) = (self.task().await?.progress, self.target().await?.rules);
            let plan = if rules.checks.is_empty() { progress.plan } else { rules.checks };
            let failure = match progress.stage {
                Stage::Checked { work, .. } => return Ok(Outcome::Checked(work)),
                _ if !is_set_up && !rules.setup.is_empty() => {
                    self.phase(Phase::Setup, self.job.set_up(&rules.setup)).await?;
                    is_set_up = true;
                    continue;
                }
                Stage::Check(work) => {
                    self.check(Work { checks: plan, ..work }, progress.repairs).await?;
                    continue;
                }
                Stage::Repair(failure) => Some(failure),
                Stage::Turn | Stage::Pushed(_) => None,
            };
            let prompt = prompt(request, &plan, failure.as_ref());
            if let Some(outcome) = self.take_turn(&prompt, !plan.is_empty(), agents_md).await? {
                return Ok(outcome);
            }
        }
    }

    /// Makes the tree `head` with the kept patch. On another parent, that needs checking again, or is lost.
    pub(crate) async fn restore(&self, head: &Revision) -> Result<(), Stop> {
        if self.restored.lock().as_ref() == Some(head) {
            return Ok(());
        }
        let parent = self.check_out(head, None).await?.head;
        let progress = self.task().await?.progress;
        let patch = self.tasks.patch(&self.id, progress.pushes).await?.value.patch;
        let fits = !patch.is_empty()
            && match self.job.apply(&patch).await {
                Err(RunnerError::PatchConflict(_)) => false,
                applied => applied.map(|()| true)?,
            };
        if !fits && !patch.is_empty() {
            self.keep(progress.pushes, KeptPatch::default(), |_| {}).await?;
        }
        let stage = match progress.stage {
            _ if !fits => Stage::Turn,
            Stage::Checked { work, .. } if progress.parent.as_ref() != Some(&parent) => Stage::Check(work),
            stage => stage,
        };
        self.note(|task| (task.progress.stage, task.progress.parent) = (stage.clone(), Some(parent.clone()))).await?;
        *self.restored.lock() = Some(head.clone());
        Ok(())
    }

    /// `None` if there is a patch to check.
    async fn take_turn(&self, prompt: &str, has_plan: bool, agents_md: bool) -> Result<Option<Outcome>, Stop> {
        let ask = Ask { prompt, schema: &schema(), access: Access::Write, resume: true, agents_md, files: &[] };
        let report: Report = self.ask(ask, move |report: &Report| report.validate(has_plan)).await?;
        let patch = self.phase(Phase::Export, self.job.export()).await?;
        let outcome = match report.question() {
            Some(question) => Some(Outcome::Question(question.into())),
            None => patch.is_empty().then(|| Outcome::Unchanged { summary: report.work.summary.clone() }),
        };
        let (pushes, is_ready) = (self.task().await?.progress.pushes, outcome.is_none());
        self.keep(pushes, KeptPatch { patch, commit: None }, |task| {
            let Progress { stage, plan, .. } = &mut task.progress;
            *stage = if is_ready { Stage::Check(report.work.clone()) } else { Stage::Turn };
            if is_ready && !has_plan {
                plan.clone_from(&report.work.checks);
            }
        })
        .await?;
        Ok(outcome)
    }

    async fn check(&self, work: Work, repairs: u32) -> Result<(), Stop> {
        let checked = self.step(Phase::Check, self.job.check(&work.checks), |result| matches!(result, Ok(None)));
        let (stage, repairs) = match checked.await?? {
            None => (Stage::Checked { work, time: Timestamp::now().as_second() }, repairs),
            Some(failure) if repairs < self.settings().await?.repair_rounds => (Stage::Repair(failure), repairs + 1),
            Some(failure) => return Err(Stop::failed("coding_checks_failed", failure)),
        };
        self.update(|task| (task.progress.stage, task.progress.repairs) = (stage.clone(), repairs)).await
    }

    /// A checkpoint that also replaces the patch with this number.
    pub(super) async fn keep(
        &self,
        number: u32,
        patch: KeptPatch,
        change: impl Fn(&mut Task<W>) + Send,
    ) -> Result<(), Stop> {
        let mut kept = self.tasks.patch(&self.id, number).await?;
        kept.value = patch;
        loop {
            let mut record = self.record().await?;
            (record.value.attempts, record.value.setback) = (1, None);
            change(&mut record.value);
            if self.tasks.save(record, Batch::default().save(&kept)).await? {
                return Ok(());
            }
            kept.revision = self.tasks.patch(&self.id, number).await?.revision;
        }
    }
}

impl Report {
    fn question(&self) -> Option<&str> {
        self.question.as_deref().map(str::trim).filter(|question| !question.is_empty())
    }

    fn validate(&self, has_plan: bool) -> Result<(), String> {
        let length = |name: &str, text: &str, least, most| {
            within(&format!("the length of {name}"), text.trim().chars().count(), least..=most)
        };
        if let Some(question) = self.question() {
            return length("question", question, 1, 3_000);
        }
        let Work { summary, title, body, checks } = &self.work;
        length("summary", summary, 1, 3_000)?;
        length("title", title, 1, 200)?;
        length("body", body, 0, 20_000)?;
        if title.contains(char::is_control) || body.contains('\0') {
            return Err("title must be one line, and body must be text".into());
        }
        match checks.is_empty() {
            _ if has_plan => Ok(()),
            true => Err("checks must name at least one command".into()),
            false => check_commands("check", checks),
        }
    }
}

fn schema() -> Value {
    let text = json!({ "type": "string" });
    json!({
        "type": "object",
        "properties": {
            "question": { "type": ["string", "null"] },
            "summary": text,
            "title": text,
            "body": text,
            "checks": { "type": "array", "items": text },
        },
        "required": ["question", "summary", "title", "body", "checks"],
        "additionalProperties": false,
    })
}

fn prompt(request: &str, plan: &[String], failure: Option<&Failure>) -> String {
    let checks = match plan {
        [] => include_str!("../../prompts/choose_checks.md").into(),
        _ => format!("{}\n{}\n", include_str!("../../prompts/fixed_checks.md"), fenced(&plan.join("\n"))),
    };
    let repair = failure.map_or_else(String::new, |failure| {
        format!("\n{}\n{}\n", include_str!("../../prompts/repair.md"), fenced(&failure.to_string()))
    });
    format!("{}\n{checks}\n{request}\n{repair}", include_str!("../../prompts/implement.md"))
}
