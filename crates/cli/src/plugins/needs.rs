//! The least trust that a plugin seems to need, from the names in its source. It is advice, and enforces nothing.

use std::collections::BTreeMap;

use pier_extensions::{READ_ONLY_EVENTS, Registered};
use pier_guest::{File, Graph, Target};
use pier_sandbox::{Execution, Grant};
use serde::Serialize;

use super::unsupported::is_event;

const BEYOND_READ_ONLY: &str = "\
    appendEntry appendUsage compact executeTool getCommands getSessionName getSettings hasPendingMessages modelRegistry \
    registerCommand registerEntryRenderer registerMcpServer registerMessageRenderer registerShortcut \
    sendMessage sendUserMessage sessionManager setActiveTools setLabel setModel setSessionName setThinkingLevel \
    shutdown";
const PROVIDER_METHODS: &str = "\
    getApiKey getApiKeyAndHeaders getApiKeyForProvider registerProvider registerVirtualModel unregisterProvider";
const PROVIDER_EVENTS: &str =
    "after_provider_response before_provider_headers before_provider_request provider_stream_event";
const PROVIDER_EXPORTS: &str = "complete completeSimple createAgentSession stream streamSimple";
const PROCESS_EXPORTS: &str =
    "createBashTool createCodingTools createFindTool createGrepTool createLocalBashOperations";
const WRITING: &str = "\
    appendFile copyFile cp createEditTool createWriteStream createWriteTool mkdir rename rm rmdir symlink truncate \
    unlink writeFile";
const READING: &str =
    "createLsTool createReadOnlyTools createReadStream createReadTool glob open opendir readFile readdir";
const SOCKET_MODULES: &str = "dgram dns http http2 https net tls";
/// A confined plugin has its own.
const GIVEN_VARIABLES: &str = "HOME PATH TMPDIR USERPROFILE";

#[derive(Serialize)]
pub struct Needs {
    execution: Execution,
    grants: Vec<String>,
    /// For `pier run`, quoted for a shell.
    pub flags: Vec<String>,
    pub reasons: Vec<String>,
}

/// Each need with the first sign of it.
#[derive(Default)]
struct Signs {
    /// By the grant as it is typed.
    grants: BTreeMap<String, String>,
    sandboxed: Option<String>,
}

impl Needs {
    pub fn of(graph: &Graph, registered: &Registered) -> Self {
        let sandboxed = registered.is_service_plugin.then(|| "it is a service plugin".into());
        let mut signs = Signs { sandboxed, ..Signs::default() };
        for hook in &registered.hooks {
            signs.read_event(hook, "it");
        }
        for file in &graph.files {
            signs.read_imports(file);
            if !file.is_dependency {
                signs.read_own(file);
            }
        }
        signs.read_network(graph);

        let least = signs.grants.keys().flat_map(|grant| grant.parse()).map(|grant: Grant| grant.least_execution());
        let for_api = if signs.sandboxed.is_some() { Execution::Sandboxed } else { Execution::ReadOnly };
        let execution = least.fold(for_api, Ord::max);
        let quoted = |grant: &String| if grant.contains(['*', '[']) { format!("'{grant}'") } else { grant.clone() };
        let allowed = signs.grants.keys().map(|grant| format!("--allow {}", quoted(grant)));
        let reasons = signs.grants.iter().map(|(grant, sign)| format!("{grant}: {sign}"));
        Self {
            execution,
            flags: [format!("--execution {execution}")].into_iter().chain(allowed).collect(),
            reasons: signs.sandboxed.iter().map(|sign| format!("sandboxed: {sign}")).chain(reasons).collect(),
            grants: signs.grants.into_keys().collect(),
        }
    }
}

impl Signs {
    /// What is not a grant is left out, so nothing that a plugin wrote reaches the user's shell unchecked.
    fn need(&mut self, grant: &str, sign: String) {
        if let Ok(grant) = grant.parse::<Grant>() {
            self.grants.entry(grant.to_string()).or_insert(sign);
        }
    }

