//! Reading a `SKILL.md`.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use rustix::fs::{Mode, OFlags};

/// At most so many bytes. The error names the file.
pub(crate) fn read_start(file: &Path, most: u64, follows_links: bool) -> Result<Vec<u8>, String> {
    let mut start = Vec::new();
    let read = open(file, follows_links).and_then(|opened| opened.take(most).read_to_end(&mut start));
    read.map(|_| start).map_err(|error| format!("{}: {error}", file.display()))
}

/// A tenant's tools can make links and pipes at any moment, so the opening itself refuses them.
fn open(file: &Path, follows_links: bool) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let opened = match follows_links {
        true => rustix::fs::open(file, flags, Mode::empty()),
        #[cfg(target_os = "linux")]
        false => {
            rustix::fs::openat2(rustix::fs::CWD, file, flags, Mode::empty(), rustix::fs::ResolveFlags::NO_SYMLINKS)
        }
        // Tenants have no tools there.
        #[cfg(not(target_os = "linux"))]
        false => rustix::fs::open(file, flags | OFlags::NOFOLLOW, Mode::empty()),
    };
    let opened = File::from(opened.map_err(|error| match error {
        rustix::io::Errno::LOOP if !follows_links => io::Error::other("links are not followed in this workspace"),
        _ => error.into(),
    })?);
    opened.metadata()?.is_file().then_some(opened).ok_or_else(|| io::Error::new(ErrorKind::InvalidInput, "not a file"))
}
