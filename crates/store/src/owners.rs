//! Tells which runs are in the hands of a live process.
//!
//! Each process locks a file of its own. The kernel drops the lock however the process ends,
//! so a dead process's runs are free at once, with no lease to wait out.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

pub(crate) struct Owners {
    pub me: String,
    folder: PathBuf,
    _lock: File,
    /// The runs that this process holds a lease on.
    leased: Mutex<HashSet<String>>,
}

impl Owners {
    pub fn join(data: &Path) -> io::Result<Self> {
        let folder = data.join("owners");
        fs::create_dir_all(&folder)?;
        let me = crate::new_id();
        let lock = File::create_new(folder.join(&me))?;
        lock.lock()?;
        Ok(Self { me, folder, _lock: lock, leased: Mutex::default() })
    }

    /// When in doubt, yes: waiting for a dead process does less harm than running beside a live one.
    pub fn is_alive(&self, owner: &str) -> bool {
        let path = self.folder.join(owner);
        match File::open(&path) {
            Ok(file) if file.try_lock_shared().is_ok() => {
                // A file that cannot be removed still says that its owner is dead.
                let _ = fs::remove_file(path);
                false
            }
            Ok(_) => true,
            Err(error) => error.kind() != ErrorKind::NotFound,
        }
    }

    /// Whether a run that `owner` claimed is still being executed.
    pub fn is_executing(&self, owner: &str, run_id: &str) -> bool {
        if owner == self.me { self.leased.lock().contains(run_id) } else { self.is_alive(owner) }
    }

    pub fn hold(&self, run_id: &str) {
        self.leased.lock().insert(run_id.to_owned());
    }

    pub fn release(&self, run_id: &str) {
        self.leased.lock().remove(run_id);
    }
}

impl Drop for Owners {
    fn drop(&mut self) {
        let _ = fs::remove_file(self.folder.join(&self.me));
    }
}
