use pier_store::{DEFAULT_WORKSPACE as HOME, DueTimer, Fired, NewRun, Store, Submission, TimerScope, Topic};

use crate::{Place, finish, next_due, on_both, serve, soon, submission};

on_both![
    workers_that_race_fire_each_due_time_once,
    a_repeated_call_finds_its_timer_even_after_it_has_fired,
    a_thread_has_its_own_timers_up_to_a_limit_and_is_kept_for_them,
    a_timer_that_cannot_fire_stays_due_and_a_taken_request_id_does_not_stop_it,
];

/// The thread's timers, as a finished run of it reached them.
async fn scope(store: &Store, thread: &str) -> TimerScope {
    let lease = serve(store, submission(HOME, thread)).await;
    let run = lease.run_id().to_owned();
    finish(lease).await;
    TimerScope { workspace: HOME.into(), thread: thread.into(), kind: "note".into(), run, call: None }
}

async fn set(store: &Store, scope: &TimerScope, due_at: i64) -> Option<String> {
    store.set_timer(scope.clone(), due_at, "body".into(), 20).await.unwrap().map(|timer| timer.id)
}

async fn fire(store: &Store, due: &DueTimer, next: Option<i64>) -> Fired {
    store.fire_timer(&due.timer, submission(HOME, &due.thread), next).await.unwrap()
}

async fn workers_that_race_fire_each_due_time_once(place: &Place) {
    let (one, other) = (place.open().await, place.open().await);
    let scope = scope(&one, "t").await;
    let mut changes = other.subscribe(Topic::Timers);
    for _ in 0..20 {
        set(&one, &scope, 100).await;
    }
    soon(changes.changed()).await;
    assert_eq!((other.next_timer().await.unwrap(), other.due_timers(99, 50).await.unwrap().len()), (Some(100), 0));

    for (now, next) in [(100, Some(200)), (200, None)] {
        let all = other.due_timers(now, 50).await.unwrap();
        assert_eq!((all.len(), all[0].member.as_deref(), all[0].setup.as_str()), (20, Some("ada"), "setup"));
        for due in all {
            let fired: [Fired; 2] = tokio::join!(fire(&one, &due, next), fire(&other, &due, next)).into();
            assert!(matches!(fired, [Fired::Run(_), Fired::Gone] | [Fired::Gone, Fired::Run(_)]), "{fired:?}");
            assert!(!one.drop_timer(&due).await.unwrap());
        }
        assert_eq!(one.next_timer().await.unwrap(), next);
    }
    assert_eq!(place.number("SELECT COUNT(*) FROM runs WHERE finished_at IS NULL").await, 40);
}

async fn a_repeated_call_finds_its_timer_even_after_it_has_fired(place: &Place) {
    let store = place.open().await;
    let scope = scope(&store, "t").await;
    let [first, second, third] =
        [0, 1, 2].map(|at| TimerScope { call: Some((scope.run.clone(), 1, at)), ..scope.clone() });
    assert_eq!(set(&store, &first, 100).await.unwrap(), "n1");
    fire(&store, &store.due_timers(100, 1).await.unwrap()[0], None).await;

    assert_eq!((set(&store, &first, 500).await.unwrap().as_str(), store.next_timer().await.unwrap()), ("n1", None));
    assert_eq!(store.timer_receipt(first).await.unwrap().unwrap().due_at, 100);

    assert_eq!(set(&store, &second, 500).await.unwrap(), "n2");
    let read = store.due_timers(500, 1).await.unwrap();
    for _ in 0..2 {
        assert_eq!(store.cancel_timer(third.clone(), "n2".into()).await.unwrap().unwrap().id, "n2");
    }
    assert_eq!(fire(&store, &read[0], None).await, Fired::Gone);
}

async fn a_thread_has_its_own_timers_up_to_a_limit_and_is_kept_for_them(place: &Place) {
    let store = place.open().await;
    let (full, other) = (scope(&store, "full").await, scope(&store, "other").await);
    for due_at in (1..=20).rev() {
        set(&store, &full, due_at).await.unwrap();
    }

    assert_eq!(set(&store, &full, 0).await, None);
    assert_eq!(store.pending_timers(full).await.unwrap()[0].id, "n20");
    assert_eq!(store.cancel_timer(other.clone(), "n1".into()).await.unwrap(), None);
    assert_eq!(store.pending_timers(other).await.unwrap(), []);

    while store.expire(HOME, jiff::Timestamp::now().as_millisecond() + 1000).await.unwrap() > 0 {}
    assert!(
        store.thread(HOME, "full").await.unwrap().is_some() && store.thread(HOME, "other").await.unwrap().is_none()
    );
    store.purge(HOME).await.unwrap();
    assert_eq!(store.next_timer().await.unwrap(), None);
}

async fn a_timer_that_cannot_fire_stays_due_and_a_taken_request_id_does_not_stop_it(place: &Place) {
    let store = place.open().await;
    set(&store, &scope(&store, "t").await, 100).await;
    let due = store.due_timers(100, 1).await.unwrap().remove(0);
    let named = |thread| {
        let plain = submission(HOME, thread);
        Submission { run: NewRun { request_id: Some("taken".into()), ..plain.run }, ..plain }
    };
    finish(serve(&store, named("other")).await).await;

    let full = Submission { most_active: 0, ..named("t") };
    assert_eq!(store.fire_timer(&due.timer, full, None).await.unwrap(), Fired::Refused);
    store.postpone_timer(&due, 300).await.unwrap();
    assert!(store.due_timers(299, 1).await.unwrap().is_empty());
    assert_eq!(store.due_timers(300, 1).await.unwrap()[0].timer, due.timer);

    let fired = store.fire_timer(&due.timer, named("t"), None).await.unwrap();
    assert_eq!(fired, Fired::Run(next_due(&store).await.run.lease.run_id().into()));
}
