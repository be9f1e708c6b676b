use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, ChildStdout, Command};
use std::time::Duration;

use pier_testkit::ScriptedModel;
use serde_json::{Value, json};
use tempfile::TempDir;
use ureq::Agent;
use ureq::http::{Request, Response};

use crate::Result;
use crate::home::{self, WIRE};

const TOKEN: &str = "token-of-the-benchmarks-owner";
pub const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, Debug)]
pub enum Program {
    Sdk,
    Durable,
    Pier,
    NodePackage,
    RustCrate,
}

impl Program {
    pub fn command(self, home: &Path) -> Result<Command> {
        let mut command = match self {
            Self::Sdk => home::node("bench/peers/sdk.ts", home),
            Self::Durable => home::node("bench/peers/durable/main.ts", home),
            Self::NodePackage => home::node("bench/peers/agent.ts", home),
            Self::RustCrate => home::command(&home::built("pier-bench-agent")?, home),
            Self::Pier => {
                let mut pier = home::pier(home)?;
                pier.args(["serve", "--listen", "127.0.0.1:0"]).env("PIER_API_TOKEN", TOKEN);
                pier.env("PI_PLUGINS", home.join("standard.ts"));
                pier
            }
        };
        command.env("PI_PROVIDER", WIRE.provider()).env("PI_MODEL", "scripted").env("PIER_BIN", home::built("pier")?);
        Ok(command)
    }
}

/// A process that takes runs over HTTP. Dropping it kills it.
pub struct Server {
    program: Program,
    command: Command,
    process: Child,
    output: BufReader<ChildStdout>,
    url: String,
    home: TempDir,
}

impl Server {
    pub fn start(program: Program, model: &ScriptedModel) -> Result<Self> {
        Self::start_with(program, model, |_| {})
    }

    pub fn start_with(program: Program, model: &ScriptedModel, adjust: impl FnOnce(&mut Command)) -> Result<Self> {
        let home = home::new_home(model)?;
        let mut command = program.command(home.path())?;
        adjust(&mut command);
        let mut process = command.stderr(File::create(home.path().join("log"))?).spawn()?;
        let output = BufReader::new(process.stdout.take().ok_or("no standard output")?);
        let mut server = Self { program, command, process, output, url: String::new(), home };
        server.url = server.announced()?;
        Ok(server)
    }

    /// Kills it, lets `meanwhile` happen, and starts it again in the same home.
    pub fn restart<T>(&mut self, meanwhile: impl FnOnce() -> T) -> Result<T> {
        self.process.kill()?;
        self.process.wait()?;
        let outcome = meanwhile();
        self.process = self.command.spawn()?;
        self.output = BufReader::new(self.process.stdout.take().ok_or("no standard output")?);
        self.url = self.announced()?;
        Ok(outcome)
    }

    /// The last word of the next line that it prints: first its URL, then Pier's set-up token.
    pub fn announced(&mut self) -> Result<String> {
        let mut line = String::new();
        self.output.read_line(&mut line)?;
        Ok(line.split_whitespace().last().ok_or_else(|| self.failure("it did not start"))?.into())
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    /// A client of the default workspace.
    pub fn client(&self) -> Client<'_> {
        self.client_of(TOKEN)
    }

    pub fn client_of(&self, token: &str) -> Client<'_> {
        self.client_with(vec![("authorization", format!("Bearer {token}"))])
    }

    /// Makes the first account, and gives a client that is logged in to it.
    pub fn first_operator(&self, setup_token: &str) -> Result<Client<'_>> {
        let mut client = self.client_with(vec![("origin", self.url.clone())]);
        let account = json!({ "token": setup_token, "name": "bench", "password": "password-of-the-benchmarks" });
        let login = client.send("POST", "/api/admin/setup", &account)?;
        let cookie = login.headers().get("set-cookie").and_then(|cookie| cookie.to_str().ok()?.split(';').next());
        client.headers.push(("cookie", cookie.ok_or("the login has no cookie")?.into()));
        client.headers.push(("x-csrf-token", text(&login, "csrfToken")?));
        Ok(client)
    }

    fn client_with(&self, headers: Vec<(&'static str, String)>) -> Client<'_> {
        let config = Agent::config_builder().proxy(None).http_status_as_error(false).timeout_global(Some(PATIENCE));
        Client { server: self, agent: config.build().into(), headers }
    }

    fn failure(&self, cause: &str) -> String {
        let log = fs::read_to_string(self.home.path().join("log")).unwrap_or_default();
        let lines: Vec<_> = log.lines().collect();
        format!("{:?} failed: {cause}\n{}", self.program, lines[lines.len().saturating_sub(20)..].join("\n"))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// One connection, kept from run to run.
pub struct Client<'a> {
    server: &'a Server,
    agent: Agent,
    headers: Vec<(&'static str, String)>,
}

impl Client<'_> {
    /// Waits for the run's end, and fails unless it gives `answer`.
    pub fn run(&self, thread: Option<&str>, prompt: &str, answer: &str) -> Result<()> {
        let run = self.send("POST", "/api/v1/runs", &json!({ "prompt": prompt, "thread": thread, "wait": true }))?;
        if run.body()["text"] != answer {
            return Err(self.server.failure(&run.body().to_string()).into());
        }
        Ok(())
    }

    /// Fails if the request is refused. A reply without JSON has a null body.
    pub fn send(&self, method: &str, path: &str, body: &Value) -> Result<Response<Value>> {
        let request = Request::builder().method(method).uri(format!("{}{path}", self.server.url));
        let request = self.headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
        let reply = self.agent.run(request.header("content-type", "application/json").body(body.to_string())?);
        let mut reply = reply.map_err(|error| self.server.failure(&error.to_string()))?;
        let body = reply.body_mut().with_config().limit(u64::MAX).read_to_string()?;
        if !reply.status().is_success() {
            return Err(self.server.failure(&format!("{method} {path}: {body}")).into());
        }
        Ok(reply.map(|_| serde_json::from_str(&body).unwrap_or_default()))
    }
}

pub fn text(reply: &Response<Value>, field: &str) -> Result<String> {
    Ok(reply.body()[field].as_str().ok_or_else(|| format!("the reply has no {field}"))?.into())
}
