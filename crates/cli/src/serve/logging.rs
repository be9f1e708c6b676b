use pier_config::Env;
use tracing::level_filters::LevelFilter;
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::failure::Failure;

/// Further lines are dropped, so that a reader who stalls does not stall the service.
const MOST_UNWRITTEN_LINES: usize = 4_096;

/// Logs JSON lines to standard error. Dropping the guard writes the last of them.
pub fn start(env: &Env) -> Result<WorkerGuard, Failure> {
    let level = env.parse("PI_LOG_LEVEL")?.unwrap_or(LevelFilter::INFO);
    let (writer, guard) =
        NonBlockingBuilder::default().buffered_lines_limit(MOST_UNWRITTEN_LINES).finish(std::io::stderr());
    let lines = tracing_subscriber::fmt::layer().json().flatten_event(true).with_target(false).with_writer(writer);
    // Libraries may log what they send and receive, so only Pier's own crates are heard.
    let own = Targets::new().with_target("pier", level);
    Ok(tracing_subscriber::registry().with(own).with(lines).try_init().map(|()| guard)?)
}
