//! Each case runs in a forked child, and touches only that child, its parent and their temporary folder.
#![allow(unsafe_code, reason = "these are raw system calls")]

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use libc::*;
use pier_sandbox::{Confinement, Execution, Trust};

/// What `probe` says in a child that is `sandboxed` with these grants.
fn confined(folder: &Path, grants: &[&str], probe: impl FnOnce() -> String) -> String {
    confined_after(|| {}, folder, grants, probe)
}

/// The child does `prepare` before it is confined.
fn confined_after(prepare: impl FnOnce(), folder: &Path, grants: &[&str], probe: impl FnOnce() -> String) -> String {
    let trust = Trust::new(Execution::Sandboxed, grants.iter().map(|grant| grant.parse().unwrap())).unwrap();
    let scratch = tempfile::tempdir_in(folder).unwrap();
    let confinement =
        Confinement { trust, plugins: vec![], scratch: scratch.path().into(), home: folder.into(), private: vec![] };
    let (mut reader, mut writer) = io::pipe().unwrap();
    // SAFETY: the child only allocates, which the C library keeps safe across a fork, and never returns.
    unsafe {
        let child = fork();
        if child == 0 {
            prepare();
            let said = confinement.apply(&[], None).map_or_else(|error| error.to_string(), |()| probe());
            _exit(writer.write_all(said.as_bytes()).is_err().into());
        }
        waitpid(child, std::ptr::null_mut(), 0);
    }
    drop(writer);
    let mut said = String::new();
    reader.read_to_string(&mut said).unwrap();
    said
}

/// The call's error code, or zero.
fn attempt(call: c_long, [first, second, third, fourth]: [c_long; 4]) -> c_int {
    // SAFETY: each pointer that a test passes is null, or points to enough memory of its own.
    let result = unsafe { syscall(call, first, second, third, fourth, 0, 0) };
    if result < 0 { io::Error::last_os_error().raw_os_error().unwrap() } else { 0 }
}

#[test]
fn the_widest_grants_leave_the_rest_of_the_kernel_closed() {
    let folder = tempfile::tempdir().unwrap();
    let parent = c_long::from(std::process::id().cast_signed());
    let mut room = [0_u64; 32];
    let room = room.as_mut_ptr() as c_long;
    let cases: [(&str, c_long, [c_long; 4], c_int); 17] = [
        ("signal the parent", SYS_kill, [parent, 0, 0, 0], EPERM),
        ("read its limits", SYS_prlimit64, [parent, 0, 0, room], EPERM),
        ("read its memory", SYS_process_vm_readv, [parent, 0, 0, 0], ENOSYS),
        ("trace", SYS_ptrace, [PTRACE_PEEKDATA as c_long, parent, 0, 0], ENOSYS),
        ("io_uring", SYS_io_uring_setup, [1, room, 0, 0], ENOSYS),
        ("keyrings", SYS_keyctl, [0, -1, 0, 0], ENOSYS),
        ("unshare", SYS_unshare, [CLONE_NEWUSER.into(), 0, 0, 0], ENOSYS),
        ("clone a namespace", SYS_clone, [(CLONE_NEWUSER | CLONE_FS).into(), 0, 0, 0], EPERM),
        ("clone3", SYS_clone3, [0; 4], ENOSYS),
        ("leave the group", SYS_setpgid, [0; 4], EPERM),
        ("type", SYS_ioctl, [-1, TIOCSTI as c_long, room, 0], EPERM),
        ("type, with high bits", SYS_ioctl, [-1, TIOCSTI as c_long | 1 << 32, room, 0], EPERM),
        ("a Unix socket", SYS_socket, [AF_UNIX.into(), SOCK_STREAM.into(), 0, 0], EPERM),
        ("a netlink socket", SYS_socket, [AF_NETLINK.into(), SOCK_DGRAM.into(), 0, 0], EPERM),
        ("a datagram pair", SYS_socketpair, [AF_UNIX.into(), (SOCK_DGRAM | SOCK_CLOEXEC).into(), 0, room], EPERM),
        ("a stream pair", SYS_socketpair, [AF_UNIX.into(), SOCK_STREAM.into(), 0, room], 0),
        ("a TCP socket", SYS_socket, [AF_INET.into(), SOCK_STREAM.into(), 0, 0], 0),
    ];

    let said = confined(folder.path(), &["exec", "sockets", "read=/"], || {
        let codes = cases.map(|(name, call, arguments, _)| (name, attempt(call, arguments)));
        let sees_environment = File::open(format!("/proc/{parent}/environ")).is_ok();
        let capabilities = rustix::thread::capabilities(None).map(|sets| sets.permitted.bits());
        format!("{codes:?} {sees_environment} {capabilities:?}")
    });

    assert_eq!(said, format!("{:?} false Ok(0)", cases.map(|(name, _, _, code)| (name, code))));
}

#[test]
fn a_file_that_may_only_be_read_keeps_its_mode_and_times() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file");
    fs::write(&path, "text").unwrap();
    let facts = || fs::metadata(&path).map(|file| (file.permissions().mode(), file.modified().unwrap())).unwrap();
    let before = facts();

    let said = confined(folder.path(), &[&format!("read={}", path.display())], || {
        let Ok(file) = File::open(&path) else { return "unreadable".into() };
        attempt(SYS_fchmod, [file.as_raw_fd().into(), 0o777, 0, 0]);
        file.set_modified(std::time::UNIX_EPOCH).ok();
        format!("{}", fs::set_permissions(&path, PermissionsExt::from_mode(0o777)).is_ok())
    });

    assert_eq!((said.as_str(), facts()), ("false", before));
}

#[test]
fn the_terminal_and_inherited_descriptors_are_given_up() {
    const INHERITED: c_int = 200;
    let folder = tempfile::tempdir().unwrap();
    // SAFETY: the name is a C string, and the processes that fork and exit here are children of the test's.
    let join_a_terminal = || unsafe {
        let master = posix_openpt(O_RDWR | O_NOCTTY);
        // A session's leader acquires the first terminal that it opens. Its child stands for the guest.
        let is_ready = setsid() > 0 && unlockpt(master) == 0 && dup2(open(ptsname(master), O_RDWR), INHERITED) > 0;
        if !is_ready || File::open("/dev/tty").is_err() || fork() != 0 {
            wait(std::ptr::null_mut());
            _exit(0);
        }
    };
    let said = confined_after(join_a_terminal, folder.path(), &["read=/proc"], || {
        let status = fs::read_to_string("/proc/self/stat").unwrap_or_default();
        let terminal = status.rsplit(") ").next().and_then(|fields| fields.split(' ').nth(4));
        format!("{terminal:?} {}", attempt(SYS_fcntl, [INHERITED.into(), F_GETFD.into(), 0, 0]))
    });
    assert_eq!(said, format!("Some(\"0\") {EBADF}"));
}
