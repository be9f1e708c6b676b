//! A copy of the thread as one of Pi's session files, for extensions that read those. Pier never reads it back.

use std::collections::HashSet;
use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use pier_config::Secrets;
use pier_core::{Control, EntryBody, TreeView};
use serde::Deserialize;
use serde_json::json;

/// Nothing is written until an extension has asked for the [`path`](Self::path).
pub struct SessionFile {
    folder: PathBuf,
    cwd: String,
    secrets: Secrets,
    current: Mutex<Option<TreeFile>>,
}

/// The file of one tree. Lines are only ever added, since Pi may have gone on with it.
struct TreeFile {
    session_id: String,
    path: PathBuf,
    /// How many of the tree's entries it is known to hold.
    written: usize,
}

impl SessionFile {
    /// `sessions` has a folder for each working folder, which Pi names in this way.
    pub fn new(sessions: &Path, cwd: &Path, secrets: Secrets) -> Self {
        let cwd = cwd.to_string_lossy().into_owned();
        let folder = sessions.join(format!("--{}--", cwd.trim_start_matches('/').replace(['/', '\\', ':'], "-")));
        Self { folder, cwd, secrets, current: Mutex::default() }
    }

    /// Brings the file up to date. As in Pi, it exists once the conversation has begun.
    pub fn path(&self, control: &Control) -> Result<PathBuf, String> {
        let mut current = self.current.lock();
        if let Some(removed) = current.as_mut().filter(|copy| !copy.path.exists()) {
            removed.written = 0;
        }
        let known = current.as_ref().map_or(("", 0), |copy| (copy.session_id.as_str(), copy.written));
        let tree = control.tree(known.0, known.1)?;
        current.take_if(|copy| copy.session_id != tree.session_id);
        let copy = current.get_or_insert_with(|| TreeFile {
            session_id: tree.session_id.clone(),
            path: self.locate(&tree),
            written: 0,
        });
        self.extend(copy, &tree).map_err(|error| format!("Cannot write {}: {error}", copy.path.display()))?;
        Ok(copy.path.clone())
    }

    pub fn is_wanted(&self) -> bool {
        self.current.lock().is_some()
    }

    /// An earlier process may have named the file before the tree had an entry to take the time from.
    fn locate(&self, tree: &TreeView) -> PathBuf {
        let ending = format!("_{}.jsonl", tree.session_id);
        let mut files = self.folder.read_dir().into_iter().flatten().flatten().map(|file| file.path());
        files.find(|path| path.to_string_lossy().ends_with(&ending)).unwrap_or_else(|| {
            let began = json!(tree.began).as_str().unwrap_or_default().replace([':', '.'], "-");
            self.folder.join(began + &ending)
        })
    }

    fn extend(&self, copy: &mut TreeFile, tree: &TreeView) -> io::Result<()> {
        let is_first = copy.written == 0;
        if !tree.entries.iter().any(|entry| !is_first || matches!(entry.body, EntryBody::Message { .. })) {
            return Ok(());
        }
        if is_first {
            DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        }
        let mut file = File::options().read(true).append(true).create(true).mode(0o600).open(&copy.path)?;
        let (mut text, mut present) = (String::new(), HashSet::new());
        if is_first {
            let mut earlier = Vec::new();
            io::copy(&mut file, &mut earlier)?;
            present = ids_in(&earlier);
            text = match earlier.last() {
                None => self.header(tree),
                Some(b'\n') => String::new(),
                // A crash cut the last line off.
                Some(_) => "\n".into(),
            };
        }
        for entry in tree.entries.iter().filter(|entry| !present.contains(&entry.id)) {
            text.push_str(&self.secrets.redact(&serde_json::to_string(entry)?));
            text.push('\n');
        }
        file.write_all(text.as_bytes())?;
        copy.written += tree.entries.len();
        Ok(())
    }

    fn header(&self, TreeView { session_id, began, .. }: &TreeView) -> String {
        let header = json!({ "type": "session", "version": 3, "id": session_id, "timestamp": began, "cwd": self.cwd });
        format!("{header}\n")
    }
}

fn ids_in(lines: &[u8]) -> HashSet<String> {
    #[derive(Deserialize)]
    struct Line {
        id: String,
    }

    let parsed = lines.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice::<Line>(line).ok());
    parsed.map(|line| line.id).collect()
}
