//! Three `pier serve` on one database, with three workspaces and a Telegram bot. The first process is never killed.

use std::fs::{self, File};
use std::process::{Child, Stdio};
use std::thread::sleep;
use std::time::Duration;

use fastrand::Rng;
use parking_lot::Mutex;
use pier_testkit::{BotApi, Postgres, ScriptedModel, block_until, children, is_alive};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::disk::Disk;
use crate::home::{Home, PIER};
use crate::http::{address_in, exchange};
use crate::registry::deployment::{Deployment, OWNER_TOKEN, with};

pub const PROCESSES: usize = 3;
/// The bot's users have the ids from 1 to this.
pub const CHATS: i64 = 200;
const MARKS: &str = "marks/all";

pub struct Fleet {
    /// The processes after the first.
    workers: Mutex<Vec<Worker>>,
    first: Deployment,
    program: String,
    variables: Vec<(&'static str, String)>,
    database: Option<Postgres>,
    pub telegram: BotApi,
    /// One for each workspace, with the default one's first.
    pub tokens: Vec<String>,
}

/// Dropping it is `kill -9`.
struct Worker {
    process: Child,
    address: String,
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl Fleet {
    pub fn start(model: ScriptedModel, disk: &Disk, database: Option<Postgres>) -> Self {
        let (home, telegram) = (Home::with_model(model), BotApi::start());
        home.write("plugins/mark.ts", include_str!("../fixtures/marking-tool.ts"));
        home.write(MARKS, "");
        fs::create_dir(home.path("tmp")).unwrap();
        let path = |relative| home.path(relative).display().to_string();
        let mut variables = vec![
            ("PI_DATA_DIR", disk.path().join("data").display().to_string()),
            ("TMPDIR", path("tmp")),
            ("PATH", std::env::var("PATH").unwrap()),
            ("PI_PLUGINS", format!("reminders,{}", path("plugins/mark.ts"))),
            ("MARKS", path(MARKS)),
            ("PI_LOG_LEVEL", "error".into()),
            ("PIER_API_TOKEN", OWNER_TOKEN.into()),
            ("PIER_LEASE_SECONDS", "3".into()),
            ("PIER_MONTH_BUDGET_USD", "1000000".into()),
            // Few, so that they are all in use before the gauges are compared.
            ("PIER_OPEN_THREADS", "16".into()),
            ("TELEGRAM_API_ROOT", telegram.url()),
            ("TELEGRAM_BOT_TOKEN", BotApi::TOKEN.into()),
            ("TELEGRAM_ALLOWED_USER_IDS", (1..=CHATS).map(|id| id.to_string()).collect::<Vec<_>>().join(",")),
        ];
        variables.extend(database.as_ref().map(|database| ("PIER_DATABASE_URL", database.url())));
        let program = std::env::var("PIER_BIN").unwrap_or_else(|_| PIER.into());
        let borrowed: Vec<_> = variables.iter().map(|(name, value)| (*name, value.as_str())).collect();
        let first = Deployment::start_program(&program, home, &borrowed);

        let grants = [format!("write={}", first.home.path("marks").display()), "env=MARKS".into()];
        let tenants = ["embedded", "node"].map(|engine| {
            let (tenant, entry) = (first.tenant(engine), first.entry("mark", "plugins/mark.ts", &["mark"]));
            tenant.register(&[&with(&entry, json!({ "execution": "sandboxed", "engine": engine, "grants": grants }))]);
            tenant.admin("POST", "/tokens", &json!({ "name": "soak" })).ok()["token"].as_str().unwrap().to_owned()
        });
        let tokens = [OWNER_TOKEN.to_owned()].into_iter().chain(tenants).collect();
        let fleet = Self { workers: Mutex::default(), first, program, variables, database, telegram, tokens };
        *fleet.workers.lock() = (1..PROCESSES).map(|_| fleet.spawn()).collect();
        fleet
    }

    pub fn home(&self) -> &Home {
        &self.first.home
    }

    pub fn survivor(&self) -> u32 {
        self.first.process.id()
    }

    /// `None` while that process is being replaced.
    pub fn address(&self, place: usize) -> Option<String> {
        match place.checked_sub(1) {
            None => Some(self.first.address.clone()),
            Some(worker) => self.workers.lock().get(worker).map(|worker| worker.address.clone()),
        }
    }

    /// Each call of the tool that ran.
    pub fn marks(&self) -> Vec<String> {
        self.home().read(MARKS).lines().map(|line| line.split(' ').next().unwrap().to_owned()).collect()
    }

    pub fn marked_bytes(&self) -> u64 {
        self.home().path(MARKS).metadata().unwrap().len()
    }

    pub fn kill_guest(&self, random: &mut Rng) {
        let workers: Vec<_> = self.workers.lock().iter().map(|worker| worker.process.id()).collect();
        let guests: Vec<_> = workers.into_iter().chain([self.survivor()]).flat_map(children).collect();
        // It may just have ended.
        random
            .choice(guests)
            .and_then(|guest| Pid::from_raw(guest.cast_signed()))
            .map(|guest| kill_process(guest, Signal::KILL));
    }

    /// Its guests must go with it. A new process takes its place.
    pub fn kill_worker(&self, random: &mut Rng) {
        let mut worker = self.workers.lock().swap_remove(random.usize(..PROCESSES - 1));
        assert_eq!(worker.process.try_wait().unwrap(), None, "a process ended of its own accord");
        let guests = children(worker.process.id());
        drop(worker);
        block_until(|| !guests.iter().copied().any(is_alive));
        let next = self.spawn();
        self.workers.lock().push(next);
    }

    /// PostgreSQL stops if it cannot write its log.
    pub fn revive_database(&self) {
        let Some(database) = &self.database else { return };
        let is_ready =
            || exchange(&self.first.address, "Accept: */*", "GET", "/readyz", &Value::Null).unwrap().status == 200;
        // This fails while it is running, or still stopping.
        while database.resume().is_err() && !is_ready() {
            sleep(Duration::from_millis(200));
        }
    }

    fn spawn(&self) -> Worker {
        let mut command = self.home().command(&self.program);
        command.args(["serve", "--listen", "127.0.0.1:0"]).envs(self.variables.iter().cloned());
        command.stdout(File::create(self.home().path("greeting")).unwrap()).stderr(Stdio::inherit());
        let mut worker = Worker { process: command.spawn().unwrap(), address: String::new() };
        while worker.address.is_empty() {
            assert_eq!(worker.process.try_wait().unwrap(), None, "a process did not start");
            sleep(Duration::from_millis(5));
            worker.address = address_in(&self.home().read("greeting")).unwrap_or_default();
        }
        worker
    }
}
