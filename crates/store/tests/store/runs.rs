use std::os::unix::fs::PermissionsExt;

use futures_util::future::join_all;
use pier_store::Durability::{Synced, Written};
use pier_store::{Change, Claim, DEFAULT_WORKSPACE, NewRun, RecordedCall, Stage, Store, StoreError};

use crate::{Place, claim, entry, finish, kill, new_run, on_both, start};

on_both![
    a_request_id_admits_its_input_once,
    a_threads_runs_execute_in_order_across_processes,
    a_dead_process_s_run_is_free_at_once_with_what_it_committed,
    progress_forgives_crashes_and_suspension_is_not_one,
    a_process_that_lost_its_run_cannot_write,
    a_failed_commit_is_undone_whole_and_spares_its_group,
    another_workspace_sees_nothing
];

async fn is_busy(store: &Store, run_id: &str) -> bool {
    matches!(store.claim(DEFAULT_WORKSPACE, run_id, 0).await.unwrap(), Claim::Busy)
}

async fn a_request_id_admits_its_input_once(place: &Place) {
    let stores = [place.open().await, place.open().await];

    let admit = |n: usize| stores[n % 2].admit(NewRun { request_id: Some("r".into()), ..new_run("t", "prompt") });
    let ids: Vec<_> = join_all((0..20).map(admit)).await.into_iter().map(Result::unwrap).collect();

    assert!(ids.iter().all(|id| *id == ids[0]));
    assert_eq!(stores[0].unfinished_runs(DEFAULT_WORKSPACE, "t").await.unwrap().len(), 1);
}

async fn a_threads_runs_execute_in_order_across_processes(place: &Place) {
    let (one, other) = (place.open().await, place.open().await);
    let first = one.admit(new_run("t", "first")).await.unwrap();
    let second = other.admit(new_run("t", "second")).await.unwrap();

    assert!(is_busy(&other, &second).await);
    let run = claim(&one, &first).await;
    assert!(is_busy(&other, &second).await && is_busy(&other, &first).await && is_busy(&one, &first).await);
    run.lease.stage(entry(0, "answer"));
    finish(run.lease).await;

    let run = claim(&other, &second).await;
    assert_eq!((run.inputs, run.entries), (vec![(Stage::Waiting, "second".to_owned())], vec!["answer".to_owned()]));
    let again = other.claim(DEFAULT_WORKSPACE, &first, 0).await.unwrap();
    assert!(matches!(again, Claim::Finished { outcome } if outcome == "done"));
}

async fn a_dead_process_s_run_is_free_at_once_with_what_it_committed(place: &Place) {
    let doomed = place.open().await;
    let lease = start(&doomed, "t").await.lease;
    let id = lease.run_id().to_owned();
    lease.stage(Change::InputStage { seq: 0, stage: Stage::Active });
    lease.stage(Change::Input { seq: 1, body: "steer".into() });
    lease.stage(Change::Call { step: 3, position: 1, result: None });
    lease.commit(Synced).await.unwrap();
    lease.stage(entry(0, "never committed"));
    kill(doomed, lease).await;

    let run = claim(&place.open().await, &id).await;

    assert_eq!((run.crashes, run.entries.len()), (1, 0));
    assert_eq!(run.inputs, [(Stage::Active, "prompt".into()), (Stage::Waiting, "steer".into())]);
    assert_eq!(run.calls, [RecordedCall { step: 3, position: 1, result: None }]);
}

async fn progress_forgives_crashes_and_suspension_is_not_one(place: &Place) {
    let store = place.open().await;
    let id = start(&store, "t").await.lease.run_id().to_owned();
    assert_eq!(claim(&store, &id).await.crashes, 1);

    for (change, crashes_before) in [(Change::Suspended, 2), (Change::Progress, 2)] {
        let run = claim(&store, &id).await;
        assert_eq!(run.crashes, crashes_before);
        run.lease.stage(change);
        run.lease.commit(Written).await.unwrap();
    }

    assert_eq!(claim(&store, &id).await.crashes, 1);
}

async fn a_process_that_lost_its_run_cannot_write(place: &Place) {
    let stale = start(&place.open().await, "t").await.lease;
    place.forget_processes().await;
    let current = claim(&place.open().await, stale.run_id()).await.lease;

    for _ in 0..3 {
        assert!(matches!(stale.commit(Written).await, Err(StoreError::LeaseLost(_))));
    }
    current.commit(Written).await.unwrap();
}

async fn a_failed_commit_is_undone_whole_and_spares_its_group(place: &Place) {
    let store = place.open().await;
    let mut leases = Vec::new();
    for n in 0..16 {
        let lease = start(&store, &format!("t{n}")).await.lease;
        lease.stage(entry(0, "first"));
        lease.stage(entry(n % 2, "clashes in every other thread"));
        leases.push(lease);
    }

    let results = join_all(leases.iter().map(|lease| lease.commit(Synced))).await;

    for (n, (lease, result)) in leases.into_iter().zip(results).enumerate() {
        let sound = n % 2 == 1;
        assert_eq!((result.is_ok(), lease.commit(Written).await.is_ok()), (sound, sound));
        let id = lease.run_id().to_owned();
        drop(lease);
        assert_eq!(claim(&store, &id).await.entries.len(), if sound { 2 } else { 0 });
    }
}

async fn another_workspace_sees_nothing(place: &Place) {
    let store = place.open().await;
    let id = store.admit(new_run("t", "prompt")).await.unwrap();

    assert_eq!(store.latest_run("other", "t").await.unwrap(), None);
    assert!(matches!(store.claim("other", &id, 0).await, Err(StoreError::NoSuchRun(_))));
}

#[test]
fn processes_that_start_together_share_one_private_database() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("data");

    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| Store::open(&folder).unwrap());
        }
    });

    let mode = |name| folder.join(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(""), mode("pier.sqlite"), mode("pier.sqlite-wal")), (0o700, 0o600, 0o600));
}

#[test]
fn a_newer_database_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let newer = rusqlite::Connection::open(folder.path().join("pier.sqlite")).unwrap();
    newer.pragma_update(None, "user_version", 99).unwrap();

    assert!(matches!(Store::open(folder.path()), Err(StoreError::TooNew { found: 99, .. })));
}
