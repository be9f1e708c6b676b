//! The files that people have sent, which channels save as `inbox/YYYY-MM-DD/NAME` in a workspace's folder.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;

use jiff::Timestamp;
use rustix::fs::{AtFlags, CWD, Dir, Mode, OFlags, openat, unlinkat};
use rustix::io::Errno;

/// Deletes the files of the UTC days that ended before a time, and returns their number. It blocks.
///
/// A tenant can put a link anywhere in its folder, so none is followed.
pub(crate) fn forget(folder: &Path, before: Timestamp) -> io::Result<usize> {
    let Some(inbox) = open(CWD, folder.join("inbox"))? else { return Ok(0) };
    let mut deleted = 0;
    for day in Dir::read_from(&inbox)? {
        let day = day?;
        let end = format!("{}T23:59:59Z", day.file_name().to_string_lossy()).parse::<Timestamp>();
        if end.is_ok_and(|end| end < before)
            && let Some(files) = open(&inbox, day.file_name())?
        {
            for file in Dir::read_from(&files)? {
                // This fails for a folder, which an agent has made and which stays, as does its day's.
                deleted += usize::from(unlinkat(&files, file?.file_name(), AtFlags::empty()).is_ok());
            }
            unlinkat(&inbox, day.file_name(), AtFlags::REMOVEDIR).ok();
        }
    }
    Ok(deleted)
}

/// `None` unless it is a real folder.
fn open(parent: impl AsFd, name: impl rustix::path::Arg) -> io::Result<Option<OwnedFd>> {
    match openat(parent, name, OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty()) {
        Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => Ok(None),
        opened => Ok(Some(opened?)),
    }
}
