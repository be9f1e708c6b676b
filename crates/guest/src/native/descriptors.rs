//! The files and pipes that JavaScript has opened.
//!
//! JavaScript knows them by numbers that are never reused. So it cannot reach the host's socket, and a number that one
//! extension keeps too long never names another's file.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::rc::Rc;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;

use crate::pipe::{self, Pipe};

struct Table {
    files: BTreeMap<u32, Rc<File>>,
    last: u32,
}

thread_local! {
    static TABLE: RefCell<Table> = const { RefCell::new(Table { files: BTreeMap::new(), last: 2 }) };
}

pub fn insert(descriptor: impl Into<OwnedFd>) -> u32 {
    TABLE.with_borrow_mut(|table| {
        table.last += 1;
        table.files.insert(table.last, Rc::new(descriptor.into().into()));
        table.last
    })
}

/// The three standard numbers name the guest's empty input.
pub fn get(number: u32) -> io::Result<Rc<File>> {
    if number <= 2 {
        return Ok(Rc::new(io::stdin().as_fd().try_clone_to_owned()?.into()));
    }
    Ok(TABLE.with_borrow(|table| table.files.get(&number).cloned()).ok_or(Errno::BADF)?)
}

pub fn close(number: u32) -> Result<(), Errno> {
    TABLE.with_borrow_mut(|table| table.files.remove(&number)).map(drop).ok_or(Errno::BADF)
}

/// Waits until a reader or a writer is ready, and gives those that are. A frame from `host` ends the wait too.
pub fn wait(readers: &[u32], writers: &[u32], host: Option<&Pipe>, timeout: Option<Duration>) -> io::Result<Vec<u32>> {
    let reading = readers.iter().map(|number| (*number, PollFlags::IN));
    let wanted = reading.chain(writers.iter().map(|number| (*number, PollFlags::OUT)));
    let files = wanted.map(|(number, event)| Ok((number, get(number)?, event))).collect::<io::Result<Vec<_>>>()?;
    let mut polled: Vec<_> = files.iter().map(|(_, file, event)| PollFd::new(file, *event)).collect();
    polled.extend(host.map(|host| PollFd::new(host, PollFlags::IN)));
    pipe::wait_for_any(&mut polled, if host.is_some_and(Pipe::has_input) { Some(Duration::ZERO) } else { timeout })?;
    let ready = files.iter().zip(&polled).filter(|(_, polled)| !polled.revents().is_empty());
    Ok(ready.map(|((number, ..), _)| *number).collect())
}
