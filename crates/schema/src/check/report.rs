use std::fmt;
use std::ops::ControlFlow;

/// The faults that one error lists.
pub(super) const MOST_FAULTS: usize = 100;

/// One reason why a value is invalid.
#[derive(Clone)]
pub(crate) struct Fault {
    /// From the checked value to the one at fault, with a dot before each step.
    pub path: String,
    pub message: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", self.path.strip_prefix('.').unwrap_or("root"), self.message)
    }
}

/// Where a fault lies, seen from the value being checked.
#[derive(Clone, Copy)]
pub(super) enum At<'a> {
    Here,
    Field(&'a str),
    Item(usize),
}

impl fmt::Display for At<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Here => Ok(()),
            Self::Field(name) => write!(out, ".{name}"),
            Self::Item(index) => write!(out, ".{index}"),
        }
    }
}

/// Breaks when the walk has nothing more to learn.
pub(super) type Flow = ControlFlow<()>;
pub(super) const GO_ON: Flow = Flow::Continue(());

/// Collects faults, or, for a plain verdict, stops at the first without describing it.
pub(super) struct Report {
    pub explains: bool,
    pub faults: Vec<Fault>,
}

impl Report {
    pub fn fail(&mut self, at: At, message: impl fmt::Display) -> Flow {
        self.add(|| Fault { path: at.to_string(), message: message.to_string() })
    }

    pub fn require(&mut self, holds: bool, at: At, message: impl fmt::Display) -> Flow {
        if holds { GO_ON } else { self.fail(at, message) }
    }

    /// Adds the faults of the value that lies `at`.
    pub fn include(&mut self, at: At, faults: &[Fault]) -> Flow {
        faults.iter().try_for_each(|fault| {
            self.add(|| Fault { path: format!("{at}{}", fault.path), message: fault.message.clone() })
        })
    }

    fn add(&mut self, fault: impl FnOnce() -> Fault) -> Flow {
        if !self.explains || self.faults.len() == MOST_FAULTS {
            return Flow::Break(());
        }
        self.faults.push(fault());
        GO_ON
    }
}
