use std::fmt::Display;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Ok,
    /// Pier works as it is set up, but something is unsafe, unavailable or could not be checked.
    Warning,
    Failure,
}

/// The outcome of one check. Its texts may hold secrets.
pub struct Finding {
    pub verdict: Verdict,
    found: String,
    fix: Option<String>,
}

impl Finding {
    pub fn ok(found: impl Display) -> Self {
        Self { verdict: Verdict::Ok, found: found.to_string(), fix: None }
    }

    pub fn warning(found: impl Display, fix: impl Display) -> Self {
        Self { verdict: Verdict::Warning, found: found.to_string(), fix: Some(fix.to_string()) }
    }

    pub fn failure(found: impl Display, fix: impl Display) -> Self {
        Self { verdict: Verdict::Failure, ..Self::warning(found, fix) }
    }

    pub fn lines(&self, subject: &str) -> String {
        let verdict = match self.verdict {
            Verdict::Ok => "ok",
            Verdict::Warning => "warn",
            Verdict::Failure => "FAIL",
        };
        let fix = self.fix.as_ref().map(|fix| format!("{:19}Fix: {fix}\n", "")).unwrap_or_default();
        format!("{verdict:6}{subject:13}{}\n{fix}", self.found.trim_end().replace('\n', &format!("\n{:19}", "")))
    }
}
