//! Times whole processes of Pier and of Pi, in turn, against one instant scripted model on loopback.
//!
//! Run it with `scripts/bench [NAME]...`. It prints a Markdown table.

mod contender;
mod memory;
mod scenario;

use std::time::Duration;

use contender::{Contender, Program};
use scenario::{SCENARIOS, Scenario};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const WARM_UPS: usize = 2;
const MEMORY_ROUNDS: usize = 3;

fn main() -> Result<()> {
    let wanted: Vec<_> = std::env::args().skip(1).collect();
    if let Some(unknown) = wanted.iter().find(|name| !SCENARIOS.iter().any(|scenario| scenario.name == *name)) {
        return Err(
            format!("there is no scenario {unknown}: choose from {:?}", SCENARIOS.map(|known| known.name)).into()
        );
    }
    println!("| Scenario | Pi | Pier | Faster | Pi's memory | Pier's memory | Share |");
    println!("|---|--:|--:|--:|--:|--:|--:|");
    for scenario in
        SCENARIOS.iter().filter(|scenario| wanted.is_empty() || wanted.iter().any(|name| name == scenario.name))
    {
        compare(scenario)?;
    }
    Ok(())
}

fn compare(scenario: &'static Scenario) -> Result<()> {
    let contenders = [Contender::new(Program::Pi, scenario)?, Contender::new(Program::Pier, scenario)?];
    medians(&contenders, WARM_UPS, Contender::time)?;
    let [pi, pier] =
        medians(&contenders, scenario.rounds, Contender::time)?.map(|time: Duration| time.as_secs_f64() * 1e3);
    let [pi_memory, pier_memory] =
        medians(&contenders, MEMORY_ROUNDS, Contender::peak_memory)?.map(|bytes| bytes as f64 / 1e6);
    println!(
        "| `{}` | {pi:.0} ms | {pier:.1} ms | {:.1}× | {pi_memory:.0} MB | {pier_memory:.0} MB | {:.0}% |",
        scenario.name,
        pi / pier,
        100.0 * pier_memory / pi_memory,
    );
    Ok(())
}

/// The two take turns, so that whatever else the machine is doing falls on both.
fn medians<T: Ord + Copy>(
    contenders: &[Contender; 2],
    rounds: usize,
    measure: fn(&Contender) -> Result<T>,
) -> Result<[T; 2]> {
    let mut samples = [Vec::new(), Vec::new()];
    for _ in 0..rounds {
        for (contender, samples) in contenders.iter().zip(&mut samples) {
            samples.push(measure(contender)?);
        }
    }
    Ok(samples.map(|mut samples| *samples.select_nth_unstable(rounds / 2).1))
}
