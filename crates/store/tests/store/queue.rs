use std::collections::HashMap;
use std::sync::Mutex;

use futures_util::future::join_all;
use pier_store::Durability::Written;
use pier_store::{
    Admission, Cancel, Cancelled, Change, Claim, DEFAULT_WORKSPACE as HOME, Finish, Stage, Standing, Steer, Store,
    StoreError, Submission, Topic,
};

use crate::{Place, ending, enqueue, entry, finish, kill, next_due, on_both, serve, soon, start, submission};

on_both![
    admissions_that_race_keep_to_the_limit,
    a_thread_and_a_request_id_remember_their_member,
    racing_workers_take_each_run_once_and_in_order,
    a_backlog_does_not_hold_up_other_workspaces,
    a_dead_workers_run_goes_on_elsewhere_as_one_crash,
    a_dropped_lease_is_a_crash_and_a_suspension_is_not,
    a_command_lines_run_reaches_a_worker_only_once_it_is_abandoned_in_the_way,
    steers_reach_the_holder_and_hold_back_the_end,
    a_moved_revision_holds_back_the_end,
    a_cancel_holds_back_an_end_that_needs_checking,
    cancelling_ends_a_queued_run_and_asks_a_running_one,
    wake_ups_cross_processes,
];

fn cancel() -> Cancel {
    Cancel { reason: "asked".into(), outcome: "gone".into(), ending: "cancelled".into() }
}

async fn is_idle(store: &Store) -> bool {
    store.claim_next(10).await.unwrap().is_empty()
}

async fn admissions_that_race_keep_to_the_limit(place: &Place) {
    let stores = [place.open().await, place.open().await];
    let admit = |n: usize| stores[n % 2].enqueue(Submission { most_active: 7, ..submission(HOME, &format!("t{n}")) });

    let admissions = join_all((0..30).map(admit)).await;

    assert_eq!(admissions.iter().filter(|admission| matches!(admission, Ok(Admission::Full))).count(), 23);
    assert_eq!(place.number("SELECT COUNT(*) FROM threads").await, 7);
    finish(next_due(&stores[0]).await.run.lease).await;
    assert!(matches!(admit(0).await, Ok(Admission::Queued { .. })));
}

async fn a_thread_and_a_request_id_remember_their_member(place: &Place) {
    let store = place.open().await;
    let from = |member: &str, request: &str| {
        let mut submission = Submission { member: member.into(), ..submission(HOME, "t") };
        submission.run.request_id = Some(request.into());
        submission
    };
    let first = enqueue(&store, from("ada", "r1")).await;

    let again = store.enqueue(from("bob", "r1")).await.unwrap();
    assert!(matches!(again, Admission::Known { id, member } if id == first && member.as_deref() == Some("ada")));
    assert!(matches!(store.enqueue(from("bob", "r2")).await, Ok(Admission::ForeignThread)));
    enqueue(&store, Submission { joins_any_thread: true, claim: true, ..from("bob", "r2") }).await;
    let thread = store.thread(HOME, "t").await.unwrap().unwrap();
    assert_eq!((thread.member.as_deref(), thread.runs), (Some("ada"), 2));
    assert!(matches!(store.enqueue(submission("nowhere", "t")).await, Err(StoreError::NoSuchWorkspace(_))));
}

async fn racing_workers_take_each_run_once_and_in_order(place: &Place) {
    let (api, workers) = (place.open().await, [place.open().await, place.open().await, place.open().await]);
    let (admitted, taken) = (Mutex::new(HashMap::<_, Vec<_>>::new()), Mutex::new(HashMap::<_, Vec<_>>::new()));
    let (done, mut count) = tokio::sync::watch::channel(0);
    let admit = async |thread: String| {
        for _ in 0..25 {
            let id = enqueue(&api, submission(HOME, &thread)).await;
            admitted.lock().unwrap().entry(thread.clone()).or_default().push(id);
        }
    };
    let work = async |worker: &Store| {
        loop {
            let due = next_due(worker).await;
            taken.lock().unwrap().entry(due.thread).or_default().push(due.run.lease.run_id().to_owned());
            due.run.lease.stage(entry(due.entry_count, "answer"));
            finish(due.run.lease).await;
            done.send_modify(|count| *count += 1);
        }
    };

    let all_done = async {
        join_all((0..4).map(|n| admit(format!("t{n}")))).await;
        count.wait_for(|count| *count == 100).await.unwrap();
    };
    tokio::select! {
        () = all_done => assert_eq!(*taken.lock().unwrap(), *admitted.lock().unwrap()),
        _ = join_all(workers.iter().map(work)) => unreachable!(),
    }
}

