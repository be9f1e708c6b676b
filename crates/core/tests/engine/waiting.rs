//! Plugins' messages for a run that has not begun.

use pier_core::{Delivery, Input, Session, SessionChange, Stopper};
use pier_testkit::Answer;

use crate::rig::{Rig, held};

pub async fn leave(session: &Session, text: &str, delivery: Delivery) -> Result<(), String> {
    let input = Input::of_person(text, Vec::new(), delivery, &Default::default()).unwrap();
    session.control().send_or_leave(Input { source: None, ..input }).await
}

/// A session that has had a run.
pub async fn used(rig: &Rig) -> Session {
    let (session, first) = rig.submit("first").await;
    session.execute(&first, &Stopper::default()).await.unwrap();
    session
}

/// Executes a run, and does `work` while its call is held.
async fn during_a_call(rig: &Rig, work: impl AsyncFnOnce(&Session)) -> Session {
    let ((session, run_id), stopper) = (rig.submit("first").await, Stopper::default());
    let (report, ()) = tokio::join!(session.execute(&run_id, &stopper), async {
        rig.tools.until_logged("start a").await;
        let _open = session.control().hold().unwrap();
        rig.tools.release();
        work(&session).await;
    });
    report.unwrap();
    session
}

#[tokio::test]
async fn they_outlast_their_process_and_join_the_next_run_once_and_in_order() {
    let rig = Rig::new([Answer::text("one"), Answer::text("never").hang(), Answer::text("two"), Answer::text("three")]);
    let session = used(&rig).await;
    for (text, delivery) in [("beside", Delivery::NextTurn), ("a", Delivery::FollowUp), ("b", Delivery::Aside)] {
        leave(&session, text, delivery).await.unwrap();
    }
    drop(session);

    let second = rig.crash("second", rig.until_requests(2)).await;
    rig.resume(&second).await;
    rig.ask("third").await;

    let second_run = ["user: a", "user: b", "user: second", "user: beside", "model: two"];
    assert_eq!(rig.transcript(), [&["user: first", "model: one"], &second_run[..], &["user: third"]].concat());
}

#[tokio::test]
async fn only_so_many_may_wait() {
    let rig = Rig::new([Answer::call("act", held("a")), Answer::text("one"), Answer::text("two")]);
    let is_refused = async |session: &Session, delivery| {
        assert!(leave(session, "too many", delivery).await.unwrap_err().starts_with("1000 messages are already"));
    };
    let session = during_a_call(&rig, async |session| {
        for _ in 0..1_000 {
            leave(session, "late", Delivery::NextTurn).await.unwrap();
        }
        is_refused(session, Delivery::NextTurn).await;
    })
    .await;
    is_refused(&session, Delivery::Aside).await;

    rig.ask("second").await;

    assert_eq!(rig.transcript().iter().filter(|line| *line == "user: late").count(), 1_000);
    leave(&session, "there is room again", Delivery::Aside).await.unwrap();
}

#[tokio::test]
async fn one_for_the_next_turn_does_not_follow_into_a_new_session() {
    let rig = Rig::new([Answer::call("act", held("a")), Answer::text("one"), Answer::text("two")]);
    during_a_call(&rig, async |session| {
        leave(session, "old", Delivery::NextTurn).await.unwrap();
        session.control().until_idle().await;
        assert!(session.control().change_session(SessionChange::New).await.unwrap());
    })
    .await;

    rig.ask("second").await;

    assert_eq!(rig.transcript(), ["user: second"]);
}

#[tokio::test]
async fn none_waits_before_a_first_run_or_for_a_thread_that_is_kept_elsewhere() {
    let rig = Rig::new([Answer::text("one")]);
    let (kept_elsewhere, unused) = (used(&rig).await, rig.open().await);
    kept_elsewhere.recall([]);

    for session in [kept_elsewhere, unused] {
        assert_eq!(leave(&session, "late", Delivery::Aside).await.unwrap_err(), "The thread has no run under way");
    }
}
