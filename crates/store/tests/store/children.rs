use pier_store::Durability::Written;
use pier_store::{Budget, Change, DEFAULT_WORKSPACE as HOME, Lease, NewChild, Reservation, Store, StoreError};

use crate::{Place, claim, finish, new_run, next_due, on_both, serve, submission};

on_both![a_child_moves_with_its_parent_and_ends_with_it, a_dead_process_s_child_is_not_offered_to_the_workers];

async fn admit(store: &Store, parent: &Lease, thread: &str) -> Result<String, StoreError> {
    let child =
        NewChild { run: new_run(thread, "task"), parent: parent.run_id().into(), orphan_outcome: "orphan".into() };
    Ok(store.admit_child(child).await?.id)
}

async fn a_child_moves_with_its_parent_and_ends_with_it(place: &Place) {
    let (first, second) = (place.open().await, place.open().await);
    let parent = serve(&first, submission(HOME, "t")).await;
    let id = admit(&first, &parent, "child").await.unwrap();
    let child = claim(&first, &id).await.lease;
    for (request, child) in [(0, None), (1, Some(id.clone()))] {
        let budget = Budget { per_run: 100, per_month: None, requests_per_run: 2 };
        parent.reserve(Reservation { model: "p/m".into(), wanted: 10, least: 10, budget, child }).await.unwrap();
        parent.stage(Change::Settled { request, cost: 5, usage: request.to_string() });
    }
    parent.stage(Change::Suspended);
    parent.commit(Written).await.unwrap();

    let resumed = next_due(&second).await.run;
    assert_eq!(admit(&second, &resumed.lease, "child").await.unwrap(), id);
    let taken_over = claim(&second, &id).await;
    assert_eq!((resumed.usage.len(), taken_over.usage), (2, vec!["1".to_owned()]));
    assert!(matches!(child.commit(Written).await, Err(StoreError::LeaseLost(_))));
    assert!(matches!(admit(&first, &parent, "another").await, Err(StoreError::LeaseLost(_))));

    let parent_id = resumed.lease.run_id().to_owned();
    finish(resumed.lease).await;
    let stored = first.run(HOME, &id).await.unwrap().unwrap();
    assert_eq!((stored.outcome.as_deref(), stored.member.as_deref()), (Some("orphan"), Some("ada")));
    let requests = async |run: &str| first.run_requests(HOME, run).await.unwrap().len();
    assert_eq!((requests(&parent_id).await, requests(&id).await), (2, 1));
    assert_eq!(stored.parent, Some(parent_id));
    let of_workspace = first.month_spending(HOME, jiff::Timestamp::now()).await.unwrap();
    assert_eq!((first.thread_spending(HOME, "t").await.unwrap(), of_workspace), (5, 10));
    assert!(matches!(taken_over.lease.commit(Written).await, Err(StoreError::LeaseLost(_))));
}

async fn a_dead_process_s_child_is_not_offered_to_the_workers(place: &Place) {
    let dead = place.open().await;
    let parent = serve(&dead, submission(HOME, "t")).await;
    let _running = claim(&dead, &admit(&dead, &parent, "running").await.unwrap()).await;
    let suspended = claim(&dead, &admit(&dead, &parent, "suspended").await.unwrap()).await.lease;
    suspended.stage(Change::Suspended);
    suspended.commit(Written).await.unwrap();
    place.forget_processes().await;

    let worker = place.open().await;
    let resumed = next_due(&worker).await;

    assert_eq!(resumed.run.lease.run_id(), parent.run_id());
    assert_eq!(worker.queue_depth().await.unwrap().due, 0);
}