async fn a_backlog_does_not_hold_up_other_workspaces(place: &Place) {
    let store = place.open().await;
    for (workspace, runs) in [("a", 20), ("b", 4), ("c", 4)] {
        place.add_workspace(workspace).await;
        for n in 0..runs {
            enqueue(&store, submission(workspace, &format!("t{n}"))).await;
        }
    }

    let mut one_at_a_time = String::new();
    for _ in 0..4 {
        let due = next_due(&store).await;
        one_at_a_time += &due.workspace;
        finish(due.run.lease).await;
    }
    let mut held = store.claim_next(5).await.unwrap();
    let together: String = held.iter().map(|due| due.workspace.as_str()).collect();
    // Only `a` has no run here now, so it comes first twice.
    finish(held.remove(2).run.lease).await;
    let topped_up: String = store.claim_next(2).await.unwrap().iter().map(|due| due.workspace.as_str()).collect();

    assert_eq!([one_at_a_time, together, topped_up], ["abca", "bcabc", "aa"]);
}

async fn a_dead_workers_run_goes_on_elsewhere_as_one_crash(place: &Place) {
    let (doomed, heir) = (place.open().await, place.open().await);
    let lease = serve(&doomed, submission(HOME, "t")).await;
    let id = lease.run_id().to_owned();
    enqueue(&heir, submission(HOME, "t")).await;
    for change in [entry(0, "known"), entry(1, "new"), Change::Pinned("digest".into())] {
        lease.stage(change);
    }
    lease.commit(Written).await.unwrap();
    assert!(is_idle(&heir).await);

    kill(doomed, lease).await;
    let mut due = next_due(&heir).await;
    due.load_entries(1).await.unwrap();

    assert_eq!((due.run.lease.run_id(), due.run.crashes, due.run.resumed), (id.as_str(), 1, true));
    assert_eq!((due.member.as_deref(), due.pinned.as_deref()), (Some("ada"), Some("digest")));
    assert_eq!((due.entry_count, due.run.entries), (2, vec!["new".to_owned()]));
}

async fn a_dropped_lease_is_a_crash_and_a_suspension_is_not(place: &Place) {
    let store = place.open().await;
    drop(serve(&store, submission(HOME, "t")).await);
    let run = next_due(&store).await.run;
    assert_eq!(run.crashes, 1);

    run.lease.stage(Change::Suspended);
    run.lease.commit(Written).await.unwrap();
    assert!(is_idle(&store).await);
    assert!(matches!(run.lease.commit(Written).await, Err(StoreError::LeaseLost(_))));
    drop(run);

    assert_eq!(next_due(&store).await.run.crashes, 1);
}

async fn a_command_lines_run_reaches_a_worker_only_once_it_is_abandoned_in_the_way(place: &Place) {
    let (command, worker) = (place.open().await, place.open().await);
    drop(start(&command, "alone").await);
    let lease = start(&command, "shared").await.lease;
    let behind = enqueue(&worker, Submission { joins_any_thread: true, ..submission(HOME, "shared") }).await;
    assert!(is_idle(&worker).await);

    kill(command, lease).await;
    let due = next_due(&worker).await;
    assert_eq!((due.thread.as_str(), due.member), ("shared", None));
    finish(due.run.lease).await;

    assert!(matches!(worker.claim(HOME, &behind, 0).await, Ok(Claim::Busy)));
    assert_eq!(next_due(&worker).await.run.lease.run_id(), behind);
}

