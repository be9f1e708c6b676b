//! Measures the Node package and the Rust crate beside the Pi SDK.

use std::time::Instant;

use serde_json::Value;

use super::instant_model;
use super::peers::{Load, TIMED_ROUNDS, cpu_at_once, cpu_in_long_threads, memory_while_waiting};
use super::server::Program;
use crate::scenario::{PROMPT, SERVED};
use crate::{Result, WARM_UPS, home, medians};

pub const LIBRARY_LOADS: [Load; 4] = [
    Load { name: "embed-32-at-once", unit: "ms", rounds: TIMED_ROUNDS, measure: cpu_at_once },
    Load { name: "embed-first-answer", unit: "ms", rounds: 1, measure: time_to_first_answer },
    Load { name: "embed-1k-messages", unit: "ms", rounds: TIMED_ROUNDS, measure: cpu_in_long_threads },
    Load { name: "embed-1k-waiting", unit: "MB", rounds: 1, measure: memory_while_waiting },
];

pub fn compare_libraries(&Load { name, unit, rounds, measure }: &Load) -> Result<()> {
    let programs = [Program::Sdk, Program::NodePackage, Program::RustCrate];
    let [sdk, node, rust] = medians(&programs, rounds, |it| measure(*it))?;
    let (of_node, of_rust) = (sdk / node, sdk / rust);
    println!("| `{name}` | {sdk:.1} {unit} | {node:.1} {unit} | {rust:.1} {unit} | {of_node:.1}× | {of_rust:.1}× |");
    Ok(())
}

/// A Node program times itself from before its imports. The Rust program is timed from its spawn to its exit.
fn time_to_first_answer(program: Program) -> Result<f64> {
    const ROUNDS: usize = 11;
    let model = instant_model();
    let home = home::new_home(&model)?;
    let once = |program: &Program| -> Result<f64> {
        let mut command = program.command(home.path())?;
        command
            .env("ONLY_PROMPT", PROMPT)
            .env("NODE_OPTIONS", format!("--import={:?}", home::repository("bench/peers/serve.ts")));
        let (began, output) = (Instant::now(), command.output()?);
        let whole = began.elapsed().as_secs_f64() * 1e3;
        let printed: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
        if printed["text"] != SERVED.answer() {
            return Err(format!("{program:?} gave no right answer: {}", String::from_utf8_lossy(&output.stderr)).into());
        }
        Ok(printed["ms"].as_f64().unwrap_or(whole))
    };
    medians(&[program], WARM_UPS, once)?;
    medians(&[program], ROUNDS, once).map(|[median]| median)
}
