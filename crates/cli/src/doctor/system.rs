//! What the machine gives Pier. Each thing is tried, and not inferred from a version.

use std::error::Error;
use std::process::{Command, Stdio};

use pier_guest::OLDEST_NODE;
use pier_sandbox::{Jail, ShellMode};

use super::{Finding, Verdict};
use crate::Context;

pub const GET_CONFINEMENT: &str =
    "use Linux 6.12 or later, with landlock in /sys/kernel/security/lsm; a container must allow Landlock's calls";

pub struct Abilities {
    pub confines: bool,
    pub has_node: bool,
}

/// With the findings on confinement and on Node. A lack is a warning here, and a failure for a plugin that it stops.
pub fn examine(context: &Context) -> (Abilities, Vec<Finding>, Finding) {
    let (plugins, node) = (confinement(), node(context));
    let abilities = Abilities { confines: plugins.verdict == Verdict::Ok, has_node: node.verdict == Verdict::Ok };
    (abilities, vec![plugins, shell(context)], node)
}

pub fn get_node() -> String {
    format!("install Node {OLDEST_NODE} or later, and put it on Pier's PATH")
}

fn confinement() -> Finding {
    let confine = |command: &mut Command| {
        let folder = tempfile::tempdir()?;
        Jail::new(folder.path().to_owned()).confine(command)?;
        Ok(())
    };
    match try_shell(confine) {
        Ok(()) => Finding::ok("Landlock and seccomp can confine plugins"),
        Err(error) => Finding::warning(format!("only trusted plugins can run: {error}"), GET_CONFINEMENT),
    }
}

fn shell(Context { env, paths, .. }: &Context) -> Finding {
    const UNCOVERED: &str = "bash can open Pier's data folder, env file and auth.json";
    if matches!(env.parse("PIER_SHELL"), Ok(Some(ShellMode::Open))) {
        return Finding::warning(UNCOVERED, "unset PIER_SHELL, unless the agent needs sudo");
    }
    match try_shell(|command| Ok(pier_sandbox::cover(command, &paths.private(), &paths.workdir)?)) {
        Ok(()) => Finding::ok("bash runs with Pier's private files covered"),
        Err(error) => Finding::warning(
            format!("{UNCOVERED}: there is no mount namespace for it: {error}"),
            "allow unprivileged user namespaces (on Ubuntu, give pier an AppArmor profile with `userns,`)",
        ),
    }
}

/// Runs a shell that does nothing.
fn try_shell(prepare: impl FnOnce(&mut Command) -> Result<(), Box<dyn Error>>) -> Result<(), Box<dyn Error>> {
    let mut command = Command::new("/bin/sh");
    prepare(command.args(["-c", ":"]).env_clear().stdin(Stdio::null()))?;
    let status = command.output()?.status;
    if status.success() { Ok(()) } else { Err(format!("a shell failed there ({status})").into()) }
}

fn node(Context { env, secrets, .. }: &Context) -> Finding {
    let mut command = Command::new("node");
    let output = command.arg("--version").env_clear().envs(secrets.scrub(env)).stdin(Stdio::null()).output();
    let version = output.map(|output| String::from_utf8_lossy(&output.stdout).trim().to_owned()).unwrap_or_default();
    let major = version.strip_prefix('v').and_then(|rest| rest.split('.').next()?.parse::<u32>().ok());
    let lack = match major {
        Some(major) if major >= OLDEST_NODE => return Finding::ok(format!("Node {version}")),
        Some(_) => format!("Node {version} is too old"),
        None => "there is no working node on PATH".into(),
    };
    Finding::warning(format!("{lack}, so only plugins that fit the embedded engine can run"), get_node())
}
