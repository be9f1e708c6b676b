//! Gives a file new content without ever losing the old to a crash or a full disk.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use rustix::fs::{OFlags, XattrFlags};
use tempfile::NamedTempFile;

use super::Target;
use crate::error::ToolError;

impl Target {
    pub fn replace(&self, content: &[u8]) -> Result<(), ToolError> {
        let failed = ToolError::io("write", &self.path);
        // Opened for writing, since a rename alone would not respect a read-only file.
        let old = match self.open(OFlags::RDWR) {
            Err(ToolError::Io { source, .. }) if source.kind() == ErrorKind::NotFound => {
                fs::create_dir_all(self.folder()).map_err(ToolError::io("mkdir", self.folder()))?;
                return self.rename_into_place(content, None).map_err(failed);
            }
            opened => opened?,
        };
        let metadata = old.metadata().map_err(&failed)?;
        if metadata.nlink() == 1 {
            match self.rename_into_place(content, Some((&old, &metadata))) {
                Err(error) if forbids_renaming(&error) => {}
                done => return done.map_err(failed),
            }
        }
        self.overwrite(&old, metadata.len(), content)
    }

    fn folder(&self) -> &Path {
        self.real.parent().unwrap_or(&self.real)
    }

    fn rename_into_place(&self, content: &[u8], old: Option<(&File, &Metadata)>) -> io::Result<()> {
        let draft = temporary_file(self.folder(), ".tmp", if old.is_some() { 0o600 } else { 0o666 })?;
        let mut file = draft.as_file();
        file.write_all(content)?;
        if let Some((old, metadata)) = old {
            fchown(file, Some(metadata.uid()), Some(metadata.gid()))?;
            copy_attributes(old, file);
            file.set_permissions(metadata.permissions())?;
        }
        file.sync_all()?;
        draft.persist(&self.real)?;
        sync_folder(self.folder());
        Ok(())
    }

    /// For a file that a new one cannot stand in for. A synced copy of the old content exists meanwhile.
    fn overwrite(&self, file: &File, old_length: u64, content: &[u8]) -> Result<(), ToolError> {
        let failed = ToolError::io("write", &self.path);
        let backup = back_up(file, self.folder()).or_else(|_| back_up(file, &std::env::temp_dir())).map_err(&failed)?;
        // Growing comes first, so that a full disk is met before any old byte is gone.
        let (over, beyond) = content.split_at(content.len().min(old_length as usize));
        let written = match file.write_all_at(beyond, old_length) {
            Ok(()) => overwrite_start(file, over, content.len()).map(Ok),
            Err(full) => file.set_len(old_length).map(|()| Err(full)),
        };
        match written {
            Ok(intact) => intact.map_err(failed),
            Err(source) => {
                let backup = backup.into_temp_path().keep().map_err(|error| failed(error.into()))?;
                Err(ToolError::Torn { path: self.path.clone(), backup, source })
            }
        }
    }
}

/// The folder takes no new files, the file has another owner, or it is a mount point.
fn forbids_renaming(error: &io::Error) -> bool {
    use ErrorKind::{InvalidInput, PermissionDenied, ReadOnlyFilesystem, ResourceBusy, Unsupported};
    matches!(error.kind(), InvalidInput | PermissionDenied | ReadOnlyFilesystem | ResourceBusy | Unsupported)
}

fn overwrite_start(file: &File, start: &[u8], length: usize) -> io::Result<()> {
    file.write_all_at(start, 0)?;
    file.set_len(length as u64)?;
    file.sync_all()
}

fn back_up(mut file: &File, folder: &Path) -> io::Result<NamedTempFile> {
    let backup = temporary_file(folder, ".old", 0o600)?;
    io::Seek::rewind(&mut file)?;
    io::copy(&mut file, &mut backup.as_file())?;
    backup.as_file().sync_all()?;
    sync_folder(folder);
    Ok(backup)
}

fn temporary_file(folder: &Path, suffix: &str, mode: u32) -> io::Result<NamedTempFile> {
    tempfile::Builder::new()
        .prefix(".pier-")
        .suffix(suffix)
        .permissions(Permissions::from_mode(mode))
        .tempfile_in(folder)
}

/// Extended attributes hold access lists and security labels. One that this user may not set is left out.
fn copy_attributes(from: &File, to: &File) {
    const LARGEST: usize = 64 * 1024;
    let (mut names, mut value) = (vec![0_u8; LARGEST], vec![0_u8; LARGEST]);
    let length = rustix::fs::flistxattr(from, &mut names[..]).unwrap_or(0);
    for name in names[..length].split(|byte| *byte == 0).filter(|name| !name.is_empty()) {
        if let Ok(length) = rustix::fs::fgetxattr(from, name, &mut value[..]) {
            let _ = rustix::fs::fsetxattr(to, name, &value[..length], XattrFlags::empty());
        }
    }
}

/// Not every file system can sync a folder, and the file is in place either way.
fn sync_folder(folder: &Path) {
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
}
