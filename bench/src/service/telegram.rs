//! The Telegram agent with all five built-ins on, against the Bot API stand-in.

use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, thread};

use pier_testkit::{Answer, BotApi, ScriptedModel, Seen, Turn};
use serde_json::json;
use tempfile::TempDir;

use super::server::{Program, Server};
use crate::home::repository;
use crate::{Result, usage};

const CHATS: i64 = 100;
/// As many as a chat may have.
const REMINDERS_PER_CHAT: usize = 100;
const REMINDER: &str = "Water the plants";
const SKILL: &str = "Does the chore with the number";
const TOOLS: [&str; 4] = ["web_search", "mcp__everything__echo", "helper", "remind"];

pub struct Figure {
    pub name: &'static str,
    measure: fn() -> Result<String>,
}

pub const FIGURES: [Figure; 3] = [
    Figure { name: "telegram-reply", measure: reply_time },
    Figure { name: "telegram-idle", measure: idle_memory },
    Figure { name: "telegram-start", measure: start_time },
];

pub fn report(figure: &Figure) -> Result<()> {
    println!("| `{}` | {} |", figure.name, (figure.measure)()?);
    Ok(())
}

fn reply_time() -> Result<String> {
    let agent = Agent::start(5)?;
    let times = |count| (0..count).map(|round| agent.greet(1 + round % 10)).collect::<Result<Vec<_>>>();
    times(20)?;
    let times = times(200)?;
    Ok(format!("{:.1} ms; 95th percentile {:.1} ms", percentile(&times, 50), percentile(&times, 95)))
}

fn idle_memory() -> Result<String> {
    let agent = Agent::start(5)?;
    agent.greet(1)?;
    agent.idle_memory()
}

fn start_time() -> Result<String> {
    let mut agent = Agent::start(500)?;
    let all_there = REMINDERS_PER_CHAT.to_string();
    for chat in 1..=CHATS {
        agent.ask(chat, "Remind", &all_there)?;
    }
    let (mut to_listen, mut to_answer) = (Vec::new(), Vec::new());
    for _ in 0..5 {
        // A kill before the last answer is on record would have it sent again.
        thread::sleep(Duration::from_millis(500));
        let before = agent.telegram.messages(1).len();
        let began = agent.server.restart(|| {
            agent.telegram.say(1, "Hello");
            Instant::now()
        })?;
        to_listen.push(began.elapsed());
        to_answer.push(agent.answered(1, before, &agent.greeting)? - began);
    }
    let memory = agent.idle_memory()?;
    for chat in 1..=CHATS {
        agent.ask(chat, "List", &all_there)?;
    }
    let [to_listen, to_answer] = [to_listen, to_answer].map(|times| percentile(&times, 50));
    Ok(format!("Listens after {to_listen:.0} ms and answers after {to_answer:.0} ms; {memory}"))
}

/// In milliseconds.
fn percentile(times: &[Duration], percent: usize) -> f64 {
    times.to_vec().select_nth_unstable(times.len() * percent / 100).1.as_secs_f64() * 1e3
}

struct Agent {
    server: Server,
    telegram: BotApi,
    /// What the model answers if it was offered everything.
    greeting: String,
    _model: ScriptedModel,
    _workdir: TempDir,
}

impl Agent {
    fn start(skills: usize) -> Result<Self> {
        let (telegram, model, workdir) = (BotApi::start(), ScriptedModel::start(reply), tempfile::tempdir()?);
        furnish(workdir.path(), skills)?;
        let users: Vec<_> = (1..=CHATS).map(|user| user.to_string()).collect();
        let server = Server::start_with(Program::Pier, &model, |pier| {
            pier.env("PI_PLUGINS", "search,mcp,skills,helpers,reminders").env("PI_WORKDIR", workdir.path());
            pier.env("TELEGRAM_BOT_TOKEN", BotApi::TOKEN).env("TELEGRAM_API_ROOT", telegram.url());
            pier.env("TELEGRAM_ALLOWED_USER_IDS", users.join(",")).env("TAVILY_API_KEY", "no-search-is-made");
        })?;
        Ok(Self { server, telegram, greeting: greeting(TOOLS.len(), skills), _model: model, _workdir: workdir })
    }

    fn greet(&self, chat: i64) -> Result<Duration> {
        self.ask(chat, "Hello", &self.greeting)
    }

    /// The time from the update's arrival at a waiting poll to the answer's arrival in the chat.
    fn ask(&self, chat: i64, text: &str, answer: &str) -> Result<Duration> {
        self.telegram.wait_until("a poll", |telegram| telegram.is_polling().then_some(()));
        // People do not answer at once, and the previous run may be tidying up.
        thread::sleep(Duration::from_millis(25));
        let (before, began) = (self.telegram.messages(chat).len(), Instant::now());
        self.telegram.say(chat, text);
        Ok(self.answered(chat, before, answer)? - began)
    }

    fn answered(&self, chat: i64, before: usize, answer: &str) -> Result<Instant> {
        let message = self.telegram.wait_for_messages(chat, before + 1).swap_remove(before);
        if message.text != answer {
            return Err(format!("expected {answer:?}, and the bot said {:?}", message.text).into());
        }
        Ok(message.at)
    }

    /// Without the MCP server, which is not Pier's.
    fn idle_memory(&self) -> Result<String> {
        thread::sleep(Duration::from_secs(2));
        Ok(format!("{:.1} MB", usage::own_memory(self.server.pid()).ok_or("Pier has ended")? as f64 / 1e6))
    }
}

fn furnish(workdir: &Path, skills: usize) -> Result<()> {
    let script = repository("node_modules/@modelcontextprotocol/server-everything/dist/index.js");
    let server = json!({ "command": repository("node_modules/.bin/node"), "args": [script] });
    fs::write(workdir.join(".mcp.json"), json!({ "mcpServers": { "everything": server } }).to_string())?;
    for number in 0..skills {
        let folder = workdir.join(format!("skills/chore-{number}"));
        fs::create_dir_all(&folder)?;
        let steps = "Take the next step.\n".repeat(100);
        fs::write(
            folder.join("SKILL.md"),
            format!("---\nname: chore-{number}\ndescription: {SKILL} {number}\n---\n{steps}"),
        )?;
    }
    Ok(())
}

fn greeting(tools: usize, skills: usize) -> String {
    format!("Hello. I have {tools} of the plugins' tools and {skills} skills.")
}

/// Each answer counts what the request held, so that a wrong one shows.
fn reply(request: &Seen) -> Answer {
    let asked = request.turns.iter().rev().find_map(|turn| if let Turn::User(text) = turn { Some(text) } else { None });
    let results = request.latest_results();
    let add = json!({ "op": "add", "text": REMINDER, "in": 24 * 60, "every": "daily" });
    match (asked.map(String::as_str), results.is_empty()) {
        (Some("Remind"), true) => {
            let first = Answer::call("remind", add.clone());
            (1..REMINDERS_PER_CHAT).fold(first, |answer, _| answer.and_call("remind", add.clone()))
        }
        (Some("Remind"), false) => Answer::text(results.len().to_string()),
        (Some("List"), true) => Answer::call("remind", json!({ "op": "list" })),
        (Some("List"), false) => Answer::text(results.concat().matches(REMINDER).count().to_string()),
        _ => {
            let tools = request.tools.iter().filter(|tool| TOOLS.contains(&tool.name.as_str())).count();
            Answer::text(greeting(tools, request.system.matches(SKILL).count()))
        }
    }
}
