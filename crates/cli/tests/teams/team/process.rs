//! The processes of a deployment, which share a home and a log.

use std::fs::File;
use std::process::Child;

use pier_testkit::{block_until, cap_memory, children, eventually, is_alive};

use crate::home::{Home, PIER};

pub const LOG: &str = "log";
const GREETING: &str = "greeting";

/// Dropping it is `kill -9`.
pub struct Process(Child);

/// With the variables that every process gets.
pub struct Launcher(Vec<(String, String)>);

impl Launcher {
    pub fn new(variables: &[(&str, &str)]) -> Self {
        cap_memory();
        Self(variables.iter().map(|&(name, value)| (name.into(), value.into())).collect())
    }

    /// With its URL and the token for the first account.
    pub async fn first(&self, home: &Home) -> (Process, String, String) {
        let (process, greeting) =
            self.listen(home, "127.0.0.1:0").await.unwrap_or_else(|| panic!("{}", home.read(LOG)));
        let last_words: Vec<_> = greeting.lines().filter_map(|line| line.rsplit(' ').next()).collect();
        (process, last_words[0].into(), last_words[1].into())
    }

    /// Another test's connection may have the port for a moment.
    pub async fn again(&self, home: &Home, url: &str) -> Process {
        eventually("the port", async || self.listen(home, url.trim_start_matches("http://")).await).await.0
    }

    pub fn worker(&self, home: &Home) -> Process {
        self.spawn(home, &["--listen", "127.0.0.1:0", "--role", "worker"], "greeting-of-a-worker")
    }

    /// `None` if it exits.
    async fn listen(&self, home: &Home, address: &str) -> Option<(Process, String)> {
        let mut process = self.spawn(home, &["--listen", address], GREETING);
        let greeting = eventually("the greeting", async || match process.0.try_wait().unwrap() {
            Some(_) => Some(None),
            None => Some(home.read(GREETING)).filter(|text| text.ends_with('\n')).map(Some),
        });
        greeting.await.map(|greeting| (process, greeting))
    }

    fn spawn(&self, home: &Home, arguments: &[&str], output: &str) -> Process {
        let log = File::options().create(true).append(true).open(home.path(LOG)).unwrap();
        let mut command = home.command(PIER);
        command.arg("serve").args(arguments).envs(self.0.iter().cloned());
        Process(command.stdout(File::create(home.path(output)).unwrap()).stderr(log).spawn().unwrap())
    }
}

impl Process {
    /// `kill -9`, and a wait for its sandboxes. They outlive it by a moment, in which git may repeat a request.
    pub fn kill(self) {
        let children = children(self.0.id());
        drop(self);
        block_until(|| !children.iter().copied().any(is_alive));
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
