use pier_store::Durability::Written;
use pier_store::{Budget, Change, DEFAULT_WORKSPACE as HOME, Lease, Reservation, Store, StoreError, WaitingMessage};

use crate::{Place, enqueue, entry, finish, on_both, serve, submission};

on_both![old_runs_and_idle_threads_go_and_the_months_spending_stays, a_purge_leaves_no_row_and_fences_out_the_runs];

const TABLES: [&str; 8] =
    ["threads", "entries", "runs", "inputs", "tool_calls", "model_requests", "monthly_spending", "waiting_messages"];

/// A run with a row in every table.
async fn busy_run(store: &Store, workspace: &str, thread: &str) -> Lease {
    let lease = serve(store, submission(workspace, thread)).await;
    lease.stage(entry(0, "entry"));
    lease.stage(Change::Call { step: 0, position: 0, result: None });
    lease.stage(Change::MessageLeft(WaitingMessage::new("message".into())));
    let budget = Budget { per_run: 100, per_month: None, requests_per_run: 1 };
    lease.reserve(Reservation { model: "p/m".into(), wanted: 10, least: 10, budget, child: None }).await.unwrap();
    lease
}

async fn rows(place: &Place, workspace: &str) -> Vec<i64> {
    let mut counts = Vec::new();
    for table in TABLES {
        counts.push(place.number(&format!("SELECT COUNT(*) FROM {table} WHERE workspace_id = '{workspace}'")).await);
    }
    counts
}

async fn batches(store: &Store, before_ms: i64) -> usize {
    let mut batches = 0;
    while store.expire(HOME, before_ms).await.unwrap() > 0 {
        batches += 1;
    }
    batches
}

async fn old_runs_and_idle_threads_go_and_the_months_spending_stays(place: &Place) {
    let store = place.open().await;
    let began = jiff::Timestamp::now().as_millisecond();
    place.add_workspace("other").await;
    finish(busy_run(&store, "other", "t").await).await;
    for n in 0..120 {
        finish(busy_run(&store, HOME, &format!("t{n}")).await).await;
    }
    enqueue(&store, submission(HOME, "t0")).await;
    let later = jiff::Timestamp::now().as_millisecond() + 1000;

    assert_eq!(batches(&store, began).await, 0);
    assert_eq!(batches(&store, later).await, 4);
    assert_eq!(rows(place, HOME).await, [1, 1, 1, 1, 0, 120, 1, 1]);
    assert_eq!(place.number("SELECT MAX(committed) FROM monthly_spending").await, 1200);

    place.execute("UPDATE model_requests SET month = '2001-01'").await;
    batches(&store, later).await;
    assert_eq!(rows(place, HOME).await, [1, 1, 1, 1, 0, 0, 1, 1]);
    assert_eq!(rows(place, "other").await, [1; 8]);
}

async fn a_purge_leaves_no_row_and_fences_out_the_runs(place: &Place) {
    let (api, worker) = (place.open().await, place.open().await);
    place.add_workspace("other").await;
    let (doomed, spared) = (busy_run(&worker, "other", "t").await, busy_run(&worker, HOME, "t").await);
    place
        .execute(
            "CREATE TABLE later (workspace_id TEXT REFERENCES workspaces (id)); INSERT INTO later VALUES ('other')",
        )
        .await;

    api.purge("other").await.unwrap();

    doomed.stage(entry(1, "too late"));
    assert!(matches!(doomed.commit(Written).await, Err(StoreError::LeaseLost(_))));
    assert!(matches!(api.enqueue(submission("other", "t")).await, Err(StoreError::NoSuchWorkspace(_))));
    assert_eq!((rows(place, "other").await, place.number("SELECT COUNT(*) FROM later").await), (vec![0; 8], 0));
    assert_eq!(rows(place, HOME).await, [1; 8]);
    spared.commit(Written).await.unwrap();
}
