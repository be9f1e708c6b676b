//! How the CPU time of a run grows with one size, through each door. `PIER_BENCH_TIMES` multiplies the sizes.

mod door;

use std::path::Path;
use std::time::Duration;

use pier_testkit::{Answer, ScriptedModel, Seen, Turn};
use serde_json::json;

use super::deployments::make_tenants;
use super::server::{Program, Server};
use crate::scenario::{BUILD_HISTORY, BUILT, PROMPT};
use crate::{Result, usage};
use door::{Door, Entrance};

/// Runs go on until they have used this much, since CPU time comes in ticks.
const ENOUGH: Duration = Duration::from_millis(400);
const LAST_WORD: &str = "finished";

#[derive(Clone, Copy, PartialEq)]
enum Dimension {
    Messages,
    Tools,
    ResultBytes,
    Tokens,
    Workspaces,
    Entries,
}

pub struct Size {
    pub name: &'static str,
    of: Dimension,
    full: usize,
    doors: &'static [Door],
}

pub const SIZES: [Size; 6] = {
    use Dimension::*;
    use Door::*;
    let all = &[Command, Http, Telegram, NodePackage];
    [
        Size { name: "scale-10k-messages", of: Messages, full: 10_000, doors: all },
        Size { name: "scale-500-tools", of: Tools, full: 500, doors: all },
        Size { name: "scale-10-mb-result", of: ResultBytes, full: 10_000_000, doors: all },
        Size { name: "scale-100k-tokens", of: Tokens, full: 100_000, doors: all },
        Size { name: "scale-1k-workspaces", of: Workspaces, full: 1_000, doors: &[Http] },
        Size { name: "scale-1m-entries", of: Entries, full: 1_000_000, doors: &[Command, Http, Telegram] },
    ]
};

pub fn report(size: &Size) -> Result<()> {
    // A guest that outlives its command then stays among this process's descendants, and is counted.
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    let full = size.full * std::env::var("PIER_BENCH_TIMES").map_or(Ok(1), |times| times.parse::<usize>())?;
    for door in size.doors {
        let (tenth, full) = (measure(size.of, full / 10, *door)?, measure(size.of, full, *door)?);
        println!("| `{}` | {door} | {tenth:.1} ms | {full:.1} ms | {:.1}× |", size.name, full / tenth);
    }
    Ok(())
}

fn measure(dimension: Dimension, size: usize, door: Door) -> Result<f64> {
    let amount = move |of: Dimension, otherwise: usize| if of == dimension { size } else { otherwise };
    let answer = "word ".repeat(amount(Dimension::Tokens, 50)) + LAST_WORD;
    let model = ScriptedModel::start({
        let answer = answer.clone();
        move |request| reply(request, amount, &answer)
    })
    .unrecorded();
    if dimension == Dimension::Workspaces {
        let mut server = Server::start(Program::Pier, &model)?;
        let tokens = make_tenants(&mut server, &model, size)?;
        let run = |token: &String| server.client_of(token).run(None, PROMPT, &answer);
        return super::cpu_per_run(&[server.pid()], size, || tokens.iter().try_for_each(run));
    }

    let mut entrance = Entrance::open(door, &model, amount(Dimension::Tools, 0))?;
    let is_long = dimension == Dimension::Messages;
    if is_long {
        entrance.run(0, BUILD_HISTORY, BUILT)?;
    }
    let mut runs = 0;
    let mut run = |entrance: &Entrance| {
        runs += 1;
        entrance.run(if is_long { 0 } else { runs }, PROMPT, &answer)
    };
    run(&entrance)?;
    if dimension == Dimension::Entries {
        entrance.while_closed(|home| fill_database(home, size))?;
        run(&entrance)?;
    }
    let (before, mut measured) = (usage::descendants_cpu(), 0);
    loop {
        run(&entrance)?;
        measured += 1;
        let used = usage::descendants_cpu().saturating_sub(before);
        if used >= ENOUGH || measured == door::THREADS - 3 {
            return Ok(used.as_secs_f64() * 1e3 / f64::from(measured));
        }
    }
}

/// One call, then the answer. A request that lacks any of the size fails the run.
fn reply(request: &Seen, amount: impl Fn(Dimension, usize) -> usize, answer: &str) -> Answer {
    let repeat = |answer: Answer, times: usize| answer.and_call("repeat", json!({ "text": "word ", "times": times }));
    let missing = amount(Dimension::Messages, 0).saturating_sub(request.turns.len());
    if request.turns.iter().rfind(|turn| matches!(turn, Turn::User(_))) == Some(&Turn::User(BUILD_HISTORY.into())) {
        return (0..missing.min(1_000)).fold(Answer::text(BUILT), |answer, _| repeat(answer, 20));
    }
    let (is_whole, bytes) =
        (missing == 0 && request.tools.len() > amount(Dimension::Tools, 0), amount(Dimension::ResultBytes, 5));
    match request.latest_results()[..] {
        [] if is_whole => repeat(Answer::default(), bytes / 5),
        [result] if result.starts_with("ok ") && result.len() > bytes => Answer::text(answer),
        _ => Answer::error(400, "the request lacks messages, tools or a whole result"),
    }
}

fn fill_database(home: &Path, entries: usize) -> Result<()> {
    let runs = include_str!("../../../panel/seed.sql").replace("99999", &(entries / 10 - 1).to_string());
    let database = rusqlite::Connection::open(home.join(".local/state/pier/pier.sqlite"))?;
    Ok(database.execute_batch(&format!("BEGIN; {runs} {} COMMIT;", include_str!("entries.sql")))?)
}
