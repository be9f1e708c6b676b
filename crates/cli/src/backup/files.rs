//! Copies the data folder while agents work in it.
//!
//! A tenant can turn any of its folders into a link at any moment. So each entry is opened through its parent's
//! descriptor, and only the links that no tenant can make are followed.

use std::ffi::{CStr, OsStr};
use std::fs::{File, FileTimes, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use pier_store::Inspection;
use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags, mkdirat, openat, readlinkat, statat, symlinkat};

use crate::failure::Failure;

/// Each level keeps three descriptors open.
const DEEPEST: usize = 100;
const OPEN: OFlags = OFlags::NONBLOCK.union(OFlags::CLOEXEC);

enum Source {
    Folder(File),
    File(File, Metadata),
    Link(std::ffi::CString),
    /// A socket, a pipe or a device.
    Other,
}

#[derive(Default)]
struct Walk {
    /// From the data folder to the entry at hand.
    path: PathBuf,
    gaps: Vec<String>,
}

/// Returns a line for each entry that could not be read. One that cannot be written is an error.
pub fn copy_data(from: &Path, to: &Path) -> Result<Vec<String>, Failure> {
    let mut walk = Walk::default();
    let copied = match File::open(from) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        opened => opened.and_then(|from| walk.copy_folder(&from, &File::open(to)?)),
    };
    copied.map_err(|error| Failure::new(format!("cannot copy {}: {error}", from.join(&walk.path).display())))?;
    Ok(walk.gaps)
}

impl Walk {
    fn copy_folder(&mut self, from: &File, to: &File) -> io::Result<()> {
        for entry in Dir::read_from(from)? {
            let entry = entry?;
            let name = entry.file_name();
            if [c".", c".."].contains(&name) {
                continue;
            }
            self.path.push(OsStr::from_bytes(name.to_bytes()));
            if !is_left_out(&self.path) {
                match self.open(from, name) {
                    Ok(source) => self.copy(source, to, name)?,
                    Err(error) if error.kind() == ErrorKind::NotFound => {}
                    Err(error) => self.gaps.push(format!("{} is not in it: {error}", self.path.display())),
                }
            }
            self.path.pop();
        }
        Ok(())
    }

    fn open(&self, folder: &File, name: &CStr) -> io::Result<Source> {
        // An operator may have moved these to another disk.
        let follows = matches!(steps(&self.path)[..], [_] | ["workspaces", _]);
        let (looking, opening) =
            if follows { (AtFlags::empty(), OPEN) } else { (AtFlags::SYMLINK_NOFOLLOW, OPEN | OFlags::NOFOLLOW) };
        match FileType::from_raw_mode(statat(folder, name, looking)?.st_mode) {
            FileType::Symlink => return Ok(Source::Link(readlinkat(folder, name, Vec::new())?)),
            FileType::Directory | FileType::RegularFile => {}
            _ => return Ok(Source::Other),
        }
        let file = File::from(openat(folder, name, opening | OFlags::RDONLY, Mode::empty())?);
        match file.metadata()? {
            status if status.is_file() => Ok(Source::File(file, status)),
            status if !status.is_dir() => Ok(Source::Other),
            _ if self.path.iter().count() > DEEPEST => {
                Err(io::Error::other(format!("it is over {DEEPEST} folders deep")))
            }
            // Listing it opens it once more, which takes the right to search it.
            _ => Dir::read_from(&file).map(|_| Source::Folder(file)).map_err(Into::into),
        }
    }

    fn copy(&mut self, source: Source, folder: &File, name: &CStr) -> io::Result<()> {
        match source {
            Source::Folder(from) => {
                mkdirat(folder, name, Mode::RWXU)?;
                self.copy_folder(&from, &openat(folder, name, OPEN | OFlags::RDONLY, Mode::empty())?.into())
            }
            Source::File(from, status) => {
                let flags = OPEN | OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
                let mut to = File::from(openat(folder, name, flags, Mode::RUSR | Mode::WUSR)?);
                // A file that keeps growing must not keep the backup going.
                io::copy(&mut io::Read::take(from, status.len()), &mut to)?;
                to.set_times(FileTimes::new().set_modified(status.modified()?))?;
                to.set_permissions(Permissions::from_mode(status.permissions().mode() & 0o700))
            }
            Source::Link(target) => Ok(symlinkat(&target, folder, name)?),
            Source::Other => Ok(()),
        }
    }
}

/// The database, which SQLite copies, the locks of live processes, and what Pier makes again.
fn is_left_out(path: &Path) -> bool {
    match steps(path)[..] {
        ["owners" | "cache"] | ["workspaces", _, "cache"] => true,
        [name] => name.starts_with(Inspection::SQLITE_FILE),
        _ => false,
    }
}

fn steps(path: &Path) -> Vec<&str> {
    path.iter().map(|step| step.to_str().unwrap_or_default()).collect()
}
