//! Seccomp: what Landlock does not guard.
//!
//! Filters are stacked, and where several object the last one's answer counts. A call that none of them names
//! does not exist, as on an older kernel: that covers io_uring, namespaces, mounts, keyrings, tracing, System V IPC,
//! `clone3` (whose flags a filter cannot read) and whatever Linux gains next.

use std::collections::BTreeMap;

use libc::*;
use seccompiler::SeccompCmpOp::{self, Eq, MaskedEq, Ne};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCondition, SeccompFilter, SeccompRule,
};

use crate::Trust;

/// A call matches if any of its rules does, or if it has none.
type Calls = BTreeMap<c_long, Vec<SeccompRule>>;

#[rustfmt::skip]
const KNOWN: &[c_long] = &[
    // Files, which Landlock guards.
    SYS_openat, SYS_openat2, SYS_close, SYS_close_range, SYS_read, SYS_readv, SYS_pread64, SYS_preadv, SYS_preadv2,
    SYS_write, SYS_writev, SYS_pwrite64, SYS_pwritev, SYS_pwritev2, SYS_lseek, SYS_sendfile, SYS_splice, SYS_tee,
    SYS_copy_file_range, SYS_truncate, SYS_ftruncate, SYS_fallocate, SYS_fadvise64, SYS_fsync, SYS_fdatasync,
    SYS_flock, SYS_fcntl, SYS_ioctl, SYS_dup, SYS_dup3, SYS_pipe2, SYS_fstat, SYS_newfstatat, SYS_statx, SYS_statfs,
    SYS_fstatfs, SYS_faccessat, SYS_faccessat2, SYS_readlinkat, SYS_getdents64, SYS_getcwd, SYS_chdir, SYS_fchdir,
    SYS_mkdirat, SYS_mknodat, SYS_unlinkat, SYS_renameat2, SYS_linkat, SYS_symlinkat, SYS_umask,
    // Memory.
    SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_mincore, SYS_msync, SYS_membarrier,
    SYS_pkey_alloc, SYS_pkey_free, SYS_pkey_mprotect,
    // Time and waiting.
    SYS_clock_gettime, SYS_clock_getres, SYS_clock_nanosleep, SYS_gettimeofday, SYS_nanosleep, SYS_times,
    SYS_getitimer, SYS_setitimer, SYS_timer_create, SYS_timer_settime, SYS_timer_gettime, SYS_timer_delete,
    SYS_timerfd_create, SYS_timerfd_settime, SYS_timerfd_gettime, SYS_futex, SYS_ppoll, SYS_pselect6,
    SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait, SYS_epoll_pwait2, SYS_eventfd2, SYS_sched_yield,
    SYS_restart_syscall,
    // Signals, which Landlock keeps in.
    SYS_kill, SYS_tkill, SYS_tgkill, SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_rt_sigpending,
    SYS_rt_sigsuspend, SYS_rt_sigtimedwait, SYS_sigaltstack, SYS_signalfd4,
    // Threads and processes.
    SYS_clone, SYS_execve, SYS_execveat, SYS_exit, SYS_exit_group, SYS_wait4, SYS_waitid, SYS_pidfd_open,
    SYS_pidfd_send_signal, SYS_set_tid_address, SYS_set_robust_list, SYS_rseq, SYS_prctl, SYS_seccomp,
    SYS_prlimit64, SYS_getrusage, SYS_getpid, SYS_getppid, SYS_gettid, SYS_getpgid, SYS_getsid, SYS_getuid,
    SYS_geteuid, SYS_getresuid, SYS_getgid, SYS_getegid, SYS_getresgid, SYS_getgroups, SYS_setuid, SYS_setresuid,
    SYS_setgid, SYS_setresgid, SYS_capget, SYS_getpriority, SYS_sched_getaffinity, SYS_sched_getparam,
    SYS_sched_getscheduler, SYS_sched_get_priority_min, SYS_sched_get_priority_max, SYS_getcpu, SYS_getrandom,
    SYS_sysinfo, SYS_uname,
    // Sockets.
    SYS_socket, SYS_socketpair, SYS_connect, SYS_bind, SYS_listen, SYS_accept, SYS_accept4, SYS_shutdown,
    SYS_getsockname, SYS_getpeername, SYS_getsockopt, SYS_setsockopt, SYS_sendto, SYS_sendmsg, SYS_sendmmsg,
    SYS_recvfrom, SYS_recvmsg, SYS_recvmmsg,
];

/// Newer architectures have only the `at` forms of these, and `clone`.
#[cfg(target_arch = "x86_64")]
mod legacy {
    use libc::*;

    #[rustfmt::skip]
    pub const KNOWN: &[c_long] = &[
        SYS_open, SYS_creat, SYS_stat, SYS_lstat, SYS_access, SYS_readlink, SYS_getdents, SYS_mkdir, SYS_mknod,
        SYS_rmdir, SYS_unlink, SYS_rename, SYS_link, SYS_symlink, SYS_dup2, SYS_pipe, SYS_poll, SYS_select,
        SYS_epoll_create, SYS_epoll_wait, SYS_eventfd, SYS_alarm, SYS_pause, SYS_time, SYS_fork, SYS_vfork, SYS_getpgrp,
        SYS_getrlimit, SYS_arch_prctl, SYS_renameat,
    ];
    pub const METADATA: &[c_long] = &[SYS_chmod, SYS_chown, SYS_lchown, SYS_utime, SYS_utimes, SYS_futimesat];
    pub const FORKS: &[c_long] = &[SYS_fork, SYS_vfork];
}

