//! A plugin's code in a form that can be put back, for backups.

use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::Path;

use super::copy::make_parent;
use super::sources::Content;
use super::{CodeError, Sources};

impl Sources {
    /// Writes each file and link below `root`, under its whole path, and returns the digest of what was read.
    ///
    /// `registered` is the name by which the entry is reached. What another plugin has put there is left as it is.
    pub fn export(&self, registered: &Path, root: &Path) -> io::Result<Result<String, CodeError>> {
        let place_of = |original: &Path| root.join(original.strip_prefix("/").unwrap_or(original));
        let unless_shared = |made: io::Result<()>| match made {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
            made => made,
        };
        let mut route = Self::default();
        route.follow(Path::new("/"), registered);
        for (link, target) in self.links.iter().chain(&route.links) {
            let place = place_of(link);
            make_parent(&place)?;
            unless_shared(symlink(target, place))?;
        }

        let mut written = Ok(());
        let digest = self.read(|Content { path, bytes, is_executable, .. }| {
            let (place, mode) = (place_of(path), if is_executable { 0o755 } else { 0o644 });
            let create = |()| OpenOptions::new().write(true).create_new(true).mode(mode).open(&place);
            let fill = |mut file: File| file.write_all(&bytes);
            if written.is_ok() {
                written = unless_shared(make_parent(&place).and_then(create).and_then(fill));
            }
            Ok(())
        });
        written.map(|()| digest)
    }
}
