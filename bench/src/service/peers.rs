//! Loads `pier serve`, the Pi SDK and pi-durable through HTTP, one after another.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::RwLock;
use pier_testkit::ScriptedModel;

use super::server::{PATIENCE, Program, Server};
use super::{at_once, cpu_per_run, instant_model, standard_runs};
use crate::scenario::{BUILD_HISTORY, BUILT, SERVED};
use crate::{Result, medians, usage};

/// Pier's part of a round is over in a second or two, which one burst of other work can spoil.
pub const TIMED_ROUNDS: usize = 5;

pub struct Load {
    pub name: &'static str,
    pub unit: &'static str,
    pub rounds: usize,
    pub measure: fn(Program) -> Result<f64>,
}

pub const LOADS: [Load; 4] = [
    Load { name: "serve-first-answer", unit: "ms", rounds: TIMED_ROUNDS, measure: time_to_first_answer },
    Load { name: "serve-32-at-once", unit: "ms", rounds: TIMED_ROUNDS, measure: cpu_at_once },
    Load { name: "serve-1k-messages", unit: "ms", rounds: TIMED_ROUNDS, measure: cpu_in_long_threads },
    Load { name: "serve-1k-waiting", unit: "MB", rounds: 1, measure: memory_while_waiting },
];

pub fn compare(load: &Load) -> Result<()> {
    let &Load { name, unit, rounds, measure } = load;
    let [sdk, durable, pier] = medians(&[Program::Sdk, Program::Durable, Program::Pier], rounds, |it| measure(*it))?;
    let (of_sdk, of_durable) = (sdk / pier, durable / pier);
    println!(
        "| `{name}` | {sdk:.1} {unit} | {durable:.1} {unit} | {pier:.1} {unit} | {of_sdk:.1}× | {of_durable:.1}× |"
    );
    Ok(())
}

/// From the spawn, in a new home.
fn time_to_first_answer(program: Program) -> Result<f64> {
    let (model, began) = (instant_model(), Instant::now());
    let server = Server::start(program, &model)?;
    standard_runs(&server.client(), None, 1)?;
    Ok(began.elapsed().as_secs_f64() * 1e3)
}

pub fn cpu_at_once(program: Program) -> Result<f64> {
    const CLIENTS: usize = 32;
    const WARM_UPS: usize = 8;
    const RUNS: usize = 16;
    let model = instant_model();
    let server = Server::start(program, &model)?;
    let clients: Vec<_> = (0..CLIENTS).map(|_| server.client()).collect();
    let each_runs = |runs| at_once(&clients, |client| standard_runs(client, None, runs));
    each_runs(WARM_UPS)?;
    cpu_per_run(&[server.pid()], CLIENTS * RUNS, || each_runs(RUNS))
}

/// Each run adds eight messages, so the runs are spread over several threads.
pub fn cpu_in_long_threads(program: Program) -> Result<f64> {
    const THREADS: [&str; 12] = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l"];
    const WARM_UPS: usize = 2;
    const RUNS: usize = 10;
    let model = instant_model();
    let server = Server::start(program, &model)?;
    let client = server.client();
    let each_runs = |runs| THREADS.iter().try_for_each(|thread| standard_runs(&client, Some(thread), runs));
    THREADS.iter().try_for_each(|thread| client.run(Some(thread), BUILD_HISTORY, BUILT))?;
    each_runs(WARM_UPS)?;
    cpu_per_run(&[server.pid()], THREADS.len() * RUNS, || each_runs(RUNS))
}

/// The model holds every run's first request until the memory has been read.
pub fn memory_while_waiting(program: Program) -> Result<f64> {
    const RUNS: usize = 1_000;
    let (gate, arrived) = (Arc::new(RwLock::new(())), Arc::new(AtomicUsize::new(0)));
    let model = ScriptedModel::start({
        let (gate, arrived) = (gate.clone(), arrived.clone());
        move |request| {
            arrived.fetch_add(1, Ordering::Relaxed);
            drop(gate.read());
            SERVED.reply(request).0
        }
    });
    let server = Server::start(program, &model)?;
    let clients: Vec<_> = (0..RUNS).map(|_| server.client()).collect();
    thread::scope(|scope| {
        let (closed, began) = (gate.write(), Instant::now());
        let runs = scope.spawn(|| at_once(&clients, |client| standard_runs(client, None, 1)));
        while arrived.load(Ordering::Relaxed) < RUNS && !runs.is_finished() && began.elapsed() < PATIENCE / 2 {
            thread::sleep(Duration::from_millis(100));
        }
        let (waiting, bytes) = (arrived.load(Ordering::Relaxed), usage::memory(server.pid()));
        drop(closed);
        runs.join().map_err(|_| "a client panicked")??;
        if waiting != RUNS {
            return Err(format!("{program:?} had {waiting} requests waiting, not {RUNS}").into());
        }
        Ok(bytes as f64 / 1e6)
    })
}
