//! Two `Store`s on one database stand for two processes.
#![allow(clippy::unwrap_used, clippy::expect_used, reason = "test helpers fail by panicking")]

mod children;
mod place;
mod postgres;
mod queue;
mod records;
mod retention;
mod runs;
mod spending;
mod timers;
mod usage;
mod views;

use std::time::Duration;

use pier_store::{
    Admission, Change, Claim, ClaimedRun, DEFAULT_WORKSPACE, DueRun, Finish, Lease, NewRun, Store, Submission, Topic,
};
use place::{Place, on_both};

fn new_run(thread: &str, input: &str) -> NewRun {
    NewRun {
        workspace: DEFAULT_WORKSPACE.into(),
        thread: thread.into(),
        request_id: None,
        input: input.into(),
        setup: "setup".into(),
        selection: "selection".into(),
    }
}

async fn claim(store: &Store, run_id: &str) -> ClaimedRun {
    match store.claim(DEFAULT_WORKSPACE, run_id, 0).await.unwrap() {
        Claim::Claimed(run) => *run,
        Claim::Busy => panic!("the run is busy"),
        Claim::Finished { .. } => panic!("the run has finished"),
    }
}

async fn start(store: &Store, thread: &str) -> ClaimedRun {
    claim(store, &store.admit(new_run(thread, "prompt")).await.unwrap()).await
}

fn submission(workspace: &str, thread: &str) -> Submission {
    let run = NewRun { workspace: workspace.into(), ..new_run(thread, "prompt") };
    Submission { run, member: "ada".into(), joins_any_thread: false, most_active: 2000, claim: false }
}

async fn enqueue(store: &Store, submission: Submission) -> String {
    let Admission::Queued { id } = store.enqueue(submission).await.unwrap() else { panic!("the run was not queued") };
    id
}

/// A run of the service, claimed as it is admitted.
async fn serve(store: &Store, submission: Submission) -> Lease {
    let admission = store.enqueue(Submission { claim: true, ..submission }).await.unwrap();
    let Admission::Claimed(due) = admission else { panic!("the run was not claimed") };
    due.run.lease
}

/// Waits for a run as a worker does.
async fn next_due(store: &Store) -> DueRun {
    let mut work = store.subscribe(Topic::Work);
    loop {
        match store.claim_next(1).await.unwrap().pop() {
            Some(due) => return due,
            None => soon(work.changed()).await,
        }
    }
}

async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(60), future).await.expect("it never happened")
}

fn ending(ending: &str) -> Finish {
    Finish { outcome: "done".into(), ending: ending.into(), revision: None }
}

async fn finish(lease: Lease) {
    assert!(lease.finish(ending("completed")).await.unwrap());
}

fn entry(seq: u32, body: &str) -> Change {
    Change::Entry { seq, body: body.into() }
}

/// Ends a process, without a word about its runs.
async fn kill(store: Store, lease: Lease) {
    store.close().await;
    drop(lease);
}
