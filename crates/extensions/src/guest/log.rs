//! What a guest prints, on its way to the host's standard error.

use std::io::Write;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pier_config::Secrets;

/// In bytes for each `PERIOD`.
const ALLOWANCE: usize = 4 << 20;
const PERIOD: Duration = Duration::from_secs(60);
/// Makes many short lines count for the work that they cause.
const COST_OF_A_LINE: usize = 100;

pub struct Log {
    secrets: Secrets,
    is_confined: bool,
    /// When the period began, and what it has cost.
    spent: Mutex<(Instant, usize)>,
}

impl Log {
    pub fn new(secrets: Secrets, is_confined: bool) -> Self {
        Self { secrets, is_confined, spent: Mutex::new((Instant::now(), 0)) }
    }

    pub fn print(&self, text: &str) {
        if !self.admits(text.len()) {
            return;
        }
        // A terminal obeys control characters, and with some of them types or fills the clipboard.
        let is_command = |character: char| self.is_confined && character.is_control() && !"\n\t".contains(character);
        say(&self.secrets.redact(&text.replace(is_command, "")));
    }

    /// Whether a message of this many bytes may be shown.
    pub fn admits(&self, length: usize) -> bool {
        let (began, spent) = &mut *self.spent.lock();
        if began.elapsed() > PERIOD {
            (*began, *spent) = (Instant::now(), 0);
        }
        if *spent > ALLOWANCE {
            return false;
        }
        *spent += length + COST_OF_A_LINE;
        if *spent > ALLOWANCE {
            say(&format!(
                "pier: extensions have printed {} MiB, so the rest of this minute's is dropped",
                ALLOWANCE >> 20
            ));
        }
        *spent <= ALLOWANCE
    }
}

/// Standard error may be a pipe whose reader has stalled.
pub fn say(line: &str) {
    pier_core::blocking(|| writeln!(std::io::stderr(), "{line}").ok());
}
