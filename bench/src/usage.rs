//! What a process and all its descendants use, as Linux reports it.
//! Pages that they share count once for each, so this overstates the memory of a program of several processes.

use std::fs::{read_dir, read_to_string};
use std::time::Duration;

/// The unit of `/proc/PID/stat`.
const TICK_NANOSECONDS: u64 = 10_000_000;

/// The sum of the peak resident sizes, in bytes.
pub fn peak_memory(root: u32) -> u64 {
    sum(root, |status| field(status, "VmHWM:")) * 1024
}

/// The sum of the present resident sizes, in bytes.
pub fn memory(root: u32) -> u64 {
    sum(root, |status| field(status, "VmRSS:")) * 1024
}

/// The present resident size of this process alone, in bytes.
pub fn own_memory(pid: u32) -> Option<u64> {
    Some(field(&read_to_string(format!("/proc/{pid}/status")).ok()?, "VmRSS:")? * 1024)
}

/// User and system time so far, with that of the children that have been reaped.
pub fn cpu(root: u32) -> Duration {
    cpu_without(root, None)
}

/// The same for all that this process has started, without its own.
pub fn descendants_cpu() -> Duration {
    let own = std::process::id();
    cpu_without(own, Some(own.into()))
}

fn cpu_without(root: u32, left_out: Option<u64>) -> Duration {
    Duration::from_nanos(sum(root, |status| {
        let pid = field(status, "Pid:")?;
        let stat = read_to_string(format!("/proc/{pid}/stat")).ok()?;
        let mut ticks = stat.rsplit_once(')')?.1.split_whitespace().skip(11).map(|ticks| ticks.parse::<u64>().ok());
        let mut user_and_system = || Some((ticks.next()?? + ticks.next()??) * TICK_NANOSECONDS);
        let (own, reaped) = (user_and_system()?, user_and_system()?);
        // Whole ticks miss a guest that has used a few milliseconds, and the exact count misses threads that have ended.
        Some(reaped + if left_out == Some(pid) { 0 } else { own.max(nanoseconds_of_threads(pid)) })
    }))
}

fn nanoseconds_of_threads(pid: u64) -> u64 {
    let threads = read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    threads.filter_map(|thread| field(&read_to_string(thread.path().join("schedstat")).ok()?, "")).sum()
}

/// Adds up `measure` of each process's `status` file.
fn sum(root: u32, measure: impl Fn(&str) -> Option<u64>) -> u64 {
    let statuses = read_dir("/proc").into_iter().flatten().flatten();
    let statuses: Vec<_> = statuses.filter_map(|process| read_to_string(process.path().join("status")).ok()).collect();
    let mut tree = vec![u64::from(root)];
    let mut total = 0;
    while let Some(pid) = tree.pop() {
        for status in &statuses {
            if field(status, "Pid:") == Some(pid) {
                total += measure(status).unwrap_or(0);
            } else if field(status, "PPid:") == Some(pid) {
                tree.extend(field(status, "Pid:"));
            }
        }
    }
    total
}

fn field(status: &str, name: &str) -> Option<u64> {
    status.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
}
