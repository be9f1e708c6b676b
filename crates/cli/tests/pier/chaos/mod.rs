//! Runs go through an API process and three workers on PostgreSQL, while all of them are made to fail.
//!
//! Each round starts some conversations and strikes once in the midst of their tool calls, so recoveries overlap.
//! `PIER_CHAOS_RUNS` and `PIER_CHAOS_SEED` give other sizes and orders.

mod cluster;

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use cluster::{API, Cluster, LEASE};
use pier_testkit::{Answer, ScriptedModel, Seen, Turn};
use serde_json::json;

use crate::home::Home;

const THREADS_PER_ROUND: u64 = 8;
const RUNS_PER_THREAD: u64 = 3;
const RUNS_PER_ROUND: u64 = THREADS_PER_ROUND * RUNS_PER_THREAD;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Blow {
    KillWorker,
    PauseWorker,
    KillApi,
    RestartDatabase,
    CrashDatabase,
}

/// Dealt in a seeded order, over and over. The default size gets through them once.
const BLOWS: [Blow; 7] = {
    use Blow::*;
    [KillWorker, KillWorker, PauseWorker, PauseWorker, KillApi, RestartDatabase, CrashDatabase]
};

/// One call, two side by side, then the answer. No call is asked for again once it has a result of any kind.
fn script(request: &Seen) -> Answer {
    let prompt = request.prompts().pop().unwrap();
    let mark = |call: &str| json!({ "mark": format!("{prompt}/{call}") });
    match request.latest_results().len() {
        0 => Answer::call("mark", mark("a")),
        1 => Answer::call("mark", mark("b")).and_call("mark", mark("c")),
        _ => Answer::text(format!("Done with {prompt}.")),
    }
}

/// Queues a thread's runs one behind the other, then waits for each.
fn converse(cluster: &Cluster, thread: u64) {
    let submit = |run: u64, wait: bool| {
        let name = format!("{thread}.{run}");
        cluster.submit(&json!({ "prompt": name, "requestId": name, "thread": format!("t{thread}"), "wait": wait }))
    };
    let admitted: Vec<_> = (0..RUNS_PER_THREAD).map(|run| submit(run, false)).collect();
    for (run, admitted) in (0..).zip(admitted) {
        let ended = submit(run, true);
        assert_eq!(
            (&ended["id"], &ended["text"]),
            (&admitted["id"], &json!(format!("Done with {thread}.{run}."))),
            "{ended}"
        );
    }
}

/// Each call that ran, with the worker that ran it.
fn marks(home: &Home) -> Vec<(String, usize)> {
    let read =
        |line: &str| line.split_once(' ').and_then(|(mark, worker)| Some((mark.to_owned(), worker.parse().ok()?)));
    home.read("marks").lines().filter_map(read).collect()
}

fn strike(cluster: &Cluster, blow: Blow, worker: usize, outage: Duration) {
    match blow {
        Blow::KillWorker => cluster.replace(worker),
        Blow::KillApi => cluster.replace(API),
        Blow::PauseWorker => cluster.pause(worker, LEASE * 2 + outage),
        Blow::RestartDatabase | Blow::CrashDatabase => {
            if blow == Blow::CrashDatabase { cluster.database.crash() } else { cluster.database.stop() }.unwrap();
            sleep(outage);
            cluster.database.resume().unwrap();
        }
    }
}

/// Returns how many calls were interrupted.
fn check_ledger(home: &Home, threads: u64) -> usize {
    let mut ran = HashSet::new();
    for (mark, _) in marks(home) {
        assert!(ran.insert(mark.clone()), "{mark} ran twice");
    }
    // The longest request of a thread holds all of it but the last answer.
    let mut requests = home.model.requests();
    requests.sort_by_key(|request| request.turns.len());
    let longest: HashMap<_, _> = requests.iter().map(|request| (request.prompts()[0], request)).collect();

    let mut interrupted = 0;
    for thread in 0..threads {
        let request = longest[format!("{thread}.0").as_str()];
        let in_order: Vec<_> = (0..RUNS_PER_THREAD).map(|run| format!("{thread}.{run}")).collect();
        assert_eq!(request.prompts(), in_order);
        let results = request.turns.iter().filter_map(|turn| match turn {
            Turn::ToolResult { text, .. } => Some(text),
            _ => None,
        });
        assert_eq!(results.clone().count() as u64, 3 * RUNS_PER_THREAD);
        for result in results {
            match result.strip_prefix("marked ") {
                Some(mark) => assert!(ran.contains(mark), "{mark} never ran"),
                None if result.contains("interrupted") => interrupted += 1,
                None => panic!("a call failed: {result}"),
            }
        }
    }
    interrupted
}

#[test]
fn no_run_is_lost_and_no_unsafe_call_repeats() {
    let setting = |name, default| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let rounds = setting("PIER_CHAOS_RUNS", RUNS_PER_ROUND * BLOWS.len() as u64).div_ceil(RUNS_PER_ROUND);
    let mut random = fastrand::Rng::with_seed(setting("PIER_CHAOS_SEED", 1));
    let home = Home::with_model(ScriptedModel::start(script));
    let (cluster, began) = (&Cluster::start(&home), Instant::now());
    let (mut deck, mut dealt) = (Vec::new(), BTreeMap::<_, u32>::new());

    scope(|scope| {
        let mut callers = VecDeque::new();
        for round in 0..rounds {
            let enough = marks(&home).len() + random.usize(4..20);
            let threads = round * THREADS_PER_ROUND..(round + 1) * THREADS_PER_ROUND;
            callers.extend(threads.map(|thread| scope.spawn(move || converse(cluster, thread))));
            while marks(&home).len() < enough && !callers.iter().all(|caller| caller.is_finished()) {
                sleep(Duration::from_millis(2));
            }

            if deck.is_empty() {
                deck = BLOWS.to_vec();
                random.shuffle(&mut deck);
            }
            let blow = deck.pop().unwrap();
            *dealt.entry(blow).or_default() += 1;
            strike(cluster, blow, marks(&home).pop().unwrap().1, LEASE.mul_f64(random.f64() * 1.5));
            let of_earlier_rounds = callers.len() - THREADS_PER_ROUND as usize;
            callers.drain(..of_earlier_rounds).for_each(|caller| caller.join().unwrap());
        }
    });

    let interrupted = check_ledger(&home, rounds * THREADS_PER_ROUND);
    let (runs, calls) = (rounds * RUNS_PER_ROUND, marks(&home).len());
    println!(
        "{runs} runs in {:.0?}: {calls} calls ran, {interrupted} were interrupted, after {dealt:?}",
        began.elapsed()
    );
}
