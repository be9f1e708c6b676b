//! Standard input: a piped prompt before the run, and lines typed at the terminal during it.

use std::io::{IsTerminal, Read, stdin, stdout};
use std::time::Duration;

use pier_core::LARGEST_INPUT;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::FileType;
use tokio::sync::mpsc;

use super::Arguments;
use crate::failure::{Failure, say};

/// The prompt, or `None` if a thread is to be resumed.
pub fn read_prompt(arguments: &Arguments) -> Result<Option<String>, Failure> {
    let prompt = match arguments.prompt.as_deref() {
        None if arguments.thread.is_some() => {
            let piped = if is_piped() { read_to_end()? } else { String::new() };
            return Ok(Some(piped).filter(|piped| !piped.trim().is_empty()));
        }
        None if stdin().is_terminal() => String::new(),
        None | Some("-") => read_to_end()?,
        Some(typed) if is_piped() => match read_to_end()?.trim_end() {
            "" => typed.to_owned(),
            piped => format!("{piped}\n\n{typed}"),
        },
        Some(typed) => typed.to_owned(),
    };
    if prompt.trim().is_empty() {
        return Err(Failure::usage("give a prompt, as in: pier run \"What is in this folder?\""));
    }
    Ok(Some(prompt))
}

/// Not sockets: Node hands its children one that it never closes.
fn is_piped() -> bool {
    let kind = rustix::fs::fstat(stdin()).map(|stat| FileType::from_raw_mode(stat.st_mode));
    matches!(kind, Ok(FileType::Fifo | FileType::RegularFile))
}

fn read_to_end() -> Result<String, Failure> {
    if !wait_for_input(Some(&Timespec { tv_sec: 2, tv_nsec: 0 })) {
        say("waiting for standard input to end (redirect it from /dev/null if there is none)");
    }
    let mut bytes = Vec::new();
    stdin().take(LARGEST_INPUT as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > LARGEST_INPUT {
        return Err(Failure::new(format!("standard input is larger than {} MiB", LARGEST_INPUT >> 20)));
    }
    Ok(pier_config::decode_text(&bytes))
}

fn wait_for_input(timeout: Option<&Timespec>) -> bool {
    poll(&mut [PollFd::new(&stdin(), PollFlags::IN)], timeout).is_ok_and(|ready| ready > 0)
}

/// Lines typed while Pier has the terminal to itself. Without a terminal there are none.
pub fn typed_lines() -> mpsc::UnboundedReceiver<String> {
    let (sender, lines) = mpsc::unbounded_channel();
    if stdin().is_terminal() && stdout().is_terminal() {
        std::thread::spawn(move || {
            while !sender.is_closed() {
                // A background job that reads its terminal is stopped.
                if !wait_for_input(None) || rustix::termios::tcgetpgrp(stdin()) != Ok(rustix::process::getpgrp()) {
                    std::thread::sleep(Duration::from_millis(100));
                    continue;
                }
                match read_burst() {
                    Some(typed) if typed.trim().is_empty() => {}
                    Some(typed) => _ = sender.send(typed.trim().to_owned()),
                    None => return,
                }
            }
        });
    }
    lines
}

/// Lines that arrive together were pasted, and are one message. `None` at the end of input.
fn read_burst() -> Option<String> {
    let mut text = String::new();
    while stdin().read_line(&mut text).ok()? > 0 && wait_for_input(Some(&Timespec { tv_sec: 0, tv_nsec: 20_000_000 })) {
    }
    Some(text).filter(|text| !text.is_empty())
}