    fn read_event(&mut self, event: &str, subject: &str) {
        let sign = format!("{subject} handles {event}");
        if lists(PROVIDER_EVENTS, event) {
            self.need("providers", sign);
        } else if event == "tool_result" {
            self.sandboxed.get_or_insert(format!("{sign}, and may edit results"));
        } else if !READ_ONLY_EVENTS.contains(&event) {
            self.sandboxed.get_or_insert(sign);
        }
    }

    /// Dependencies often hold code for files that they never run, so for them only processes and sockets count.
    fn read_imports(&mut self, file: &File) {
        for (import, target) in
            file.imports().filter(|(_, target)| matches!(target, Target::Builtin | Target::Supplied))
        {
            let module = import.specifier.trim_start_matches("node:").split('/').next().unwrap_or_default();
            let sign = format!("{}:{} imports {}", file.path, import.line, import.specifier);
            if module == "child_process" {
                self.need("exec", sign);
            } else if lists(SOCKET_MODULES, module) {
                self.need("sockets", sign);
            } else if !file.is_dependency && (module == "fs" || *target == Target::Supplied) {
                for used in &import.members {
                    self.read_member(&used.name, format!("{}:{} uses {}", file.path, used.line, used.name));
                }
            }
        }
    }

    /// Which files it means cannot be told, so the working folder stands for them.
    fn read_member(&mut self, member: &str, sign: String) {
        let name =
            member.rsplit('.').next().unwrap_or_default().trim_end_matches("Sync").trim_end_matches("Definition");
        let kinds =
            [(WRITING, "write=."), (READING, "read=."), (PROCESS_EXPORTS, "exec"), (PROVIDER_EXPORTS, "providers")];
        if let Some((_, grant)) = kinds.into_iter().find(|(names, _)| lists(names, name)) {
            self.need(grant, sign);
        }
    }

    fn read_own(&mut self, File { path, facts, .. }: &File) {
        for event in facts.events.iter().filter(|event| is_event(event)) {
            self.read_event(event, path);
        }
        for name in &facts.properties {
            let sign = || format!("{path} uses {name}");
            let calls_model = lists(PROVIDER_EXPORTS, name) && facts.properties.contains("modelRegistry");
            if calls_model || lists(PROVIDER_METHODS, name) {
                self.need("providers", sign());
            } else if lists(BEYOND_READ_ONLY, name) {
                self.sandboxed.get_or_insert_with(sign);
            }
        }
        if facts.calls_exec {
            self.need("exec", format!("{path} uses pi.exec"));
        }
        for used in &facts.globals {
            let variable = used.name.strip_prefix("process.env.").and_then(|rest| rest.split('.').next());
            if let Some(name) = variable.filter(|name| !lists(GIVEN_VARIABLES, name)) {
                self.need(&format!("env={name}"), format!("{path}:{} reads it", used.line));
            }
        }
    }

    fn read_network(&mut self, graph: &Graph) {
        let own_files = || graph.files.iter().filter(|file| !file.is_dependency);
        let fetching = graph.files.iter().find_map(|file| {
            let used = file.facts.globals.iter().find(|used| used.name == "fetch")?;
            Some(format!("{}:{} uses fetch", file.path, used.line))
        });
        let Some(sign) = fetching else { return };
        for file in own_files() {
            if file.facts.sends {
                self.sandboxed.get_or_insert(format!("{} sends more than GET and HEAD", file.path));
            }
            let hosts = file.facts.urls.iter().filter_map(|url| url.split(['/', '?', '#']).nth(2));
            for host in hosts.filter(|host| !host.ends_with('.')) {
                self.need(
                    &format!("net={}", host.trim_end_matches(':')),
                    format!("{} names it, and {sign}", file.path),
                );
            }
        }
        let fetches_itself = own_files().any(|file| file.facts.globals.iter().any(|used| used.name == "fetch"));
        if fetches_itself && !self.grants.keys().any(|grant| grant.starts_with("net=")) {
            self.need("net=*", format!("{sign}, with no host in sight"));
        }
    }
}

fn lists(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}
