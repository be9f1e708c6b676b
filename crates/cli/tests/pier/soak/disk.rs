//! A small disk that only one test and its children see.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

const VARIABLE: &str = "PIER_SOAK_DISK";
/// Room for some hours of load, and for PostgreSQL's log.
const MEBIBYTES: u64 = 512;

pub struct Disk(PathBuf);

impl Disk {
    /// Runs the calling test again, in a mount namespace with a tmpfs. It is there that `test` is called.
    pub fn with_own(test: impl FnOnce(&Self)) {
        if let Some(path) = std::env::var_os(VARIABLE) {
            return test(&Self(path.into()));
        }
        let folder = tempfile::Builder::new().prefix("pier-soak.").tempdir_in("/tmp").unwrap();
        let mut command = Command::new("unshare");
        if !rustix::process::geteuid().is_root() {
            command.args(["--map-current-user", "--keep-caps"]);
        }
        let mount = format!("mount -t tmpfs -o size={MEBIBYTES}m tmpfs \"${VARIABLE}\"");
        let script = format!("{mount} && exec setpriv --inh-caps=-all --ambient-caps=-all \"$@\"");
        command.args(["--mount", "sh", "-c", &script, "sh"]).arg(std::env::current_exe().unwrap());
        command.args(["--exact", std::thread::current().name().unwrap(), "--nocapture"]);
        assert!(command.env(VARIABLE, folder.path()).status().unwrap().success());
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Also takes whatever others free meanwhile.
    pub fn fill_for(&self, length: Duration) {
        let path = self.0.join("ballast");
        let (mut ballast, block) = (File::create(&path).unwrap(), vec![0; 1 << 20]);
        let mut fill = || {
            let error = (0..=MEBIBYTES).try_for_each(|_| ballast.write_all(&block)).unwrap_err();
            assert_eq!(error.kind(), io::ErrorKind::StorageFull);
        };
        fill();
        let began = Instant::now();
        while began.elapsed() < length {
            sleep(Duration::from_millis(50));
            fill();
        }
        std::fs::remove_file(path).unwrap();
    }
}