async fn steers_reach_the_holder_and_hold_back_the_end(place: &Place) {
    let (api, worker) = (place.open().await, place.open().await);
    let lease = serve(&worker, submission(HOME, "t")).await;
    let id = lease.run_id().to_owned();
    lease.stage(Change::Input { seq: 1, body: "own".into() });
    assert!(api.steer_run(HOME, &id, "left".into()).await.unwrap());

    assert!(!lease.finish(ending("completed")).await.unwrap());
    lease.refresh().await.unwrap();
    let [Steer { seq, .. }] = lease.take_steers()[..] else { panic!("there is not one steer") };
    lease.stage(Change::InputStage { seq, stage: Stage::Done });
    lease.commit(Written).await.unwrap();
    assert!(!lease.standing().has_steers);
    assert!(api.steer_run(HOME, &id, "right".into()).await.unwrap());
    drop(lease);

    let run = next_due(&worker).await.run;
    assert_eq!(run.inputs, [(Stage::Waiting, "prompt".into()), (Stage::Waiting, "own".into())]);
    let steers: Vec<_> = run.lease.take_steers().into_iter().map(|steer| (steer.stage, steer.body)).collect();
    assert_eq!(steers, [(Stage::Done, "left".into()), (Stage::Waiting, "right".into())]);
    finish(run.lease).await;
    assert!(!api.steer_run(HOME, &id, "late".into()).await.unwrap());
}

async fn a_moved_revision_holds_back_the_end(place: &Place) {
    let lease = serve(&place.open().await, submission(HOME, "t")).await;
    let seen = lease.standing().revision;
    let at = |revision| Finish { revision: Some(revision), ..ending("completed") };
    place.execute("UPDATE workspaces SET revision = revision + 1").await;

    assert!(!lease.finish(at(seen)).await.unwrap());
    assert_eq!(lease.standing(), Standing { revision: seen + 1, cancelled: None, has_steers: false });
    assert!(lease.finish(at(seen + 1)).await.unwrap());
}

async fn a_cancel_holds_back_an_end_that_needs_checking(place: &Place) {
    let store = place.open().await;
    let lease = serve(&store, submission(HOME, "t")).await;
    let answer = Finish { revision: Some(lease.standing().revision), ..ending("completed") };
    store.cancel_run(HOME, lease.run_id(), cancel()).await.unwrap();

    assert!(!lease.finish(answer).await.unwrap());
    assert!(lease.standing().cancelled.is_some());
    assert!(lease.finish(ending("cancelled")).await.unwrap());
}

async fn cancelling_ends_a_queued_run_and_asks_a_running_one(place: &Place) {
    let (api, worker) = (place.open().await, place.open().await);
    let mut ids = Vec::new();
    for _ in 0..3 {
        ids.push(enqueue(&api, submission(HOME, "t")).await);
    }

    for (id, expected) in [(1, Cancelled::Withdrawn), (0, Cancelled::Withdrawn), (0, Cancelled::TooLate)] {
        assert_eq!(api.cancel_run(HOME, &ids[id], cancel()).await.unwrap(), expected);
    }
    let lease = next_due(&worker).await.run.lease;
    assert_eq!(api.cancel_run(HOME, &ids[2], cancel()).await.unwrap(), Cancelled::Asked);
    lease.commit(Written).await.unwrap();

    assert_eq!(lease.standing().cancelled.as_deref(), Some("asked"));
    assert_eq!(api.run(HOME, &ids[0]).await.unwrap().unwrap().outcome.as_deref(), Some("gone"));
    assert!(matches!(api.cancel_run("other", &ids[2], cancel()).await, Err(StoreError::NoSuchRun(_))));
}

async fn wake_ups_cross_processes(place: &Place) {
    let (api, worker) = (place.open().await, place.open().await);
    let lease = serve(&worker, submission(HOME, "t")).await;
    let id = lease.run_id().to_owned();
    let (mut orders, mut progress) =
        (worker.subscribe(Topic::Orders(id.clone())), api.subscribe(Topic::Run(id.clone())));

    let holder = async {
        while lease.standing().cancelled.is_none() {
            orders.changed().await;
            lease.refresh().await.unwrap();
        }
        finish(lease).await;
    };
    let caller = async {
        api.cancel_run(HOME, &id, cancel()).await.unwrap();
        while api.run(HOME, &id).await.unwrap().unwrap().outcome.is_none() {
            progress.changed().await;
        }
    };

    soon(async { tokio::join!(holder, caller) }).await;
    assert_eq!(api.run(HOME, &id).await.unwrap().unwrap().cancelled.as_deref(), Some("asked"));
}
