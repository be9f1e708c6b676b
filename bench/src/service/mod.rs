//! Loads `pier serve` through HTTP: beside its peers, and alone in larger deployments.

mod deployments;
mod libraries;
mod peers;
pub mod scale;
mod server;
pub mod telegram;

use std::thread;
use std::time::Duration;

use pier_testkit::ScriptedModel;

use crate::scenario::{PROMPT, SERVED};
use crate::{Result, usage};
pub use deployments::{DEPLOYMENTS, report};
pub use libraries::{LIBRARY_LOADS, compare_libraries};
pub use peers::{LOADS, compare};
use server::Client;

fn instant_model() -> ScriptedModel {
    ScriptedModel::start(|request| SERVED.reply(request).0).unrecorded()
}

fn standard_runs(client: &Client, thread: Option<&str>, runs: usize) -> Result<()> {
    (0..runs).try_for_each(|_| client.run(thread, PROMPT, &SERVED.answer()))
}

/// The clients start a millisecond apart, so that no listener's backlog overflows.
fn at_once(clients: &[Client], work: impl Fn(&Client) -> Result<()> + Sync) -> Result<()> {
    thread::scope(|scope| {
        let start = |client| {
            thread::sleep(Duration::from_millis(1));
            let work = &work;
            scope.spawn(move || work(client))
        };
        let working: Vec<_> = clients.iter().map(start).collect();
        working.into_iter().try_for_each(|client| client.join().map_err(|_| "a client panicked")?)
    })
}

/// In milliseconds, of these processes and their descendants.
fn cpu_per_run(pids: &[u32], runs: usize, work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let so_far = || pids.iter().copied().map(usage::cpu).sum::<Duration>();
    let before = so_far();
    work()?;
    let used = so_far().checked_sub(before).ok_or("a process left without its CPU time counted")?;
    Ok(used.as_secs_f64() * 1e3 / runs as f64)
}
