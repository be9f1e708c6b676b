use pier_core::{FaultCode, RunState, Stopper};
use pier_testkit::Answer;

use crate::rig::{Rig, held};

#[tokio::test]
async fn steering_arrives_after_the_results_one_message_a_turn() {
    let rig = Rig::new([Answer::call("act", held("a")), Answer::text("noted"), Answer::text("done")]);
    let ((session, run_id), stopper) = (rig.submit("go").await, Stopper::default());

    let (report, ()) = tokio::join!(session.execute(&run_id, &stopper), async {
        rig.tools.until_logged("start a").await;
        assert!(session.steer("left").await.unwrap() && session.steer("right").await.unwrap());
        rig.tools.release();
    });

    assert_eq!(report.unwrap().text, "done");
    assert_eq!(rig.transcript(), ["user: go", "calls: 1", "result: a", "user: left", "model: noted", "user: right"]);
    assert!(!session.steer("too late").await.unwrap());
}

#[tokio::test]
async fn acknowledged_steering_survives_a_crash_whichever_way_the_thread_goes_on() {
    for resumed in [true, false] {
        let rig = Rig::new([Answer::call("act", held("a")), Answer::text("done")]);
        let ((session, run_id), stopper) = (rig.submit("go").await, Stopper::default());
        tokio::select! {
            _ = session.execute(&run_id, &stopper) => panic!("the tool is held"),
            _ = async { rig.tools.until_logged("start a").await; session.steer("left").await.unwrap() } => drop(stopper),
        }
        drop(session);

        let report = if resumed { rig.resume(&run_id).await } else { rig.ask("again").await };

        assert_eq!(report.text, "done");
        assert_eq!(rig.transcript()[2..4], ["result: This call was interrupted", "user: left"]);
    }
}

#[tokio::test]
async fn queued_prompts_wait_their_turn_and_see_the_runs_before_them() {
    let rig =
        Rig::new([Answer::call("act", held("a")), Answer::text("one"), Answer::text("two"), Answer::text("three")]);
    let (here, first) = rig.submit("first").await;
    let (elsewhere, second) = rig.submit("second").await;
    let third = here.submit("third", None, String::new()).await.unwrap();

    let stopper = Stopper::default();
    let (three, two, one, ()) = tokio::join!(
        here.execute(&third, &stopper),
        elsewhere.execute(&second, &stopper),
        here.execute(&first, &stopper),
        async {
            rig.tools.until_logged("start a").await;
            rig.tools.release();
        }
    );

    assert_eq!([one, two, three].map(|report| report.unwrap().text), ["one", "two", "three"]);
    assert_eq!(rig.transcript()[3..], ["model: one", "user: second", "model: two", "user: third"]);
}

#[tokio::test]
async fn a_prompt_cancelled_in_the_queue_never_reaches_the_model() {
    let rig = Rig::new([Answer::text("one"), Answer::text("two")]);
    let (ahead, first) = rig.submit("first").await;
    let ((behind, second), stopper) = (rig.submit("never mind").await, Stopper::default());

    stopper.cancel();
    assert_eq!(behind.execute(&second, &stopper).await.unwrap().state, RunState::Cancelled);
    ahead.execute(&first, &Stopper::default()).await.unwrap();
    rig.ask("third").await;

    assert_eq!(rig.transcript(), ["user: first", "model: one", "user: third"]);
}

#[tokio::test]
async fn a_repeated_request_id_gets_the_first_answer() {
    let rig = Rig::new([Answer::text("once")]);
    for _ in 0..2 {
        let session = rig.open().await;
        let run_id = session.submit("go", Some("request".into()), String::new()).await.unwrap();
        assert_eq!(session.execute(&run_id, &Stopper::default()).await.unwrap().text, "once");
    }
    assert_eq!(rig.model.requests().len(), 1);
}

#[tokio::test]
async fn a_blank_prompt_is_refused() {
    let rig = Rig::new([]);
    let refused = rig.open().await.submit(" \n", None, String::new()).await.unwrap_err();
    assert_eq!(refused.code, FaultCode::InputInvalid);
}

#[tokio::test]
async fn a_compaction_that_is_asked_for_counts_tokens_as_pi_does() {
    // Pi makes 100 tokens of 400 characters, where Pier's own estimate is 137.
    let mut rig = Rig::new([Answer::call("act", held("a")), Answer::text("x".repeat(400))]);
    rig.policy.compaction.keep_recent_tokens = 130;
    let ((session, run_id), stopper) = (rig.submit("go").await, Stopper::default());
    let control = session.control();

    let (report, compacted) = tokio::join!(session.execute(&run_id, &stopper), async {
        rig.tools.until_logged("start a").await;
        let _open = control.hold().unwrap();
        rig.tools.release();
        control.until_idle().await;
        control.compact(None).await
    });

    assert_eq!(report.unwrap().state, RunState::Completed);
    assert_eq!(compacted.err().as_deref(), Some("Nothing to compact (session too small)"));
}
