//! What `pier run` prints.

mod json;
mod text;

use std::io::{self, Write};
use std::sync::Arc;

use parking_lot::Mutex;
use pier_core::{Event, Listener, RunReport, ThreadInfo};

use super::arguments::OutputMode;

pub struct Output(Arc<Mutex<Printer>>);

struct Printer {
    format: Box<dyn Format>,
    stdout: Stdout,
}

trait Format: Send {
    /// The thread is about to be opened.
    fn thread(&mut self, thread: &ThreadInfo);
    /// A run is stored, and about to be executed.
    fn begin(&mut self, model: &str, stdout: &mut Stdout);
    fn event(&mut self, event: &Event, stdout: &mut Stdout);
    /// There is no report if the run is left unfinished.
    fn end(&mut self, report: Option<&RunReport>, stdout: &mut Stdout);
}

/// Standard output that remembers its first error. A run does not stop because nobody is reading.
#[derive(Default)]
struct Stdout {
    error: Option<io::Error>,
}

impl Stdout {
    fn write(&mut self, bytes: &[u8]) {
        if self.error.is_none() {
            let mut stdout = io::stdout().lock();
            self.error = stdout.write_all(bytes).and_then(|()| stdout.flush()).err();
        }
    }
}

impl Output {
    pub fn new(mode: OutputMode) -> Self {
        let format: Box<dyn Format> = match mode {
            OutputMode::Text => Box::new(text::Text::new()),
            OutputMode::Json => Box::new(json::Json::default()),
        };
        Self(Arc::new(Mutex::new(Printer { format, stdout: Stdout::default() })))
    }

    pub fn listener(&self, thread: &ThreadInfo) -> Listener {
        self.0.lock().format.thread(thread);
        let printer = self.0.clone();
        Arc::new(move |event| {
            let Printer { format, stdout } = &mut *printer.lock();
            format.event(event, stdout);
        })
    }

    pub fn begin(&self, model: &str) {
        let Printer { format, stdout } = &mut *self.0.lock();
        format.begin(model, stdout);
    }

    /// A reader that has closed its pipe has seen all that it wanted.
    pub fn end(&self, report: Option<&RunReport>) -> io::Result<()> {
        let Printer { format, stdout } = &mut *self.0.lock();
        format.end(report, stdout);
        stdout.error.take().filter(|error| error.kind() != io::ErrorKind::BrokenPipe).map_or(Ok(()), Err)
    }
}

/// In Pi's form, which scripts look for.
fn say_problem(problem: &pier_core::Problem) {
    let line = format!("Extension error ({}): {}\n", problem.plugin, problem.error);
    let _ = io::stderr().write_all(crate::failure::printable(&line).as_bytes());
}
