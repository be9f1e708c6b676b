//! Finds the `SKILL.md` files, and remembers enough to tell from `stat` alone that none has changed.

use std::collections::{BTreeSet, HashMap};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use crate::file::read_start;
use crate::header::{self, Header};

const SKILL_FILE: &str = "SKILL.md";
/// How far under a root a skill's folder may lie.
const DEEPEST: usize = 4;
const MOST_FOLDERS: usize = 10_000;
/// File times are coarse, so a file that is younger than this may change again unnoticed.
const SETTLING: Duration = Duration::from_millis(50);

pub(crate) struct Root {
    pub folder: PathBuf,
    pub must_exist: bool,
}

pub(crate) struct Scan {
    /// When it was last known to be true.
    pub checked: Instant,
    pub problems: BTreeSet<String>,
    follows_links: bool,
    /// All that was looked at, where a change would show. `None` is for what did not exist.
    stamps: Vec<(PathBuf, Option<Stamp>)>,
    files: Vec<Found>,
    folder_count: usize,
}

struct Found {
    file: PathBuf,
    stamp: Stamp,
    header: Result<Header, String>,
}

#[derive(Clone, Copy, PartialEq)]
struct Stamp {
    inode: u64,
    size: u64,
    changed: Duration,
    is_settled: bool,
}

/// What the last scan read, by file.
type Known<'a> = HashMap<&'a Path, &'a Found>;

impl Stamp {
    fn of(metadata: &Metadata) -> Self {
        let changed = Duration::new(metadata.ctime().unsigned_abs(), metadata.ctime_nsec() as u32);
        let is_settled = SystemTime::UNIX_EPOCH.elapsed().is_ok_and(|now| now.abs_diff(changed) > SETTLING);
        Self { inode: metadata.ino(), size: metadata.len(), changed, is_settled }
    }
}

impl Scan {
    pub fn of(roots: &[Root], follows_links: bool, last: Option<&Self>) -> Self {
        let known: Known =
            last.iter().flat_map(|last| &last.files).map(|found| (found.file.as_path(), found)).collect();
        let (problems, stamps, files) = Default::default();
        let mut scan = Self { checked: Instant::now(), problems, follows_links, stamps, files, folder_count: 0 };
        for Root { folder, must_exist } in roots {
            if scan.look_at(folder).is_some_and(|found| found.is_dir()) {
                scan.walk(folder, 0, &known);
            } else if *must_exist {
                scan.problems.insert(format!("{} is not a folder", folder.display()));
            }
        }
        scan.problems.extend(scan.files.iter().filter_map(|found| found.header.clone().err()));
        scan
    }

    /// Whether it is still true.
    pub fn check(&mut self) -> bool {
        self.checked = Instant::now();
        self.stamps.iter().all(|(path, stamp)| {
            stamp.is_none_or(|stamp| stamp.is_settled) && self.metadata(path).as_ref().map(Stamp::of) == *stamp
        })
    }

    pub fn skills(&self) -> impl Iterator<Item = (&Path, &Header)> {
        self.files.iter().filter_map(|found| Some((found.file.as_path(), found.header.as_ref().ok()?)))
    }

    /// A folder with a `SKILL.md` is one skill, whatever else it holds. Any other is a group of them.
    fn walk(&mut self, folder: &Path, depth: usize, known: &Known) {
        self.folder_count += 1;
        if self.folder_count > MOST_FOLDERS {
            self.problems.insert(format!("only the first {MOST_FOLDERS} folders were searched for skills"));
            return;
        }
        if self.add(folder.join(SKILL_FILE), known) || !self.look_at(folder).is_some_and(|found| found.is_dir()) {
            return;
        }
        let entries = match folder.read_dir() {
            Ok(entries) => entries.flatten(),
            Err(error) => {
                self.problems.insert(format!("{}: {error}", folder.display()));
                return;
            }
        };
        let mut children = Vec::new();
        for entry in entries {
            let name = entry.file_name();
            if name.eq_ignore_ascii_case(SKILL_FILE) && self.add(entry.path(), known) {
                return;
            }
            let may_be_folder = entry.file_type().is_ok_and(|it| it.is_dir() || it.is_symlink() && self.follows_links);
            if may_be_folder && depth < DEEPEST && name != "node_modules" && !name.as_encoded_bytes().starts_with(b".")
            {
                children.push(entry.path());
            }
        }
        children.sort();
        children.iter().for_each(|child| self.walk(child, depth + 1, known));
    }

    /// Returns whether it is there.
    fn add(&mut self, file: PathBuf, known: &Known) -> bool {
        let Some(stamp) = self.look_at(&file).as_ref().map(Stamp::of) else { return false };
        let header = match known.get(file.as_path()).filter(|found| found.stamp == stamp && stamp.is_settled) {
            Some(found) => found.header.clone(),
            None => self.read(&file),
        };
        self.files.push(Found { file, stamp, header });
        true
    }

    fn read(&self, file: &Path) -> Result<Header, String> {
        let start = read_start(file, header::LARGEST, self.follows_links)?;
        let folder = file.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
        header::parse(&pier_config::decode_text(&start), &folder).map_err(|defect| defect.in_file(file))
    }

    fn look_at(&mut self, path: &Path) -> Option<Metadata> {
        let metadata = self.metadata(path);
        self.stamps.push((path.to_owned(), metadata.as_ref().map(Stamp::of)));
        metadata
    }

    fn metadata(&self, path: &Path) -> Option<Metadata> {
        if self.follows_links { path.metadata() } else { path.symlink_metadata() }.ok()
    }
}
