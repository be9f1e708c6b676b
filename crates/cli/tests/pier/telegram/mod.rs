//! The Telegram bot in real processes. `pier-telegram`'s tests cover the chat in depth.

mod builtins;
mod extensions;
mod kills;
mod workers;

use std::fs::File;
use std::process::Child;

use pier_testkit::{Answer, BotApi, ScriptedModel, Seen, Turn};
use rustix::process::{Pid, Signal, kill_process};

use crate::home::{Home, PIER};

/// An allowed user, and so also their private chat.
const ANN: i64 = 11;

/// A user's machine, with an env file that names the stand-in's bot.
struct Host {
    home: Home,
    api: BotApi,
}

/// Dropping it is `kill -9`.
struct Process(Child);

impl Host {
    fn new(model: ScriptedModel, more_lines: &str) -> Self {
        let (home, api) = (Home::with_model(model), BotApi::start());
        let (root, token) = (api.url(), BotApi::TOKEN);
        let lines =
            format!("TELEGRAM_API_ROOT={root}\nTELEGRAM_BOT_TOKEN={token}\nTELEGRAM_ALLOWED_USER_IDS=11,12,13,14");
        home.write("env", &format!("{lines}\nPI_LOG_LEVEL=debug\n{more_lines}\n"));
        Self { home, api }
    }

    fn serve(&self, variables: &[(&str, &str)]) -> Process {
        let log = File::options().create(true).append(true).open(self.home.path("log")).unwrap();
        let mut command = self.home.command(PIER);
        command.args(["serve", "--listen", "127.0.0.1:0", "--env-file", "../env"]).envs(variables.iter().copied());
        Process(command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap())
    }

    fn texts(&self, chat: i64) -> Vec<String> {
        self.api.messages(chat).into_iter().map(|message| message.text.trim().to_owned()).collect()
    }

    /// Waits until Ann's chat ends in these messages.
    #[track_caller]
    fn expect(&self, last: &[&str]) {
        let last: Vec<_> = last.iter().map(ToString::to_string).collect();
        self.api.wait_until(&format!("{last:?}"), |_| self.texts(ANN).ends_with(&last).then_some(()));
    }

    #[track_caller]
    fn until(&self, what: &str, holds: impl Fn() -> bool) {
        self.api.wait_until(what, |_| holds().then_some(()));
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let log = self.home.read("log");
        if std::thread::panicking() {
            return eprintln!("{log}");
        }
        assert_eq!(self.api.rejections(), [""; 0]);
        assert!(!log.contains(BotApi::TOKEN.split_once(':').unwrap().1), "{log}");
    }
}

impl Process {
    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
    }

    fn terminate(mut self) {
        self.signal(Signal::TERM);
        assert!(self.0.wait().unwrap().success());
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn user_texts(turns: &[Turn]) -> Vec<&str> {
    turns.iter().filter_map(|turn| if let Turn::User(text) = turn { Some(text.as_str()) } else { None }).collect()
}

/// Makes the call in `call TOOL JSON` and repeats its result, and otherwise repeats the message.
fn obedient_model() -> ScriptedModel {
    ScriptedModel::start(|request: &Seen| {
        let said = user_texts(&request.turns).pop().unwrap();
        match (&request.latest_results()[..], said.strip_prefix("call ").and_then(|rest| rest.split_once(' '))) {
            ([result, ..], _) => Answer::text(format!("result: {result}")),
            ([], Some((tool, arguments))) => Answer::default().and_raw_call(tool, arguments),
            ([], None) => Answer::text(format!("re: {said}")),
        }
    })
}
