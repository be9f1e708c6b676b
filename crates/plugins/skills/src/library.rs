//! A workspace's list of skills, which is built again only when a file or a folder has changed.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use pier_builtin::Setup;
use serde_json::{Value, json};

use crate::header::Header;
use crate::scan::{Root, Scan};

/// As Pi's prompt options have them.
pub(crate) type List = Arc<[Value]>;

pub(crate) struct Library {
    roots: Vec<Root>,
    setup: Setup,
    /// Held while the files are looked at.
    scan: Arc<tokio::sync::Mutex<Option<Scan>>>,
    list: Mutex<List>,
}

impl Library {
    pub fn new(roots: Vec<Root>, setup: Setup) -> Self {
        Self { roots, setup, scan: Arc::default(), list: Mutex::default() }
    }

    pub fn follows_links(&self) -> bool {
        !self.setup.is_tenant
    }

    pub fn list(&self) -> List {
        self.list.lock().clone()
    }

    /// The list as the files are now. It is the same `Arc` for as long as it says the same.
    pub async fn refreshed(self: &Arc<Self>) -> List {
        let asked = std::time::Instant::now();
        let (library, mut scan) = (self.clone(), self.scan.clone().lock_owned().await);
        // Runs that start together share one look.
        if scan.as_ref().is_none_or(|scan| scan.checked < asked) {
            tokio::task::spawn_blocking(move || library.refresh(&mut scan)).await.ok();
        }
        self.list()
    }

    fn refresh(&self, last: &mut Option<Scan>) {
        if last.as_mut().is_some_and(Scan::check) {
            return;
        }
        let scan = Scan::of(&self.roots, self.follows_links(), last.as_ref());
        let known = last.take().map(|last| last.problems).unwrap_or_default();
        known.difference(&scan.problems).for_each(|gone| (self.setup.solved)(gone));
        scan.problems.difference(&known).for_each(|new| (self.setup.problem)(new.clone()));

        let mut names = HashSet::new();
        let distinct = scan.skills().filter(|(_, header)| names.insert(header.name.clone()));
        let list: List = distinct.map(|(file, header)| listed(file, header)).collect();
        if list != self.list() {
            *self.list.lock() = list;
        }
        *last = Some(scan);
    }
}

fn listed(file: &Path, Header { name, description, is_hidden }: &Header) -> Value {
    json!({
        "name": name,
        "description": description,
        "filePath": file.to_string_lossy(),
        "baseDir": file.parent().map(Path::to_string_lossy),
        "disableModelInvocation": is_hidden,
    })
}
