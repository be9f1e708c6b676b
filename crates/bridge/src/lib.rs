//! The child process of `sdk/node`: `pier-agent` behind the guest protocol, with the Node program as the guest.
//!
//! The caller numbers its agents, runs and sandboxes. `docs/guest-protocol.md` lists the methods.

mod agents;
mod runs;
mod sandboxes;
mod tools;
mod wire;

use std::collections::HashMap;
use std::error::Error;
use std::ffi::OsString;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use pier_agent::{Agent, CancellationToken, Sandbox};
use pier_config::{Env, Paths, Secrets};
use pier_extensions::{Caller, ExtensionOptions, Request, Responder, Response};
use pier_owner::OwnerSetup;
use pier_sandbox::{JsEngine, Trust};
use tokio::sync::RwLock;

use wire::Failure;

/// The first argument that makes the `pier` binary the bridge. The second is the version of the package.
pub const ARGUMENT: &str = "__bridge";

/// How long runs may take to wind down once the caller has gone.
const LAST_RITES: Duration = Duration::from_secs(3);

#[derive(Default)]
struct Bridge {
    /// One that could not be built fails its runs.
    agents: Mutex<HashMap<u64, Result<Agent, Failure>>>,
    sandboxes: Mutex<HashMap<u64, Sandbox>>,
    runs: Mutex<HashMap<u64, CancellationToken>>,
    /// Fires when the caller has gone.
    closing: CancellationToken,
    /// Each run holds it for reading.
    busy: Arc<RwLock<()>>,
}

/// Serves the program whose socket is standard input, until that closes.
pub fn main(mut arguments: impl Iterator<Item = OsString>) -> Result<(), Box<dyn Error>> {
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    let socket = UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    socket.local_addr().map_err(|_| format!("only the pier-agent package starts {ARGUMENT}"))?;
    let (wanted, own) = (arguments.next().unwrap_or_default(), env!("CARGO_PKG_VERSION"));
    if wanted != own {
        return Err(format!("pier-agent {} cannot use pier {own}: install the same version", wanted.display()).into());
    }

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(serve(socket));
    // Dropping its tasks kills their guests and removes their folders.
    runtime.shutdown_timeout(LAST_RITES);
    served
}

async fn serve(socket: UnixStream) -> Result<(), Box<dyn Error>> {
    let bridge = Arc::new(Bridge::default());
    let served = Caller::serve(socket, guest_options()?, bridge.clone()).await;
    bridge.closing.cancel();
    drop(tokio::time::timeout(LAST_RITES, bridge.busy.write()).await);
    // They hold the connection, which holds them.
    bridge.agents.lock().clear();
    bridge.sandboxes.lock().clear();
    Ok(served.map_err(|breach| format!("the caller {breach}"))?)
}

/// For what the protocol offers any guest, whichever agent it works for.
fn guest_options() -> Result<ExtensionOptions, Box<dyn Error>> {
    let env = Env::load(None)?;
    let (paths, secrets) = (Paths::from_env(&env)?, Secrets::from_env(&env));
    let owner =
        OwnerSetup { env: Arc::new(env), paths, secrets, guest_command: (std::env::current_exe()?, Vec::new()) };
    Ok(owner.extension_options(Vec::new(), &owner.paths.workdir, Trust::default(), JsEngine::Auto)?)
}

impl Responder for Bridge {
    fn respond(self: Arc<Self>, request: Request<'_>) -> Result<Response, String> {
        match request.method {
            "agent" => agents::define(&self, &request),
            "run" => runs::start(self, &request),
            "abort" => Response::now(self.runs.lock().get(&request.parse::<u64>()?).map(CancellationToken::cancel)),
            "openSandbox" => sandboxes::open(&self, &request),
            "useSandbox" => sandboxes::operate(&self, &request),
            "forget" => {
                let id: u64 = request.parse()?;
                let (agent, sandbox) = (self.agents.lock().remove(&id), self.sandboxes.lock().remove(&id));
                Response::later(async move {
                    drop(agent);
                    tokio::task::spawn_blocking(|| drop(sandbox)).await.map_err(|error| error.to_string())
                })
            }
            other => Err(format!("Unknown method {other}")),
        }
    }

    fn refused(&self, method: &str, error: String) {
        eprintln!("pier: cannot take {method}: {error}");
    }
}
