//! The scripted model costs $3 for a million tokens in, $3.75 if they are cached, and $15 out.

use pier_core::FaultCode;
use pier_testkit::{Answer, ScriptedModel};

use crate::rig::{Rig, abandon, code, named};

/// A model that loops, and spends as much as it may, up to $0.30 a request.
fn spendthrift() -> Rig {
    Rig::with_model(ScriptedModel::start(|request| {
        Answer::call("act", named("a")).usage(0, request.max_tokens.unwrap().min(20_000))
    }))
}

#[tokio::test]
async fn a_looping_model_gets_a_shrinking_allowance_and_never_passes_the_budget() {
    let mut rig = spendthrift();
    rig.policy.budget.per_run = 1_000_000;

    let report = rig.ask("go").await;

    assert_eq!(code(&report), Some(FaultCode::RunBudgetExceeded));
    assert!((0.9..=1.0).contains(&report.usage.cost.total), "{report:?}");
    let allowances: Vec<_> = rig.model.requests().iter().map(|request| request.max_tokens).collect();
    assert!(allowances.last() < allowances.first(), "{allowances:?}");
}

#[tokio::test]
async fn the_month_s_budget_holds_across_runs() {
    let mut rig = spendthrift();
    (rig.policy.budget.per_month, rig.policy.budget.requests_per_run) = (Some(1_000_000), 3);

    let (first, second) = (rig.ask("go").await, rig.ask("again").await);

    assert_eq!(code(&first), Some(FaultCode::RequestLimitReached));
    assert_eq!(code(&second), Some(FaultCode::MonthBudgetExceeded));
    assert!(first.usage.cost.total + second.usage.cost.total <= 1.0);
}

#[tokio::test]
async fn requests_that_crashes_cut_off_count_at_their_reservations() {
    let mut rig = Rig::with_model(ScriptedModel::start(|_| Answer::text("never ends").hang()));
    rig.policy.budget.per_run = 400_000;

    let run_id = rig.crash("go", rig.until_requests(1)).await;
    abandon(rig.open().await, &run_id, rig.until_requests(2)).await;

    assert_eq!(code(&rig.resume(&run_id).await), Some(FaultCode::RunBudgetExceeded));
}

#[tokio::test]
async fn requests_that_the_provider_refused_cost_nothing() {
    let mut answers = vec![Answer::error(529, "overloaded"); 5];
    answers.push(Answer::text("done").usage(1_000, 100));
    let mut rig = Rig::new(answers);
    rig.policy.budget.per_run = 300_000;

    let report = rig.ask("go").await;

    assert_eq!((code(&report), (report.usage.cost.total * 1e6).round()), (None, 4_500.0));
}

#[tokio::test]
async fn a_prompt_that_grew_since_the_last_reply_is_reserved_for() {
    struct Verbose;
    #[async_trait::async_trait]
    impl pier_core::Instance for Verbose {
        fn extend_prompt(&self, prompt: &mut pier_core::Prompt) {
            prompt.append_system_prompt = "word ".repeat(80_000);
        }
    }
    let mut rig = Rig::new([Answer::text("one"), Answer::text("two")]);
    rig.policy.budget.per_run = 250_000;
    rig.ask("first").await;

    rig.hooks.push(std::sync::Arc::new(Verbose));
    assert_eq!(code(&rig.ask("refused").await), Some(FaultCode::RunBudgetExceeded));
    rig.hooks.clear();
    rig.ask("third").await;

    assert_eq!(rig.transcript(), ["user: first", "model: one", "user: third"]);
}
