//! The servers that extensions ask for with `registerMcpServer`.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use pier_core::{Host, Problem, ToolInvocation, ToolOutput, ToolSpec};
use serde::Deserialize;
use serde_json::Value;

use crate::Site;
use crate::names::Naming;
use crate::problems::Audience;
use crate::server::Server;
use crate::toolbox::Toolbox;

/// For all the threads of one set of extensions.
const MOST_SERVERS: usize = 100;

/// The JSON is Pi's.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Registration {
    name: String,
    config: Value,
    extension_path: String,
}

/// A factory runs once for each thread. Threads that register the same server share it, for as long as one has it.
pub struct Pool {
    site: Arc<Site>,
    /// By name and entry.
    servers: Mutex<HashMap<(String, String), Weak<Shared>>>,
}

struct Shared {
    server: Option<Arc<Server>>,
    problems: Arc<Mutex<Vec<String>>>,
}

impl Pool {
    pub fn new(site: Site) -> Self {
        Self { site: Arc::new(site), servers: Mutex::default() }
    }

    /// `taken` are the names of the thread's other tools. A configured server has the first claim to its name.
    pub fn register(&self, registrations: Vec<Registration>, taken: &[String]) -> Result<Registered, String> {
        let naming = Naming::Registered;
        let taken: Vec<_> = taken.iter().map(|name| naming.legal(name)).collect();
        let (mut members, mut names) = (Vec::new(), HashSet::new());
        for Registration { name, config, extension_path } in registrations {
            let prefix = naming.legal(&format!("mcp__{name}__"));
            if !taken.iter().any(|tool| tool.starts_with(&prefix)) && names.insert(name.clone()) {
                members.push(Member {
                    shared: self.share(name, &config)?,
                    extension: extension_path,
                    told: Mutex::new(0),
                });
            }
        }
        let servers = members.iter().filter_map(|member| member.shared.server.clone()).collect();
        Ok(Registered { toolbox: Toolbox::new(servers, naming), members })
    }

    fn share(&self, name: String, entry: &Value) -> Result<Arc<Shared>, String> {
        let (key, mut servers) = ((name, entry.to_string()), self.servers.lock());
        if let Some(shared) = servers.get(&key).and_then(Weak::upgrade) {
            return Ok(shared);
        }
        servers.retain(|_, shared| shared.strong_count() > 0);
        if servers.len() >= MOST_SERVERS {
            return Err(format!("Extensions may have {MOST_SERVERS} MCP servers at once"));
        }
        let problems = Arc::<Mutex<Vec<String>>>::default();
        let sink = problems.clone();
        let audience =
            Audience { problem: Arc::new(move |problem| sink.lock().push(problem)), solved: Arc::new(|_| {}) };
        let shared = Arc::new(Shared { server: Server::new(&key.0, entry, &self.site, &audience), problems });
        servers.insert(key, Arc::downgrade(&shared));
        Ok(shared)
    }
}

/// One thread's servers.
pub struct Registered {
    toolbox: Toolbox,
    members: Vec<Member>,
}

struct Member {
    shared: Arc<Shared>,
    extension: String,
    /// How many of the server's problems this thread has heard.
    told: Mutex<usize>,
}

impl Registered {
    /// Waits until each server has connected or failed once, and reports what is new to the thread.
    pub async fn connect(&self, host: &dyn Host) {
        self.toolbox.revive();
        self.toolbox.start().await;
        for Member { shared, extension, told } in &self.members {
            let problems = shared.problems.lock().clone();
            let known = std::mem::replace(&mut *told.lock(), problems.len());
            for error in problems.into_iter().skip(known) {
                host.report(Problem { plugin: extension.clone(), event: "register_mcp_server".into(), error });
            }
        }
    }

    /// Those that `admits` passes, which is given the extension's file and the tool's name.
    pub fn tools(&self, admits: impl Fn(&str, &str) -> bool) -> Vec<Arc<ToolSpec>> {
        let offer = self.toolbox.offer();
        let is_admitted = |name: &str| {
            let server = offer.routes.get(name).map(|(server, _)| Arc::as_ptr(server));
            let member = self.members.iter().find(|member| member.shared.server.as_ref().map(Arc::as_ptr) == server);
            member.is_some_and(|member| admits(&member.extension, name))
        };
        offer.specs.iter().filter(|spec| is_admitted(&spec.tool.name)).cloned().collect()
    }

    pub fn has_tool(&self, name: &str) -> bool {
        self.toolbox.offer().routes.contains_key(name)
    }

    pub async fn run(&self, call: ToolInvocation, host: &dyn Host) -> ToolOutput {
        self.toolbox.run(call, host).await
    }
}
