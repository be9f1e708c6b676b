use std::process::Command;
use std::sync::Arc;

use pier_config::Env;
use rustix::process::{getgid, getuid};

use super::{Access, Isolation, Mount, Sandbox};
use crate::error::Result;
use crate::{RunnerError, programs};

/// Runs each process in a container of its own. The daemon must see the host's files.
pub struct Docker {
    pub env: Arc<Env>,
    pub image: String,
    pub memory_mib: Option<u32>,
}

impl Isolation for Docker {
    fn command(&self, sandbox: &Sandbox) -> Result<Command> {
        let missing = || RunnerError::Unavailable("docker is not on PATH, and PIER_RUNNER asks for it".into());
        let mut command = Command::new(programs::on_path(&self.env, "docker").ok_or_else(missing)?);
        let is_for_client = |name: &str| name.starts_with("DOCKER_") || ["HOME", "PATH"].contains(&name);
        command.env_clear().envs(self.env.iter().filter(|(name, _)| is_for_client(name)));

        command.args(["run", "--rm", "--interactive", "--init=false", "--log-driver=none", "--read-only"]);
        command.args(["--cap-drop=ALL", "--security-opt=no-new-privileges"]);
        command.args(["--cpus=2", "--pids-limit=1024"]).args(self.memory_mib.map(|mib| format!("--memory={mib}m")));
        command.arg(if sandbox.shares_network { "--network=host" } else { "--network=none" });
        // The job's files belong to Pier's user.
        command.arg(format!("--user={}:{}", getuid().as_raw(), getgid().as_raw()));
        command.arg(format!("--workdir={}", sandbox.folder));
        command.args(sandbox.mounts.iter().map(mount_option));
        command.args(sandbox.env.iter().map(|(name, value)| format!("--env={name}={value}")));
        for (name, value) in &sandbox.secret_env {
            command.arg(format!("--env={name}")).env(name, value);
        }
        command.arg("--entrypoint=").arg(&self.image).args(&sandbox.words);
        Ok(command)
    }
}

/// Its value is a line of CSV.
fn mount_option(mount: &Mount) -> String {
    let source = mount.source.to_string_lossy().replace('"', "\"\"");
    let access = if mount.access == Access::Write { "" } else { ",readonly" };
    format!("--mount=type=bind,\"source={source}\",target={}{access}", mount.target)
}
