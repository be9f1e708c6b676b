//! `pier:native/files`: one system call each.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{self as unix, FileExt, MetadataExt, PermissionsExt};
use std::path::PathBuf;

use rquickjs::convert::List;
use rquickjs::function::Func;
use rquickjs::{Object, Result};
use rustix::fs::{Access, AtFlags, CWD, Dir, Mode, OFlags, RawMode, Timespec, Timestamps};
use rustix::io::Errno;

use super::call::{Bytes, Outcome, View, outcome};
use super::descriptors;

/// No more fits in a guest's memory.
const LARGEST_READ: u64 = 1 << 30;

pub fn add<'js>(module: &Object<'js>) -> Result<()> {
    add_descriptor_calls(module)?;
    add_path_calls(module)?;
    #[cfg(target_os = "linux")]
    add_watching(module)?;
    Ok(())
}

fn add_descriptor_calls<'js>(module: &Object<'js>) -> Result<()> {
    module.set("open", Func::from(open))?;
    module.set("close", Func::from(|fd| outcome(descriptors::close(fd))))?;
    module.set("read", Func::from(|fd, length, position| with(fd, |file| read(file, length, position))))?;
    module.set("readAll", Func::from(|fd| with(fd, |file| read_all(file).map(Bytes))))?;
    module.set("write", Func::from(|fd, data: View<'js>, position| with(fd, |file| write(file, &data, position))))?;
    let copy = |from, to| with(from, |mut from| io::copy(&mut from, &mut &*descriptors::get(to)?));
    module.set("copy", Func::from(copy))?;
    module.set("fstat", Func::from(|fd| with(fd, |file| file.metadata().map(stat_fields))))?;
    module.set("fsync", Func::from(|fd| with(fd, File::sync_all)))?;
    module.set("fdatasync", Func::from(|fd| with(fd, File::sync_data)))?;
    module.set("ftruncate", Func::from(|fd, length| with(fd, |file| file.set_len(length))))?;
    module.set("fchmod", Func::from(|fd, mode| with(fd, |file| file.set_permissions(Permissions::from_mode(mode)))))?;
    module.set("fchown", Func::from(|fd, user, group| with(fd, |file| unix::fchown(file, Some(user), Some(group)))))?;
    let futimes = |fd, read, changed| with(fd, |file| Ok(rustix::fs::futimens(file, &timestamps(read, changed))?));
    module.set("futimes", Func::from(futimes))
}

fn add_path_calls(module: &Object<'_>) -> Result<()> {
    let access = |path: String, mode| outcome(rustix::fs::access(path, Access::from_bits_retain(mode)));
    module.set("access", Func::from(access))?;
    module.set("stat", Func::from(|path: String| outcome(fs::metadata(path).map(stat_fields))))?;
    module.set("lstat", Func::from(|path: String| outcome(fs::symlink_metadata(path).map(stat_fields))))?;
    module.set("list", Func::from(|path: String| outcome(list(&path))))?;
    module.set("mkdir", Func::from(|path: String, bits| outcome(rustix::fs::mkdir(path, mode(bits)))))?;
    module.set("rmdir", Func::from(|path: String| outcome(fs::remove_dir(path))))?;
    module.set("unlink", Func::from(|path: String| outcome(fs::remove_file(path))))?;
    module.set("rename", Func::from(|from: String, to: String| outcome(fs::rename(from, to))))?;
    module.set("link", Func::from(|from: String, to: String| outcome(fs::hard_link(from, to))))?;
    module.set("symlink", Func::from(|target: String, path: String| outcome(unix::symlink(target, path))))?;
    module.set("readlink", Func::from(|path: String| outcome(fs::read_link(path).map(path_text))))?;
    module.set("realpath", Func::from(|path: String| outcome(fs::canonicalize(path).map(path_text))))?;
    module.set("chmod", Func::from(|path: String, bits| outcome(rustix::fs::chmod(path, mode(bits)))))?;
    module.set("chown", Func::from(|path: String, user, group| outcome(unix::chown(path, Some(user), Some(group)))))?;
    module
        .set("lchown", Func::from(|path: String, user, group| outcome(unix::lchown(path, Some(user), Some(group)))))?;
    module.set("utimes", Func::from(utimes))
}

#[cfg(target_os = "linux")]
fn add_watching(module: &Object<'_>) -> Result<()> {
    use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

    let start = || outcome(inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).map(descriptors::insert));
    module.set("startWatching", Func::from(start))?;
    let watch = |fd, path: String, events| {
        with(fd, |watcher| Ok(inotify::add_watch(watcher, path, WatchFlags::from_bits_retain(events))?))
    };
    module.set("watch", Func::from(watch))?;
    module.set("unwatch", Func::from(|fd, watch| with(fd, |watcher| Ok(inotify::remove_watch(watcher, watch)?))))
}

fn with<T>(fd: u32, call: impl FnOnce(&File) -> io::Result<T>) -> Outcome<T> {
    outcome(descriptors::get(fd).and_then(|file| call(&file)))
}

fn open(path: String, flags: u32, bits: RawMode) -> Outcome<u32> {
    let flags = OFlags::from_bits_retain(flags) | OFlags::CLOEXEC;
    outcome(rustix::fs::open(path, flags, mode(bits)).map(descriptors::insert))
}

fn read(mut file: &File, length: usize, position: Option<u64>) -> io::Result<Bytes> {
    let mut bytes = vec![0; length];
    let length = match position {
        Some(position) => file.read_at(&mut bytes, position),
        None => file.read(&mut bytes),
    }?;
    bytes.truncate(length);
    Ok(Bytes(bytes))
}

fn read_all(file: &File) -> io::Result<Vec<u8>> {
    let size = file.metadata()?.len();
    let mut bytes = Vec::new();
    if size < LARGEST_READ {
        bytes.try_reserve_exact(size as usize + 1)?;
        if (file.take(LARGEST_READ).read_to_end(&mut bytes)? as u64) < LARGEST_READ {
            return Ok(bytes);
        }
    }
    Err(Errno::FBIG.into())
}

fn write(mut file: &File, data: &View<'_>, position: Option<u64>) -> io::Result<usize> {
    match position {
        Some(position) => file.write_at(data.bytes(), position),
        None => file.write(data.bytes()),
    }
}

fn list(path: &str) -> io::Result<Vec<List<(String, RawMode)>>> {
    let folder = rustix::fs::open(path, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?;
    let mut entries = Vec::new();
    for entry in Dir::new(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy();
        if name != "." && name != ".." {
            entries.push((name.into_owned(), entry.file_type().as_raw_mode()));
        }
    }
    entries.sort_unstable();
    Ok(entries.into_iter().map(List).collect())
}

fn utimes(path: String, read: f64, changed: f64, follow: bool) -> Outcome<()> {
    let flags = if follow { AtFlags::empty() } else { AtFlags::SYMLINK_NOFOLLOW };
    outcome(rustix::fs::utimensat(CWD, path, &timestamps(read, changed), flags))
}

fn timestamps(read: f64, changed: f64) -> Timestamps {
    let time = |seconds: f64| {
        let microseconds = (seconds * 1e6).round() as i64;
        Timespec { tv_sec: microseconds.div_euclid(1_000_000), tv_nsec: microseconds.rem_euclid(1_000_000) * 1000 }
    };
    Timestamps { last_access: time(read), last_modification: time(changed) }
}

fn stat_fields(stat: Metadata) -> Vec<f64> {
    let born = stat.created().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok()).unwrap_or_default();
    let (mode, user, group) = (stat.mode().into(), stat.uid().into(), stat.gid().into());
    let counts = [
        stat.dev(),
        mode,
        stat.nlink(),
        user,
        group,
        stat.rdev(),
        stat.blksize(),
        stat.ino(),
        stat.size(),
        stat.blocks(),
    ];
    let times = [stat.atime(), stat.atime_nsec(), stat.mtime(), stat.mtime_nsec(), stat.ctime(), stat.ctime_nsec()];
    let birth = [born.as_secs() as f64, born.subsec_nanos().into()];
    [&counts.map(|count| count as f64)[..], &times.map(|time| time as f64), &birth].concat()
}

fn mode(bits: RawMode) -> Mode {
    Mode::from_bits_truncate(bits)
}

fn path_text(path: PathBuf) -> String {
    path.display().to_string()
}
