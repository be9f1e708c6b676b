//! Pi's JSON mode: a header, then one event on each line.

use pier_core::{Event, RunReport, ThreadInfo};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Format, Stdout, say_problem};

#[derive(Default)]
pub struct Json {
    header: Option<Value>,
    /// Whether a run has begun here since the last one ended.
    begun: bool,
}

impl Format for Json {
    fn thread(&mut self, ThreadInfo { name, cwd, .. }: &ThreadInfo) {
        let (timestamp, cwd) = (format!("{:.3}", jiff::Timestamp::now()), cwd.display().to_string());
        self.header = Some(json!({ "type": "session", "version": 3, "id": name, "timestamp": timestamp, "cwd": cwd }));
    }

    fn begin(&mut self, _model: &str, stdout: &mut Stdout) {
        self.begun = true;
        if let Some(header) = self.header.take() {
            print(&header, stdout);
        }
    }

    fn event(&mut self, event: &Event, stdout: &mut Stdout) {
        match event {
            Event::ExtensionError(problem) => say_problem(problem),
            event => print(event, stdout),
        }
    }

    /// Pi's events tell neither a fault's code nor the outcome of a run that had already finished.
    fn end(&mut self, report: Option<&RunReport>, stdout: &mut Stdout) {
        let begun = std::mem::take(&mut self.begun);
        if let Some(report) = report.filter(|report| report.error.is_some() || !begun) {
            print(&json!({ "type": "run_report", "run": report }), stdout);
        }
    }
}

fn print(record: &impl Serialize, stdout: &mut Stdout) {
    match serde_json::to_vec(record) {
        Ok(mut line) => {
            line.push(b'\n');
            stdout.write(&line);
        }
        Err(error) => stdout.error = Some(error.into()),
    }
}
