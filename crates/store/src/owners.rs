//! Tells which runs are in the hands of a live process.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Instant;

use parking_lot::Mutex;

use crate::lease::RunKey;
use crate::{StoreError, Tx};

crate::statements! {
    PROCESS = "SELECT id FROM processes WHERE id = $1";
}

pub(crate) struct Owners {
    pub me: String,
    proof: Proof,
    leases: Mutex<Leases>,
    /// The workspace that this process last claimed a run of.
    pub last_served: Mutex<String>,
    /// When a commit of one of this process's runs last found the disk full.
    pub last_full: Mutex<Option<Instant>>,
}

/// How a process shows that it lives.
enum Proof {
    /// It locks a file of its own. The kernel drops the lock however the process ends, so a dead process's runs
    /// are free at once.
    FileLock { folder: PathBuf, _lock: File },
    /// It keeps a row fresh. The others delete one that is older than its lease.
    Heartbeat,
    /// No other process has the database.
    Alone,
}

/// How many this process holds.
#[derive(Default)]
struct Leases {
    by_run: HashMap<String, usize>,
    by_workspace: HashMap<String, usize>,
}

impl Owners {
    pub fn in_folder(data: &Path) -> io::Result<Self> {
        let (me, folder) = (crate::new_id(), data.join("owners"));
        fs::create_dir_all(&folder)?;
        let lock = File::create_new(folder.join(&me))?;
        lock.lock()?;
        Ok(Self::new(me, Proof::FileLock { folder, _lock: lock }))
    }

    pub fn alone() -> Self {
        Self::new(crate::new_id(), Proof::Alone)
    }

    pub fn by_heartbeat() -> Self {
        Self::new(crate::new_id(), Proof::Heartbeat)
    }

    fn new(me: String, proof: Proof) -> Self {
        Self { me, proof, leases: Mutex::default(), last_served: Mutex::default(), last_full: Mutex::default() }
    }

    pub fn is_alive(&self, tx: &Tx, owner: &str) -> Result<bool, StoreError> {
        match &self.proof {
            Proof::FileLock { folder, .. } => Ok(is_locked(&folder.join(owner))),
            Proof::Alone => Ok(true),
            Proof::Heartbeat => Ok(tx.one(PROCESS, &[&owner], |_| Ok(()))?.is_some()),
        }
    }

    /// A process that is taken for dead would lose a run as soon as it had claimed it.
    pub fn may_claim(&self, tx: &Tx) -> Result<bool, StoreError> {
        Ok(matches!(self.proof, Proof::FileLock { .. }) || self.is_alive(tx, &self.me)?)
    }

    /// Whether a run that `owner` claimed is still being executed.
    pub fn is_executing(&self, tx: &Tx, owner: &str, run_id: &str) -> Result<bool, StoreError> {
        if owner == self.me { Ok(self.holds(run_id)) } else { self.is_alive(tx, owner) }
    }

    pub fn holds(&self, run_id: &str) -> bool {
        self.leases.lock().by_run.contains_key(run_id)
    }

    pub fn held_in(&self, workspace: &str) -> usize {
        self.leases.lock().by_workspace.get(workspace).copied().unwrap_or(0)
    }

    pub fn hold(&self, run: &RunKey) {
        let mut leases = self.leases.lock();
        *leases.by_run.entry(run.id.clone()).or_default() += 1;
        *leases.by_workspace.entry(run.workspace.clone()).or_default() += 1;
    }

    pub fn release(&self, run: &RunKey) {
        let Leases { by_run, by_workspace } = &mut *self.leases.lock();
        for (counts, key) in [(by_run, &run.id), (by_workspace, &run.workspace)] {
            match counts.get_mut(key) {
                Some(count) if *count > 1 => *count -= 1,
                _ => drop(counts.remove(key)),
            }
        }
    }
}

impl Drop for Owners {
    fn drop(&mut self) {
        if let Proof::FileLock { folder, .. } = &self.proof {
            let _ = fs::remove_file(folder.join(&self.me));
        }
    }
}

/// When in doubt, yes: waiting for a dead process does less harm than running beside a live one.
fn is_locked(path: &Path) -> bool {
    match File::open(path) {
        Ok(file) if file.try_lock_shared().is_ok() => {
            // A file that cannot be removed still says that its owner is dead.
            let _ = fs::remove_file(path);
            false
        }
        Ok(_) => true,
        Err(error) => error.kind() != ErrorKind::NotFound,
    }
}
