//! `pier serve`

mod listener;
mod logging;
mod signals;
mod teams;

use std::io::Write;
use std::time::Duration;

use pier_config::{ConfigError, Env};
use pier_service::{Config, Service};
use pier_store::Store;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio_util::sync::CancellationToken;

use crate::failure::Failure;
use crate::{Context, channels};

/// How long the last responses may take to leave, and then the store to sign off.
const LAST_WORDS: Duration = Duration::from_secs(2);
/// A little more than plugins' `onClose` callbacks have.
const CLOSING: Duration = Duration::from_secs(13);

#[derive(clap::Args)]
pub struct Arguments {
    /// The address to listen on; port 0 picks a free one
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:8080")]
    listen: String,

    /// What this process does
    #[arg(long, value_enum, default_value_t = Role::All)]
    role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Role {
    /// Serve the API and execute runs
    All,
    /// Serve the API, and leave runs to workers
    Api,
    /// Execute runs, and serve only health and metrics
    Worker,
}

pub fn main(context: &Context, arguments: Arguments) -> Result<(), Failure> {
    let _unwritten_lines = logging::start(&context.env)?;
    allow_many_connections();
    // The store and the guests do half of a run's work. Threads beyond the other half would only wake each other.
    let threads = std::thread::available_parallelism()?.get().div_ceil(2);
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build()?;
    // As a task, so that runs reuse the memory that the start frees, which stays with its thread.
    let done = runtime.block_on(runtime.spawn(serve(context.clone(), arguments)));
    // A tool that was abandoned in a blocking call must not hold up the exit.
    runtime.shutdown_background();
    done.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

async fn serve(context: Context, Arguments { listen, role }: Arguments) -> Result<(), Failure> {
    let Context { env, paths, secrets, guest_command } = context;
    let grace = seconds(&env, "PIER_SHUTDOWN_SECONDS", 5.0)?;
    let listener =
        listener::bind(&listen).await.map_err(|error| Failure::new(format!("cannot listen on {listen}: {error}")))?;
    let store = match env.get("PIER_DATABASE_URL") {
        Some(url) => Store::connect(url, seconds(&env, "PIER_LEASE_SECONDS", 20.0)?).await?,
        None => Store::open(&paths.data)?,
    };
    let config = Config { env, paths, secrets, store: store.clone(), guest_command, channel_tools: channels::tools() };
    let service = Service::open(config).await?;

    let teams = teams::register(&service);
    let channels = channels::open(&service).await?;

    let stop = signals::listen()?;
    let address = format!("http://{}", listener.local_addr()?);
    let mut greeting = format!("Listening on {address}\n");
    if role != Role::Worker
        && let Some(token) = service.accounts.offer_setup().await?
    {
        let origin =
            service.config.env.get("PIER_PUBLIC_URL").map_or(&*address, |url| url.trim().trim_end_matches('/'));
        greeting += &format!("To make the first account, open {origin}/admin and give this one-time token: {token}\n");
    }
    // Nobody need be reading.
    std::io::stdout().write_all(greeting.as_bytes()).ok();

    let app = if role == Role::Worker {
        pier_server::health_app(service.clone())
    } else {
        // In this order, the API answers for addresses that neither has.
        pier_panel::app().merge(teams.into_app(channels::ALL))
    };
    let last_request = CancellationToken::new();
    let server = tokio::spawn(listener::serve(listener, app, last_request.clone()));
    match role {
        Role::Api => stop.await,
        _ => {
            channels.iter().for_each(|channel| channel.start());
            let stop = async {
                stop.await;
                channels.iter().for_each(|channel| channel.stop_receiving());
            };
            service.work(stop, grace).await;
            for channel in &channels {
                channel.close().await;
            }
        }
    }

    last_request.cancel();
    _ = tokio::join!(tokio::time::timeout(CLOSING, service.close()), tokio::time::timeout(LAST_WORDS, server));
    tokio::time::timeout(LAST_WORDS, store.close()).await.ok();
    Ok(())
}

fn seconds(env: &Env, name: &str, default: f64) -> Result<Duration, ConfigError> {
    Duration::try_from_secs_f64(env.parse(name)?.unwrap_or(default))
        .map_err(|_| ConfigError::variable(name, "must be a number of seconds"))
}

/// A waiting run has two sockets, and the usual soft limit is 1,024 files.
fn allow_many_connections() {
    const WANTED: u64 = 65_536;
    let limit = getrlimit(Resource::Nofile);
    let current = limit.current.map(|current| current.max(limit.maximum.unwrap_or(WANTED).min(WANTED)));
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current, ..limit }) {
        tracing::warn!(%error, "Cannot raise the limit on open files");
    }
}
