//! The answer on standard output, and progress on standard error.
//!
//! A terminal sees each reply as it arrives. Anything else gets the final answer alone, once it is known to be one.

use std::io::{IsTerminal, Write, stderr, stdout};

use pier_core::{CallLabel, Event, RunReport, ThreadInfo, ToolOutput};
use pier_model::{AssistantMessage, Part, StopReason, StreamEvent};
use serde_json::Value;
use unicode_width::UnicodeWidthChar;

use super::{Format, Stdout, say_problem};
use crate::failure::printable;

const ERASE_LINE: &str = "\r\x1b[K";
/// In columns, where standard error is not a terminal.
const LOG_WIDTH: usize = 200;

pub struct Text {
    streams: bool,
    /// Whether standard error is a terminal that can redraw a line.
    live: bool,
    dims: bool,
    thread: String,
    cursor: Cursor,
    /// Whether the latest reply is on the screen.
    reply_shown: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Cursor {
    LineStart,
    InReply,
    /// After a line that is erased by whatever comes next.
    InStatus,
}

impl Text {
    pub fn new() -> Self {
        let live = stderr().is_terminal() && std::env::var_os("TERM").is_some_and(|term| term != "dumb");
        let dims = live && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        let streams = stdout().is_terminal();
        Self { streams, live, dims, thread: String::new(), cursor: Cursor::LineStart, reply_shown: false }
    }

    fn stream(&mut self, delta: &str, stdout: &mut Stdout) {
        let delta = printable(delta);
        if self.streams && !delta.is_empty() {
            if self.cursor == Cursor::InStatus {
                self.start_line(stdout);
            }
            stdout.write(delta.as_bytes());
            self.cursor = if delta.ends_with('\n') { Cursor::LineStart } else { Cursor::InReply };
            self.reply_shown = true;
        }
    }

    fn progress(&mut self, text: &str, stdout: &mut Stdout) {
        self.start_line(stdout);
        write_stderr(&(self.styled_line(text) + "\n"));
    }

    fn status(&mut self, text: &str, stdout: &mut Stdout) {
        if self.live {
            self.start_line(stdout);
            write_stderr(&self.styled_line(text));
            self.cursor = Cursor::InStatus;
        }
    }

    fn start_line(&mut self, stdout: &mut Stdout) {
        match std::mem::replace(&mut self.cursor, Cursor::LineStart) {
            Cursor::LineStart => {}
            Cursor::InReply => stdout.write(b"\n"),
            Cursor::InStatus => write_stderr(ERASE_LINE),
        }
    }

    /// `text` on one line that does not wrap.
    fn styled_line(&self, text: &str) -> String {
        let columns = rustix::termios::tcgetwinsize(stderr()).map_or(0, |size| usize::from(size.ws_col));
        let mut room = if columns > 2 { columns - 2 } else { LOG_WIDTH };
        let mut line = String::new();
        for c in text.chars().map(|c| if c.is_control() { ' ' } else { c }) {
            let Some(left) = room.checked_sub(c.width().unwrap_or(0)) else {
                line.push('…');
                break;
            };
            room = left;
            line.push(c);
        }
        if self.dims { format!("\x1b[2m{line}\x1b[0m") } else { line }
    }
}

impl Format for Text {
    fn thread(&mut self, thread: &ThreadInfo) {
        self.thread.clone_from(&thread.name);
    }

    fn begin(&mut self, model: &str, stdout: &mut Stdout) {
        self.reply_shown = false;
        if self.live {
            self.progress(&format!("{model} · thread {}", self.thread), stdout);
            self.status("waiting for the thread's turn…", stdout);
        }
    }

    fn event(&mut self, event: &Event, stdout: &mut Stdout) {
        match event {
            Event::TurnStart { .. } => self.status("waiting for the model…", stdout),
            Event::MessageStart { message } if message.as_assistant().is_some() => self.reply_shown = false,
            Event::MessageUpdate { assistant_message_event, .. } => match assistant_message_event {
                StreamEvent::TextStart { .. } => self.start_line(stdout),
                StreamEvent::TextDelta { delta, .. } => self.stream(delta, stdout),
                StreamEvent::ThinkingStart { .. } => self.status("thinking…", stdout),
                StreamEvent::ToolcallStart { tool_name, .. } => self.status(&format!("→ {tool_name}…"), stdout),
                _ => {}
            },
            Event::MessageEnd { message } if message.as_assistant().is_some_and(is_silent) => {
                self.progress("the model ended its turn without saying anything", stdout);
            }
            Event::MessageEnd { message } if !self.reply_shown => {
                let remark = message.as_assistant().filter(|reply| reply.tool_calls().next().is_some());
                if let Some(remark) = remark.map(|reply| reply.text()).filter(|text| !text.trim().is_empty()) {
                    self.progress(remark.trim(), stdout);
                }
            }
            Event::ToolExecutionStart { call: CallLabel { tool_name, .. }, args } => {
                self.progress(&format!("→ {tool_name} {}", gist(args)), stdout);
            }
            Event::ToolExecutionUpdate { partial_result, .. } => {
                self.status(&format!("  {}", last_line(partial_result)), stdout);
            }
            Event::ToolExecutionEnd { call: CallLabel { tool_name, .. }, result, is_error: true, .. } => {
                self.progress(&format!("✗ {tool_name}: {}", Part::join_text(&result.content)), stdout);
            }
            Event::QueueUpdate { steering, .. } if !steering.is_empty() => {
                self.progress(&format!("queued for the next turn: {}", steering.join("; ")), stdout);
            }
            Event::CompactionStart { .. } => self.progress("summarising the thread to make room…", stdout),
            Event::CompactionEnd { error_message: Some(error), .. } => {
                self.progress(&format!("no summary: {error}"), stdout);
            }
            Event::AutoRetryStart { attempt, max_attempts, delay_ms, error_message } => {
                let seconds = delay_ms.div_ceil(1000);
                self.progress(&format!("retry {attempt} of {max_attempts} in {seconds} s: {error_message}"), stdout);
            }
            Event::ExtensionError(problem) => {
                self.start_line(stdout);
                say_problem(problem);
            }
            _ => {}
        }
    }

    fn end(&mut self, report: Option<&RunReport>, stdout: &mut Stdout) {
        self.start_line(stdout);
        let Some(RunReport { text, usage, .. }) = report else { return };
        if !self.reply_shown && !text.is_empty() {
            let text = if self.streams { printable(text) } else { text.clone() };
            stdout.write((text.strip_suffix('\n').unwrap_or(&text).to_owned() + "\n").as_bytes());
        }
        if self.live && usage.context_tokens() > 0 {
            let (input, output) = (usage.input + usage.cache_read + usage.cache_write, usage.output);
            self.progress(&format!("{input} tokens in, {output} out · ${:.4}", usage.cost.total), stdout);
        }
    }
}

fn is_silent(reply: &AssistantMessage) -> bool {
    reply.stop_reason == StopReason::Stop && reply.tool_calls().next().is_none() && reply.text().trim().is_empty()
}

/// The argument that says most about a call.
fn gist(arguments: &Value) -> String {
    let telling = ["command", "path"].iter().find_map(|name| arguments.get(name)?.as_str());
    telling.map_or_else(|| arguments.to_string(), str::to_owned)
}

fn last_line(output: &ToolOutput) -> &str {
    let text = output.content.iter().rev().find_map(Part::as_text).unwrap_or_default();
    text.trim_end().rsplit(['\n', '\r']).next().unwrap_or_default()
}

/// Progress that cannot be shown is not worth stopping for.
fn write_stderr(text: &str) {
    let _ = stderr().write_all(text.as_bytes());
}
