use std::ffi::{CStr, CString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use rustix::mount::{
    MountFlags, MountPropagationFlags, mount, mount_bind, mount_bind_recursive, mount_change, mount_remount,
};
use rustix::process::{DumpableBehavior, chdir, getegid, geteuid, set_dumpable_behavior};
use rustix::thread::{UnshareFlags, unshare_unsafe};

/// The mounts for one command. Planning allocates, so that entering need not.
pub struct Mounts {
    /// The lines of `uid_map` and `gid_map`. Root has none: in a user namespace it could not open others' files.
    identity: Option<[String; 2]>,
    folders: Vec<Folder>,
    files: Vec<CString>,
    cwd: CString,
}

struct Folder {
    path: CString,
    /// If the working folder is inside, the folders that lead to it, ending with itself. It stays visible.
    way_to_cwd: Vec<CString>,
}

impl Mounts {
    pub fn plan(private: &[PathBuf], cwd: &Path) -> io::Result<Self> {
        let cwd = cwd.canonicalize()?;
        let mut paths: Vec<_> = private.iter().flat_map(|path| path.canonicalize()).collect();
        paths.retain(|path| *path != cwd);
        paths.sort();
        let shows_again = |inner: &Path, outer: &Path| inner.starts_with(&cwd) && cwd.starts_with(outer);
        paths.dedup_by(|inner, outer| inner.starts_with(&outer) && !shows_again(inner, outer));

        let (mut folders, mut files) = (Vec::new(), Vec::new());
        for path in paths {
            if path.is_dir() {
                let way = cwd.ancestors().take_while(|step| step.starts_with(&path) && *step != path);
                let mut way_to_cwd = way.map(c_path).collect::<io::Result<Vec<_>>>()?;
                way_to_cwd.reverse();
                folders.push(Folder { path: c_path(&path)?, way_to_cwd });
            } else if path.is_file() {
                files.push(c_path(&path)?);
            }
        }
        let ids = [geteuid().as_raw(), getegid().as_raw()];
        let identity = (!geteuid().is_root()).then(|| ids.map(|id| format!("{id} {id} 1")));
        Ok(Self { identity, folders, files, cwd: c_path(&cwd)? })
    }

    /// Call it between fork and exec, in the working folder. It only makes system calls.
    pub fn enter(&self) -> io::Result<()> {
        let user = if self.identity.is_some() { UnshareFlags::NEWUSER } else { UnshareFlags::empty() };
        // SAFETY: the table of descriptors stays shared, and only unsharing that is unsafe.
        #[expect(unsafe_code, reason = "rustix has no safe unshare")]
        unsafe { unshare_unsafe(user | UnshareFlags::NEWNS) }?;
        if let Some([users, groups]) = &self.identity {
            // A process that is not dumpable may not open its own maps.
            set_dumpable_behavior(DumpableBehavior::Dumpable)?;
            write(c"/proc/self/setgroups", "deny")?;
            write(c"/proc/self/uid_map", users)?;
            write(c"/proc/self/gid_map", groups)?;
            set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
        }
        mount_change(c"/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?;
        self.folders.iter().try_for_each(Folder::cover)?;
        self.files.iter().try_for_each(|file| cover_file(file))?;
        // From the old working folder, `..` could lead under a cover.
        Ok(chdir(&self.cwd)?)
    }
}

impl Folder {
    fn cover(&self) -> rustix::io::Result<()> {
        mount(c"pier", &self.path, c"tmpfs", MountFlags::empty(), c"mode=700")?;
        self.way_to_cwd.iter().try_for_each(|step| rustix::fs::mkdir(step, Mode::RWXU))?;
        if let Some(cwd) = self.way_to_cwd.last() {
            mount_bind_recursive(c".", cwd)?;
        }
        seal(&self.path)
    }
}

fn cover_file(file: &CStr) -> rustix::io::Result<()> {
    mount_bind(c"/dev/null", file)?;
    seal(file)
}

/// Makes opening a covered file fail, and writing in a covered folder, so that nothing is silently lost.
fn seal(cover: &CStr) -> rustix::io::Result<()> {
    let closed = MountFlags::RDONLY | MountFlags::NODEV | MountFlags::NOEXEC | MountFlags::NOSUID;
    mount_remount(cover, MountFlags::BIND | closed, c"")
}

fn write(file: &CStr, text: &str) -> rustix::io::Result<()> {
    let file = rustix::fs::open(file, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
    rustix::io::write(file, text.as_bytes()).map(drop)
}

fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}
