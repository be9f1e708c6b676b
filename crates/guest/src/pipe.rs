//! The socket to the host. A frame is one line.

use std::io::{self, BufRead, BufReader, IoSlice, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

pub struct Pipe {
    socket: BufReader<UnixStream>,
    unread: Option<String>,
}

impl Pipe {
    /// Takes the socket from standard input, which then reads as empty, so that nothing else can take frames from it.
    pub fn from_stdin() -> io::Result<Self> {
        let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
        socket.local_addr()?;
        rustix::stdio::dup2_stdin(std::fs::File::open("/dev/null")?)?;
        Ok(Self { socket: BufReader::with_capacity(64 << 10, socket), unread: None })
    }

    /// Ends this process as soon as the host's end closes, however the host died and whatever JavaScript is doing.
    pub fn exit_with_host(&self) -> io::Result<()> {
        let socket = self.socket.get_ref().try_clone()?;
        let watch = move || {
            // macOS may miss a hang-up that follows data within one call.
            let timeout = cfg!(target_os = "macos").then_some(Duration::from_secs(1));
            while let Ok(false) = wait(&socket, PollFlags::HUP, timeout) {}
            host_is_gone()
        };
        std::thread::Builder::new().stack_size(64 << 10).spawn(watch).map(drop)
    }

    pub fn send(&mut self, frame: &[u8]) {
        let mut parts = &mut [IoSlice::new(frame), IoSlice::new(b"\n")][..];
        while !parts.is_empty() {
            match self.socket.get_mut().write_vectored(parts) {
                Ok(written) => IoSlice::advance_slices(&mut parts, written),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(_) => host_is_gone(),
            }
        }
    }

    /// Makes `frame` the next one to be received.
    pub fn unread(&mut self, frame: String) {
        self.unread = Some(frame);
    }

    /// Whether a frame has begun to arrive, which polling the socket would miss.
    pub fn has_input(&self) -> bool {
        self.unread.is_some() || !self.socket.buffer().is_empty()
    }

    /// The next frame, or `None` if none has begun to arrive within `timeout`.
    pub fn receive(&mut self, timeout: Option<Duration>) -> io::Result<Option<String>> {
        if self.unread.is_some() {
            return Ok(self.unread.take());
        }
        // A read that waits would also be woken each time that the host takes a frame.
        while !self.has_input() && !wait(self.socket.get_ref(), PollFlags::IN, timeout)? {
            if timeout.is_some() {
                return Ok(None);
            }
        }
        let mut frame = String::new();
        match self.socket.read_line(&mut frame) {
            Ok(_) if frame.ends_with('\n') => Ok(Some(frame)),
            _ => host_is_gone(),
        }
    }
}

impl AsFd for Pipe {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.get_ref().as_fd()
    }
}

/// Whether `event`, or the end of the socket, came in time.
fn wait(socket: &UnixStream, event: PollFlags, timeout: Option<Duration>) -> io::Result<bool> {
    wait_for_any(&mut [PollFd::new(socket, event)], timeout)
}

pub fn wait_for_any(polled: &mut [PollFd<'_>], timeout: Option<Duration>) -> io::Result<bool> {
    let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
    match poll(polled, timeout.as_ref()) {
        Ok(ready) => Ok(ready > 0),
        Err(Errno::INTR) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

fn host_is_gone() -> ! {
    // The guest leads a process group, which holds what it started and did not detach.
    rustix::process::kill_process_group(rustix::process::getpid(), rustix::process::Signal::KILL).ok();
    std::process::exit(0)
}
