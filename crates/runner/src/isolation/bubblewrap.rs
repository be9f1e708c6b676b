use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use pier_config::Env;

use super::{Access, Isolation, Sandbox};
use crate::error::Result;
use crate::{RunnerError, programs};

const SYSTEM: [&str; 6] = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"];
/// The rest of /etc is where services keep their secrets.
const PUBLIC_SETTINGS: [&str; 14] = [
    "alternatives",
    "ca-certificates",
    "fonts",
    "ld.so.cache",
    "localtime",
    "mime.types",
    "os-release",
    "pki/ca-trust",
    "pki/tls/certs",
    "protocols",
    "services",
    "ssl/cert.pem",
    "ssl/certs",
    "ssl/openssl.cnf",
];
const NAME_SETTINGS: [&str; 3] = ["hosts", "nsswitch.conf", "resolv.conf"];

/// Runs phases on the host's own programs.
pub struct Bubblewrap {
    pub env: Arc<Env>,
    /// Folders of tools beside the system's. The `bin` of each joins `PATH`.
    pub shown: Vec<PathBuf>,
    /// Covered wherever they lie within a folder that phases see.
    pub hidden: Vec<PathBuf>,
}

impl Isolation for Bubblewrap {
    fn command(&self, sandbox: &Sandbox) -> Result<Command> {
        let missing = || RunnerError::Unavailable("bwrap is not on PATH: install bubblewrap, which needs Linux".into());
        let mut command = Command::new(programs::on_path(&self.env, "bwrap").ok_or_else(missing)?);
        command.args(["--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000", "--cap-drop", "ALL"]);
        command.args(["--as-pid-1", "--new-session", "--hostname", "localhost", "--proc", "/proc", "--dev", "/dev"]);
        for folder in SYSTEM.map(Path::new) {
            if let Ok(target) = folder.read_link() {
                command.arg("--symlink").arg(target).arg(folder);
            } else if folder.exists() {
                self.show(&mut command, folder)?;
            }
        }
        for mount in &sandbox.mounts {
            let bind = if mount.access == Access::Write { "--bind" } else { "--ro-bind" };
            command.arg(bind).arg(&mount.source).arg(&mount.target);
        }
        let names = NAME_SETTINGS.iter().filter(|_| sandbox.shares_network);
        for path in PUBLIC_SETTINGS.iter().chain(names).map(|name| Path::new("/etc").join(name)) {
            command.arg("--ro-bind-try").arg(&path).arg(&path);
        }
        for folder in &self.shown {
            self.show(&mut command, folder)?;
        }
        command.args(sandbox.shares_network.then_some("--share-net"));
        command.args(["--remount-ro", "/", "--chdir", sandbox.folder, "--"]).args(&sandbox.words);

        let tools: String = self.shown.iter().map(|folder| format!("{}:", folder.join("bin").display())).collect();
        command.env_clear().env("PATH", tools + "/usr/local/bin:/usr/bin:/bin");
        command.envs(sandbox.env.iter().chain(&sandbox.secret_env).cloned());
        Ok(command)
    }

    fn files(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("/etc/passwd", "pier:x:1000:1000::/pier/home:/bin/bash\n"),
            ("/etc/group", "pier:x:1000:\n"),
            ("/etc/hosts", "127.0.0.1 localhost\n::1 localhost\n"),
        ]
    }
}

impl Bubblewrap {
    fn show(&self, command: &mut Command, folder: &Path) -> Result<()> {
        let unusable = |error| RunnerError::Unavailable(format!("PIER_RUNNER_PATHS: {}: {error}", folder.display()));
        let real = folder.canonicalize().map_err(unusable)?;
        command.arg("--ro-bind").arg(&real).arg(folder);
        for hidden in self.hidden.iter().filter_map(|hidden| hidden.canonicalize().ok()) {
            if let Ok(within) = hidden.strip_prefix(&real) {
                let cover: &[&str] = if hidden.is_dir() { &["--tmpfs"] } else { &["--ro-bind", "/dev/null"] };
                command.args(cover).arg(folder.join(within));
            }
        }
        Ok(())
    }
}
