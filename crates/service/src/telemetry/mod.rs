//! What a deployment tells its operator, and how long it keeps things.

mod logs;
mod metrics;
mod retention;

pub(crate) use logs::Incident;
pub use logs::{LogEntry, LogQuery, Logs, Severity};
pub(crate) use metrics::Metrics;
