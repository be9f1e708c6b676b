use std::io;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::MetadataExt;

use rustix::fs::{Mode, OFlags};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities, set_no_new_privs};

use super::ConfineError;

/// The host ends a guest that uses over 1 GiB. This also binds its children, and an allocation too quick for the
/// host to see. It counts memory that is merely reserved, of which Node starts with 0.6 GiB.
const RESERVED_MEMORY: u64 = 2 << 30;

/// Landlock and capabilities bind only the calling thread and those that it starts later.
pub fn require_one_thread() -> Result<(), ConfineError> {
    // A folder has two links, and one for each folder in it.
    let has_more = std::fs::metadata("/proc/self/task").is_ok_and(|threads| threads.nlink() > 3);
    if has_more { Err(ConfineError::Threads) } else { Ok(()) }
}

pub fn give_up_privileges() -> rustix::io::Result<()> {
    lower(Resource::Data, RESERVED_MEMORY)?;
    lower(Resource::Core, 0)?;
    // Without this, root would regain its capabilities by running any program.
    set_no_new_privs(true)?;
    let none = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })
}

/// Gives up the controlling terminal, which a group's leader cannot do by starting a session.
pub fn leave_terminal() -> io::Result<()> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let Ok(terminal) = rustix::fs::open("/dev/tty", flags, Mode::empty()) else { return Ok(()) };
    #[expect(unsafe_code, reason = "rustix has no TIOCNOTTY")]
    // SAFETY: the descriptor is open, and this request takes no argument.
    let result = unsafe { libc::ioctl(terminal.as_raw_fd(), libc::TIOCNOTTY) };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Closes what came through `exec`, but for the standard three. All that Pier opens is marked close-on-exec.
pub fn close_inherited() -> io::Result<()> {
    for entry in std::fs::read_dir("/proc/self/fd")? {
        let number = entry?.file_name().to_str().and_then(|name| name.parse::<RawFd>().ok());
        let Some(descriptor) = number.filter(|number| *number > 2) else { continue };
        #[expect(unsafe_code, reason = "an inherited descriptor has no owner to drop")]
        // SAFETY: the calls take no pointers, and nothing in this process owns a descriptor without the mark.
        unsafe {
            if libc::fcntl(descriptor, libc::F_GETFD) == 0 {
                libc::close(descriptor);
            }
        }
    }
    Ok(())
}

/// Marks every descriptor but the standard three.
pub fn close_on_exec() -> io::Result<()> {
    #[expect(unsafe_code, reason = "rustix has no close_range")]
    // SAFETY: the call takes no pointers, and with this flag closes nothing yet.
    let result = unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

fn lower(resource: Resource, most: u64) -> rustix::io::Result<()> {
    let limit = Some(getrlimit(resource).current.map_or(most, |current| current.min(most)));
    setrlimit(resource, Rlimit { current: limit, maximum: limit })
}
