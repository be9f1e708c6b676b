use pier_core::{FaultCode, RunState, Stopper};
use pier_testkit::{Answer, ScriptedModel, Wire, until};

use crate::rig::{Rig, code, named};

#[tokio::test]
async fn a_token_rate_limit_is_waited_out_with_the_history_intact() {
    for wire in Wire::ALL {
        let limited = Answer::error(429, "too many tokens per minute");
        let mut rig =
            Rig::new([Answer::call("act", named("a")), limited, Answer::text("half").cut(), Answer::text("done")]);
        rig.wire = wire;

        assert_eq!(rig.ask("go").await.text, "done");

        let requests = rig.model.requests();
        assert_eq!((&requests[1].body, &requests[2].body), (&requests[3].body, &requests[3].body));
        assert_eq!((rig.events("auto_retry_start").len(), rig.events("compaction_start").len()), (2, 0));
        assert_eq!(rig.events("auto_retry_end")[0]["success"], true);
    }
}

#[tokio::test]
async fn waits_double_until_the_retries_are_used_up() {
    let rig = Rig::with_model(ScriptedModel::start(|_| Answer::error(503, "overloaded")));

    assert_eq!(code(&rig.ask("go").await), Some(FaultCode::ModelUnavailable));

    let waits: Vec<_> = rig.events("auto_retry_start").iter().map(|event| event["delayMs"].as_u64().unwrap()).collect();
    assert_eq!(waits.iter().map(|wait| wait.ilog2()).collect::<Vec<_>>(), [0, 1, 2, 3, 4]);
    assert_eq!(rig.model.requests().len(), 6);
}

#[tokio::test]
async fn retry_after_sets_the_wait_and_cancelling_ends_it() {
    let rig = Rig::new([Answer::error(429, "slow down").retry_after(300)]);
    let ((session, run_id), stopper) = (rig.submit("go").await, Stopper::default());

    let (report, ()) = tokio::join!(session.execute(&run_id, &stopper), async {
        until(async || !rig.events("auto_retry_start").is_empty()).await;
        stopper.cancel();
    });

    assert_eq!(rig.events("auto_retry_start")[0]["delayMs"], 300_000);
    assert_eq!(report.unwrap().state, RunState::Cancelled);
}

#[tokio::test]
async fn a_refused_key_is_not_retried_and_the_thread_goes_on_later() {
    let rig = Rig::new([Answer::error(401, "invalid x-api-key"), Answer::text("done")]);

    assert_eq!(code(&rig.ask("go").await), Some(FaultCode::ModelKeyRefused));
    assert_eq!(rig.ask("again").await.text, "done");

    assert_eq!(rig.transcript(), ["user: go", "user: again"]);
}

#[tokio::test]
async fn an_image_that_the_provider_refuses_does_not_block_the_thread() {
    let rig = Rig::with_model(ScriptedModel::start(|request| match (request.images.len(), request.turns.len()) {
        (1.., _) => Answer::error(400, "Could not process image"),
        (0, 1) => Answer::call("photo", named("a")),
        (0, _) => Answer::text("done"),
    }));

    assert_eq!(rig.ask("go").await.text, "done");
    assert_eq!(rig.ask("again").await.text, "done");

    assert!(rig.transcript()[2].starts_with("result: a\n[An image was removed"));
    assert_eq!(rig.model.requests().len(), 4);
}

#[tokio::test]
async fn a_prompt_or_a_result_that_a_filter_refuses_does_not_block_the_thread() {
    let rig = Rig::with_model(ScriptedModel::start(|request| match crate::rig::transcript(request) {
        lines if lines.iter().any(|line| line.ends_with("forbidden")) => Answer::error(400, "Your input was flagged"),
        lines if lines == ["user: go"] => Answer::call("act", named("forbidden")),
        _ => Answer::text("done"),
    }));

    assert_eq!(code(&rig.ask("forbidden").await), Some(FaultCode::ModelRejected));
    assert_eq!(code(&rig.ask("go").await), Some(FaultCode::ModelRejected));
    assert_eq!(rig.ask("again").await.text, "done");

    assert!(rig.transcript()[2].starts_with("result: [This result was removed"));
}
