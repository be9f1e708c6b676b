//! Plugins' messages for a run that has not begun.

use pier_core::{Delivery, Input, Session, Stopper};
use pier_testkit::Answer;

use crate::rig::Rig;

pub async fn leave(session: &Session, text: &str, delivery: Delivery) -> Result<(), String> {
    session.control().send_or_leave(Input::of_person(text, Vec::new(), delivery, &Default::default()).unwrap()).await
}

#[tokio::test]
async fn they_outlast_their_process_and_join_the_next_run_once_and_in_order() {
    let rig = Rig::new([Answer::text("one"), Answer::text("never").hang(), Answer::text("two"), Answer::text("three")]);
    let (session, first) = rig.submit("first").await;
    session.execute(&first, &Stopper::default()).await.unwrap();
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
    let rig = Rig::new([Answer::text("one")]);
    let session = rig.open().await;
    for _ in 0..100 {
        leave(&session, "late", Delivery::Aside).await.unwrap();
    }

    let refusal = leave(&session, "late", Delivery::Aside).await.unwrap_err();
    rig.ask("go").await;

    assert!(refusal.starts_with("100 messages are already waiting"));
    assert_eq!(rig.transcript().len(), 101);
    leave(&session, "there is room again", Delivery::Aside).await.unwrap();
}

#[tokio::test]
async fn none_waits_for_a_thread_that_is_kept_elsewhere() {
    let rig = Rig::new([]);
    let session = rig.open().await;
    session.recall([]);

    assert_eq!(leave(&session, "late", Delivery::Aside).await.unwrap_err(), "The thread has no run under way");
}
