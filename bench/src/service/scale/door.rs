//! The ways in to a run, behind one interface.

use std::fmt;
use std::path::Path;
use std::process::Command;

use pier_testkit::{BotApi, ScriptedModel};
use tempfile::TempDir;

use crate::Result;
use crate::home::{self, WIRE, repository};
use crate::service::server::{Program, Server};

/// Threads are numbered from 0 to below this.
pub const THREADS: u32 = 100;

#[derive(Clone, Copy)]
pub enum Door {
    Command,
    Http,
    Telegram,
    NodePackage,
}

impl fmt::Display for Door {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(["Command", "HTTP", "Telegram", "Node package"][*self as usize])
    }
}

pub enum Entrance {
    Command { home: TempDir, tools: usize },
    Server(Box<Server>, Option<BotApi>),
}

fn equip(command: &mut Command, tools: usize) -> &mut Command {
    let more = if tools > 0 { format!(",{}", repository("bench/tools.ts").display()) } else { String::new() };
    command.env("PI_PLUGINS", format!("./standard.ts{more}")).env("TOOLS", tools.to_string());
    command.env("PIER_MONTH_BUDGET_USD", "1000000")
}

impl Entrance {
    /// With the standard extension, and this many more tools.
    pub fn open(door: Door, model: &ScriptedModel, tools: usize) -> Result<Self> {
        let (program, telegram) = match door {
            Door::Command => return Ok(Self::Command { home: home::new_home(model)?, tools }),
            Door::Http => (Program::Pier, None),
            Door::Telegram => (Program::Pier, Some(BotApi::start())),
            Door::NodePackage => (Program::NodePackage, None),
        };
        let server = Server::start_with(program, model, |command| {
            equip(command, tools);
            if let Some(telegram) = &telegram {
                let users: Vec<_> = (1..=THREADS).map(|user| user.to_string()).collect();
                command.env("TELEGRAM_BOT_TOKEN", BotApi::TOKEN).env("TELEGRAM_API_ROOT", telegram.url());
                command.env("TELEGRAM_ALLOWED_USER_IDS", users.join(","));
            }
        })?;
        Ok(Self::Server(Box::new(server), telegram))
    }

    /// Gives `change` the home folder, while no process is running.
    pub fn while_closed(&mut self, change: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        match self {
            Self::Command { home, .. } => change(home.path()),
            Self::Server(server, _) => {
                let home = server.home().to_owned();
                server.restart(|| change(&home))?
            }
        }
    }

    /// Waits for the whole answer, and fails unless it is `answer`.
    pub fn run(&self, thread: u32, prompt: &str, answer: &str) -> Result<()> {
        let given = match self {
            Self::Server(server, None) => return server.client().run(Some(&thread.to_string()), prompt, answer),
            Self::Server(_, Some(telegram)) => chat(telegram, i64::from(thread) + 1, prompt, answer),
            Self::Command { home, tools } => {
                let mut pier = home::pier(home.path())?;
                equip(&mut pier, *tools).args([
                    "run",
                    "--thread",
                    &thread.to_string(),
                    "--model",
                    &WIRE.model(),
                    prompt,
                ]);
                let output = pier.output()?;
                String::from_utf8(if output.status.success() { output.stdout } else { output.stderr })?
            }
        };
        if !given.split_whitespace().eq(answer.split_whitespace()) {
            return Err(format!("the answer was {given:.300}").into());
        }
        Ok(())
    }
}

/// A long answer comes in several messages.
fn chat(telegram: &BotApi, chat: i64, prompt: &str, answer: &str) -> String {
    let (before, last_word) = (telegram.messages(chat).len(), answer.rsplit(' ').next().unwrap_or(answer));
    telegram.say(chat, prompt);
    telegram.wait_until("the answer's end", |telegram| {
        let texts: Vec<_> = telegram.messages(chat).into_iter().skip(before).map(|message| message.text).collect();
        texts.last()?.trim_end().ends_with(last_word).then(|| texts.join(" "))
    })
}
