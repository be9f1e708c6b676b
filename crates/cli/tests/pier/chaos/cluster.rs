//! The processes of one deployment.

use std::fs::File;
use std::process::Child;
use std::thread::sleep;
use std::time::Duration;

use parking_lot::Mutex;
use pier_testkit::Postgres;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::home::{Home, PIER, repository};
use crate::http::{address_in, until_answered};

pub const LEASE: Duration = Duration::from_secs(1);
/// The API's place among the processes. The workers follow it.
pub const API: usize = 0;
const WORKERS: usize = 3;
const TOKEN: &str = "chaos-token-0123456789-0123456789-0123456789";

pub struct Cluster<'a> {
    home: &'a Home,
    processes: Mutex<Vec<Process>>,
    pub database: Postgres,
}

struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl<'a> Cluster<'a> {
    /// All start together, on an empty database.
    pub fn start(home: &'a Home) -> Self {
        let cluster = Self { home, processes: Mutex::default(), database: Postgres::start().unwrap() };
        *cluster.processes.lock() = (API..=WORKERS).map(|place| cluster.spawn(place)).collect();
        (API..=WORKERS).for_each(|place| cluster.until_listening(place));
        cluster
    }

    /// `kill -9`, and a new process in its place.
    pub fn replace(&self, place: usize) {
        self.signal(place, Signal::KILL);
        self.processes.lock()[place] = self.spawn(place);
        self.until_listening(place);
    }

    pub fn pause(&self, place: usize, length: Duration) {
        self.signal(place, Signal::STOP);
        sleep(length);
        self.signal(place, Signal::CONT);
    }

    /// Posts a run until the API takes it, as a careful client would.
    pub fn submit(&self, run: &Value) -> Value {
        until_answered(|| self.address(API), TOKEN, "POST", "/api/v1/runs", run).ok()
    }

    fn spawn(&self, place: usize) -> Process {
        let log = File::create(self.home.path(&format!("log-{place}"))).unwrap();
        let mut command = self.home.command(PIER);
        command.args(["serve", "--listen", "127.0.0.1:0", "--role", if place == API { "api" } else { "worker" }]);
        command
            .env("PIER_DATABASE_URL", self.database.url())
            .env("PIER_LEASE_SECONDS", LEASE.as_secs_f64().to_string())
            .env("PIER_API_TOKEN", TOKEN)
            .env("PI_PLUGINS", repository("crates/cli/tests/pier/fixtures/marking-tool.ts"))
            .env("MARKS", self.home.path("marks"))
            .env("WORKER", place.to_string());
        Process(command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap())
    }

    fn log(&self, place: usize) -> String {
        self.home.read(&format!("log-{place}"))
    }

    fn address(&self, place: usize) -> Option<String> {
        address_in(&self.log(place))
    }

    fn until_listening(&self, place: usize) {
        while self.address(place).is_none() {
            self.living(place);
            sleep(Duration::from_millis(5));
        }
    }

    /// No process may end of its own accord.
    fn living(&self, place: usize) -> Pid {
        let child = &mut self.processes.lock()[place].0;
        assert_eq!(child.try_wait().unwrap(), None, "{}", self.log(place));
        Pid::from_child(child)
    }

    fn signal(&self, place: usize, signal: Signal) {
        kill_process(self.living(place), signal).unwrap();
    }
}

impl Drop for Cluster<'_> {
    fn drop(&mut self) {
        for place in API..=WORKERS {
            if std::thread::panicking() {
                eprintln!("Process {place} said:\n{}", self.log(place));
            } else {
                self.living(place);
            }
        }
    }
}
