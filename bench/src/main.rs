//! Measures Pier and its peers, as whole processes and as services, against one instant scripted model on loopback.
//!
//! Run it with `scripts/bench [NAME]...`. It prints Markdown tables.

mod contender;
mod home;
mod scenario;
mod service;
mod usage;

use std::time::Duration;

use contender::{Contender, Program};
use scenario::{SCENARIOS, Scenario};
use service::{DEPLOYMENTS, LIBRARY_LOADS, LOADS, scale, telegram};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const WARM_UPS: usize = 2;
const MEMORY_ROUNDS: usize = 3;

fn main() -> Result<()> {
    let wanted: Vec<_> = std::env::args().skip(1).collect();
    let known = [
        &SCENARIOS.map(|scenario| scenario.name)[..],
        &LOADS.map(|load| load.name),
        &LIBRARY_LOADS.map(|load| load.name),
        &DEPLOYMENTS.map(|deployment| deployment.name),
        &telegram::FIGURES.map(|figure| figure.name),
        &scale::SIZES.map(|size| size.name),
    ]
    .concat();
    if let Some(unknown) = wanted.iter().find(|name| !known.contains(&name.as_str())) {
        return Err(format!("there is no scenario {unknown}: choose from {known:?}").into());
    }
    let is_wanted = |name: &str| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name);
    let scenarios: Vec<_> = SCENARIOS.iter().filter(|scenario| is_wanted(scenario.name)).collect();
    if !scenarios.is_empty() {
        println!("| Scenario | Pi | Pier | Faster | Pi's memory | Pier's memory | Share |");
        println!("|---|--:|--:|--:|--:|--:|--:|");
        scenarios.into_iter().try_for_each(compare)?;
        println!();
    }
    let loads: Vec<_> = LOADS.iter().filter(|load| is_wanted(load.name)).collect();
    if !loads.is_empty() {
        println!("| Scenario | Pi SDK | pi-durable | Pier | SDK ÷ Pier | pi-durable ÷ Pier |");
        println!("|---|--:|--:|--:|--:|--:|");
        loads.into_iter().try_for_each(service::compare)?;
        println!();
    }
    let loads: Vec<_> = LIBRARY_LOADS.iter().filter(|load| is_wanted(load.name)).collect();
    if !loads.is_empty() {
        println!("| Scenario | Pi SDK | Node package | Rust crate | SDK ÷ Node | SDK ÷ Rust |");
        println!("|---|--:|--:|--:|--:|--:|");
        loads.into_iter().try_for_each(service::compare_libraries)?;
        println!();
    }
    let deployments: Vec<_> = DEPLOYMENTS.iter().filter(|deployment| is_wanted(deployment.name)).collect();
    if !deployments.is_empty() {
        println!("| Scenario | CPU per run | Runs a second | Memory |");
        println!("|---|--:|--:|--:|");
        deployments.into_iter().try_for_each(service::report)?;
        println!();
    }
    let sizes: Vec<_> = scale::SIZES.iter().filter(|size| is_wanted(size.name)).collect();
    if !sizes.is_empty() {
        println!("| Scenario | Door | A tenth of the size | Full size | Growth |");
        println!("|---|---|--:|--:|--:|");
        sizes.into_iter().try_for_each(scale::report)?;
        println!();
    }
    let figures: Vec<_> = telegram::FIGURES.iter().filter(|figure| is_wanted(figure.name)).collect();
    if !figures.is_empty() {
        println!("| Scenario | Pier |");
        println!("|---|---|");
        figures.into_iter().try_for_each(telegram::report)?;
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

/// They take turns, so that whatever else the machine is doing falls on all.
fn medians<C, T: PartialOrd + Copy, const N: usize>(
    contenders: &[C; N],
    rounds: usize,
    measure: impl Fn(&C) -> Result<T>,
) -> Result<[T; N]> {
    let mut samples = std::array::from_fn(|_| Vec::new());
    for _ in 0..rounds {
        for (contender, samples) in contenders.iter().zip(&mut samples) {
            samples.push(measure(contender)?);
        }
    }
    let order = |one: &T, other: &T| one.partial_cmp(other).unwrap_or(std::cmp::Ordering::Equal);
    Ok(samples.map(|mut samples: Vec<T>| *samples.select_nth_unstable_by(rounds / 2, order).1))
}
