//! A PostgreSQL server of a test's own, for tests that stop it or change its settings.

use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

/// Who runs the server for root, as whom PostgreSQL refuses to run.
const NOBODY: u32 = 65534;

/// Listens on a Unix socket in a temporary folder until it is dropped. `scripts/test` puts its programs on the path.
pub struct Postgres {
    folder: TempDir,
    user: Option<u32>,
}

impl Postgres {
    pub fn start() -> io::Result<Self> {
        Self::start_in(Path::new("/tmp"))
    }

    /// `parent` must be short, as a socket's path is, and open to every user.
    pub fn start_in(parent: &Path) -> io::Result<Self> {
        let folder = tempfile::Builder::new().prefix("pier-postgres.").tempdir_in(parent)?;
        let user = (folder.path().metadata()?.uid() == 0).then_some(NOBODY);
        std::os::unix::fs::chown(folder.path(), user, user)?;
        let server = Self { folder, user };
        server.run("initdb", &["--no-sync", "--auth=trust", "--username=pier", "--locale=C", "--encoding=UTF8"])?;
        let socket = format!("unix_socket_directories = '{}'", server.folder().display());
        server.configure(&["fsync = off", "listen_addresses = ''", &socket])?;
        server.resume()?;
        Ok(server)
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn url(&self) -> String {
        format!("postgresql:///postgres?host={}&user=pier", self.folder().display())
    }

    /// Adds lines of `postgresql.conf`, for the next start.
    pub fn configure(&self, lines: &[&str]) -> io::Result<()> {
        let before = std::fs::read_to_string(self.folder().join("postgresql.conf"))?;
        self.write("postgresql.conf", format!("{before}\n{}\n", lines.join("\n")).as_bytes())
    }

    /// Puts a file in the server's folder, for it alone to read.
    pub fn write(&self, name: &str, content: &[u8]) -> io::Result<()> {
        let path = self.folder().join(name);
        std::fs::write(&path, content)?;
        std::fs::set_permissions(&path, PermissionsExt::from_mode(0o600))?;
        std::os::unix::fs::chown(path, self.user, self.user)
    }

    pub fn stop(&self) -> io::Result<()> {
        self.run("pg_ctl", &["stop", "--mode=fast"])
    }

    /// Stops the server without writing anything, so that its latest unsynced commits are lost.
    pub fn crash(&self) -> io::Result<()> {
        self.run("pg_ctl", &["stop", "--mode=immediate"])
    }

    pub fn resume(&self) -> io::Result<()> {
        self.run("pg_ctl", &["start", "--log=log"])
    }

    fn run(&self, program: &str, arguments: &[&str]) -> io::Result<()> {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(self.folder()).env("PGDATA", self.folder());
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        let output = command.output().map_err(|error| io::Error::other(format!("cannot run {program}: {error}")))?;
        let failed = || io::Error::other(format!("{program} failed: {}", String::from_utf8_lossy(&output.stderr)));
        output.status.success().then_some(()).ok_or_else(failed)
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        // It may be stopped already.
        let _ = self.crash();
    }
}
