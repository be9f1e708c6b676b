//! What one process holds over time, from `/proc`.

use std::{fmt, fs};

use pier_testkit::children;

/// Each with how far it may rise by chance.
const GAUGES: [(&str, u64); 4] = [("Memory, KiB", 16 << 10), ("File handles", 48), ("Threads", 24), ("Children", 4)];
const PERIODS: usize = 6;

pub struct Gauges {
    process: u32,
    readings: Vec<[u64; GAUGES.len()]>,
}

fn path(process: u32, name: &str) -> String {
    format!("/proc/{process}/{name}")
}

fn status(process: u32, field: &str) -> Option<String> {
    let status = fs::read_to_string(path(process, "status")).ok()?;
    status.split_once(field)?.1.split_whitespace().next().map(Into::into)
}

impl Gauges {
    pub fn of(process: u32) -> Self {
        Self { process, readings: Vec::new() }
    }

    pub fn read(&mut self) {
        let number = |field| status(self.process, field).unwrap().parse().unwrap();
        let handles = fs::read_dir(path(self.process, "fd")).unwrap().count();
        self.readings.push([
            number("RssAnon:"),
            handles as u64,
            number("Threads:"),
            children(self.process).len() as u64,
        ]);
    }

    /// The least and the most in each period. A leak raises the least, and a burst of work does not.
    fn ranges(&self, gauge: usize) -> Vec<(u64, u64)> {
        let range = |period: &[[u64; GAUGES.len()]]| {
            let values = period.iter().map(|reading| reading[gauge]);
            (values.clone().min().unwrap(), values.max().unwrap())
        };
        self.readings.chunks(self.readings.len().div_ceil(PERIODS)).map(range).collect()
    }

    /// The first period is the warm-up.
    pub fn check_flat(&self) {
        for (gauge, (name, slack)) in GAUGES.into_iter().enumerate() {
            let ranges = self.ranges(gauge);
            assert!(ranges.last().unwrap().0 <= ranges[1].0 + slack, "{name}: {ranges:?}");
        }
    }
}

impl fmt::Display for Gauges {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (gauge, (name, _)) in GAUGES.into_iter().enumerate() {
            let ranges: Vec<_> = self.ranges(gauge).iter().map(|(least, most)| format!("{least}-{most}")).collect();
            writeln!(out, "{name}: {}", ranges.join(", "))?;
        }
        Ok(())
    }
}
