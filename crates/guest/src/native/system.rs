//! `pier:native/system`: facts about this process and its machine.

use std::ffi::CStr;

use nix::sys::signal::Signal;
use nix::unistd::{self, User};
use rquickjs::convert::List;
use rquickjs::function::Func;
use rquickjs::{Object, Result};

use super::call::outcome;

/// Pairs each of the C library's constants with its name.
macro_rules! named {
    ($($name:ident)*) => { vec![$(List((stringify!($name), libc::$name))),*] };
}

type Named = Vec<List<(&'static str, i32)>>;

pub fn add(module: &Object<'_>) -> Result<()> {
    module.set("arch", arch())?;
    module.set("pid", std::process::id())?;
    module.set("parentId", Func::from(std::os::unix::process::parent_id))?;
    module.set("getuid", Func::from(|| unistd::getuid().as_raw()))?;
    module.set("geteuid", Func::from(|| unistd::geteuid().as_raw()))?;
    module.set("getgid", Func::from(|| unistd::getgid().as_raw()))?;
    module.set("getegid", Func::from(|| unistd::getegid().as_raw()))?;
    module.set("program", Func::from(program))?;
    module.set("parallelism", Func::from(|| std::thread::available_parallelism().map_or(1, usize::from)))?;
    module.set("uname", Func::from(uname))?;
    module.set("user", Func::from(|| outcome(user())))?;
    module.set("errorNumbers", Func::from(error_numbers))?;
    module.set("openFlags", Func::from(open_flags))?;
    let signals = || Signal::iterator().map(|signal| List((signal.as_str(), signal as i32))).collect::<Named>();
    module.set("signalNumbers", Func::from(signals))
}

fn arch() -> &'static str {
    match std::env::consts::ARCH {
        "x86_64" => "x64",
        "aarch64" => "arm64",
        other => other,
    }
}

/// A confined guest may be unable to read `/proc`, and then has only the name that it was started by.
fn program() -> Option<String> {
    let path = std::env::current_exe().ok().or_else(|| std::env::args_os().next().map(Into::into))?;
    Some(path.display().to_string())
}

fn uname() -> Vec<String> {
    let names = rustix::system::uname();
    let text = |name: &CStr| name.to_string_lossy().into_owned();
    [names.sysname(), names.nodename(), names.release(), names.version(), names.machine()].map(text).into()
}

fn user() -> nix::Result<List<(String, String, String)>> {
    let user = User::from_uid(unistd::geteuid())?.ok_or(nix::Error::ENOENT)?;
    Ok(List((user.name, user.dir.display().to_string(), user.shell.display().to_string())))
}

fn error_numbers() -> Named {
    named! {
        E2BIG EACCES EADDRINUSE EADDRNOTAVAIL EAFNOSUPPORT EAGAIN EALREADY EBADF EBADMSG EBUSY ECANCELED ECHILD
        ECONNABORTED ECONNREFUSED ECONNRESET EDEADLK EDESTADDRREQ EDOM EDQUOT EEXIST EFAULT EFBIG EHOSTUNREACH EIDRM
        EILSEQ EINPROGRESS EINTR EINVAL EIO EISCONN EISDIR ELOOP EMFILE EMLINK EMSGSIZE EMULTIHOP ENAMETOOLONG ENETDOWN
        ENETRESET ENETUNREACH ENFILE ENOBUFS ENODATA ENODEV ENOENT ENOEXEC ENOLCK ENOLINK ENOMEM ENOMSG ENOPROTOOPT
        ENOSPC ENOSR ENOSTR ENOSYS ENOTCONN ENOTDIR ENOTEMPTY ENOTSOCK ENOTSUP ENOTTY ENXIO EOPNOTSUPP EOVERFLOW EPERM
        EPIPE EPROTO EPROTONOSUPPORT EPROTOTYPE ERANGE EROFS ESPIPE ESRCH ESTALE ETIME ETIMEDOUT ETXTBSY EWOULDBLOCK
        EXDEV
    }
}

fn open_flags() -> Named {
    let portable = named! {
        O_RDONLY O_WRONLY O_RDWR O_CREAT O_EXCL O_NOCTTY O_TRUNC O_APPEND O_DIRECTORY O_NOFOLLOW O_SYNC O_DSYNC
        O_NONBLOCK
    };
    #[cfg(target_os = "linux")]
    let portable = portable.into_iter().chain(named!(O_NOATIME O_DIRECT)).collect();
    portable
}
