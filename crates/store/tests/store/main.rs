//! Two `Store`s on one folder stand for two processes, and dropping one stands for its death.
#![allow(clippy::unwrap_used, reason = "test helpers fail by panicking")]

mod runs;
mod spending;

use pier_store::{Claim, ClaimedRun, DEFAULT_WORKSPACE, NewRun, Store};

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