#[cfg(not(target_arch = "x86_64"))]
mod legacy {
    /// `renameat`, which the libc crate does not name here.
    pub const KNOWN: &[libc::c_long] = &[38];
    pub const METADATA: &[libc::c_long] = &[];
    pub const FORKS: &[libc::c_long] = &[];
}

/// Landlock does not see these, so they would work on any of the user's files.
const METADATA: &[c_long] = &[SYS_fchmodat, SYS_fchownat, SYS_utimensat, SYS_inotify_init1];
/// Nor these. Programs such as `ls` take it quietly that a file system has no extended attributes.
const ATTRIBUTES: &[c_long] =
    &[SYS_getxattr, SYS_lgetxattr, SYS_fgetxattr, SYS_listxattr, SYS_llistxattr, SYS_flistxattr, SYS_fsetxattr];
/// The host ends a guest by ending its process group.
const LEAVING_THE_GROUP: &[c_long] = &[SYS_setsid, SYS_setpgid];
const HARMLESS_IOCTLS: [Ioctl; 7] = [FIONREAD, FIONBIO, FIOCLEX, FIONCLEX, TCGETS, TCGETS2, TIOCGWINSZ];
const NAMESPACES: [c_int; 7] =
    [CLONE_NEWUSER, CLONE_NEWNS, CLONE_NEWPID, CLONE_NEWNET, CLONE_NEWIPC, CLONE_NEWUTS, CLONE_NEWCGROUP];

/// In the order in which they are to be installed.
pub fn filters(trust: &Trust, becomes_engine: bool) -> Result<[BpfProgram; 4], seccompiler::Error> {
    let fail_with = |code: c_int| SeccompAction::Errno(code.cast_unsigned());
    Ok([
        compile(always(&[KNOWN, legacy::KNOWN]), SeccompAction::Allow, fail_with(ENOSYS))?,
        compile(forbidden(trust, becomes_engine)?, fail_with(EPERM), SeccompAction::Allow)?,
        compile(always(&[ATTRIBUTES]), fail_with(EOPNOTSUPP), SeccompAction::Allow)?,
        compile(ignored()?, fail_with(0), SeccompAction::Allow)?,
    ])
}

fn forbidden(trust: &Trust, becomes_engine: bool) -> Result<Calls, BackendError> {
    let mut calls = always(&[METADATA, legacy::METADATA, LEAVING_THE_GROUP]);
    calls.insert(SYS_ioctl, vec![none_of(1, HARMLESS_IOCTLS.map(|request| request as c_int))?]);
    calls.insert(SYS_prlimit64, vec![none_of(0, [0])?]);
    calls.insert(SYS_socket, if trust.may_open_sockets() { vec![none_of(0, [AF_INET, AF_INET6])?] } else { vec![] });

    let mut clones = NAMESPACES.map(|flag| masked(0, flag, flag)).into_iter().collect::<Result<Vec<_>, _>>()?;
    if trust.may_exec() {
        // Pipes to children are pairs of sockets. One for datagrams could send to any Unix socket.
        let datagrams = [masked(1, 0xf, SOCK_DGRAM)?, masked(1, 0xf, SOCK_RAW)?];
        calls.insert(SYS_socketpair, datagrams.into_iter().chain([none_of(0, [AF_UNIX])?]).collect());
    } else {
        clones.push(masked(0, CLONE_THREAD, 0)?);
        calls.extend(always(&[legacy::FORKS, &[SYS_socketpair, SYS_execveat]]));
        calls.extend((!becomes_engine).then_some((SYS_execve, vec![])));
    }
    calls.insert(SYS_clone, clones);
    Ok(calls)
}

/// Changes to an open file's mode, owner and times. They would work on a file that is open only for reading, so they
/// must not happen, yet copying a file fails if they fail.
fn ignored() -> Result<Calls, BackendError> {
    let mut calls = always(&[&[SYS_fchmod, SYS_fchown]]);
    let has_no_path = SeccompCondition::new(1, SeccompCmpArgLen::Qword, Eq, 0)?;
    calls.insert(SYS_utimensat, vec![SeccompRule::new(vec![has_no_path])?]);
    Ok(calls)
}

fn compile(calls: Calls, matched: SeccompAction, otherwise: SeccompAction) -> Result<BpfProgram, BackendError> {
    let filter = SeccompFilter::new(calls, otherwise, matched, std::env::consts::ARCH.try_into()?)?;
    BpfProgram::try_from(filter)
}

fn always(lists: &[&[c_long]]) -> Calls {
    lists.concat().into_iter().map(|call| (call, Vec::new())).collect()
}

fn none_of(argument: u8, values: impl IntoIterator<Item = c_int>) -> Result<SeccompRule, BackendError> {
    SeccompRule::new(values.into_iter().map(|value| compare(argument, Ne, value)).collect::<Result<_, _>>()?)
}

fn masked(argument: u8, mask: c_int, value: c_int) -> Result<SeccompRule, BackendError> {
    SeccompRule::new(vec![compare(argument, MaskedEq(mask.cast_unsigned().into()), value)?])
}

/// The kernel reads only the low half of these arguments, so the filter must too.
fn compare(argument: u8, operator: SeccompCmpOp, value: c_int) -> Result<SeccompCondition, BackendError> {
    SeccompCondition::new(argument, SeccompCmpArgLen::Dword, operator, value.cast_unsigned().into())
}
