//! Seeded mutation tests for parsers. `PIER_FUZZ_ROUNDS` and `PIER_FUZZ_SEED` give more inputs, and others.
//!
//! Each sample is tried as it is, and then mutants are. A test fails, and shows its input, if the parser panics, does
//! not return, or takes a gibibyte.

mod mutate;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::Value;

const ROUNDS: u64 = 300;
/// For one input, in a debug build on a busy machine.
const PATIENCE: Duration = Duration::from_secs(60);
const MEMORY_KIB: u64 = 1 << 20;

pub fn fuzz_bytes(samples: &[impl AsRef<[u8]>], mut parse: impl FnMut(&[u8])) {
    let samples: Vec<_> = samples.iter().map(|sample| sample.as_ref().to_vec()).collect();
    run(&samples, mutate::bytes, |input| input.escape_ascii().to_string(), |input| parse(input));
}

pub fn fuzz_text(samples: &[impl AsRef<str>], mut parse: impl FnMut(&str)) {
    let samples: Vec<_> = samples.iter().map(|sample| sample.as_ref().as_bytes()).collect();
    fuzz_bytes(&samples, |input| parse(&String::from_utf8_lossy(input)));
}

/// The mutants stay JSON, so they get past a parser's first stage.
pub fn fuzz_json(samples: &[Value], parse: impl FnMut(&Value)) {
    run(samples, mutate::json, Value::to_string, parse);
}

fn run<T: Clone>(samples: &[T], mutate: fn(&mut Rng, &mut T, &T), show: fn(&T) -> String, mut parse: impl FnMut(&T)) {
    let seed = setting("PIER_FUZZ_SEED", 1);
    let mut random = Rng::with_seed(seed);
    let mutants = (0..setting("PIER_FUZZ_ROUNDS", ROUNDS)).map(|_| {
        let mut mutant = samples[random.usize(..samples.len())].clone();
        for _ in 0..1 << random.u8(..3) {
            let donor = &samples[random.usize(..samples.len())];
            mutate(&mut random, &mut mutant, donor);
        }
        mutant
    });
    let (announce, announced) = mpsc::channel();
    std::thread::spawn(move || watch(&announced));

    let mut slowest = (Duration::ZERO, String::new());
    for (round, input) in samples.iter().cloned().chain(mutants).enumerate() {
        let described = format!("seed {seed}, round {round}: {}", shorten(show(&input)));
        announce.send(described.clone()).ok();
        let began = Instant::now();
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| parse(&input))) {
            eprintln!("The input was {described}");
            resume_unwind(panic);
        }
        slowest = slowest.max((began.elapsed(), described));
    }
    println!("The slowest input took {:.0?}, at {}", slowest.0, slowest.1);
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

fn shorten(text: String) -> String {
    const END: usize = 400;
    if text.len() <= 2 * END {
        return text;
    }
    let (head, tail) = (text.floor_char_boundary(END), text.floor_char_boundary(text.len() - END));
    format!("{} … {} bytes … {}", &text[..head], tail - head, &text[tail..])
}

/// Ends the process, since a thread cannot be stopped.
fn watch(announced: &Receiver<String>) {
    let (mut input, mut began, mut measured) = (String::new(), Instant::now(), Instant::now());
    let tick = Duration::from_millis(50);
    let complaint = loop {
        match announced.recv_timeout(tick) {
            Ok(next) => (input, began) = (next, Instant::now()),
            Err(RecvTimeoutError::Timeout) if began.elapsed() > PATIENCE => break "does not return",
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        if measured.elapsed() >= tick {
            measured = Instant::now();
            if peak_memory_kib().is_some_and(|peak| peak > MEMORY_KIB) {
                break "has taken too much memory";
            }
        }
    };
    eprintln!("The parser {complaint}, at {input}");
    std::process::abort();
}

/// `None` where there is no `/proc`.
fn peak_memory_kib() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()
}
