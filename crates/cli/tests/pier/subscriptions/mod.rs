//! Subscription logins: `pier login`, and the entries of `auth.json` that Pier and Pi share.

mod issuer;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use pier_testkit::{Answer, ScriptedModel, Seen, block_until};
use serde_json::{Value, json};
use url::{Position, Url};

use crate::home::{Home, PIER, Ran, finish, finish_with_input, repository};
use issuer::Issuer;

const AUTH_FILE: &str = ".pi/agent/auth.json";

struct Account {
    provider: &'static str,
    home: Home,
    issuer: Issuer,
}

impl Account {
    fn new(provider: &'static str) -> Self {
        let home = Home::with_model(ScriptedModel::start(|_| Answer::text("Done")));
        let (url, models) =
            (format!("{}/v1", home.model.url()), json!([{ "id": "scripted", "api": "openai-responses" }]));
        let providers = json!({ "providers": { provider: { "baseUrl": url, "models": models } } });
        home.write(".pi/agent/models.json", &providers.to_string());
        Self { provider, home, issuer: Issuer::start() }
    }

    /// With the login that Pi would have stored, which has this many milliseconds left.
    fn logged_in(provider: &'static str, left: i64) -> Self {
        let account = Self::new(provider);
        let expires = pier_model::now_ms() + left;
        let login = json!({ "type": "oauth", "access": "access-token-0", "refresh": "refresh-token-0", "expires": expires, "clientId": "issued-client" });
        account
            .home
            .write(AUTH_FILE, &json!({ provider: login, "groq": { "type": "api_key", "key": "k" } }).to_string());
        account
    }

    fn command(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = self.home.command(program);
        command.args(arguments).env("PIER_LOGIN_URL", &self.issuer.server.url);
        command.env("PI_MODEL", format!("{}/scripted", self.provider));
        command
    }

    fn login(&self) -> Command {
        self.command(PIER, &["login", self.provider, "--sign-in"])
    }

    /// The command, and the page that it has asked to be opened.
    fn begin_login(&self) -> (Child, String) {
        let mut child = self.login().stdin(Stdio::piped()).spawn().unwrap();
        let page = await_line(&mut child, "pier: open ");
        (child, page)
    }

    /// The request of a run that must succeed.
    fn request(&self) -> Seen {
        finish(self.command(PIER, &["run", "Go"]).env("OPENAI_API_KEY", "sk-loses-to-a-login")).answer();
        self.home.model.requests().pop().unwrap()
    }

    fn stored(&self) -> Value {
        serde_json::from_str::<Value>(&self.home.read(AUTH_FILE)).unwrap_or_default()[self.provider].clone()
    }
}

fn visit(url: &Url) -> String {
    let (mut socket, mut reply) = (TcpStream::connect(url.authority()).unwrap(), String::new());
    write!(socket, "GET {} HTTP/1.0\r\n\r\n", &url[Position::BeforePath..]).unwrap();
    socket.read_to_string(&mut reply).unwrap();
    reply[9..12].into()
}

/// The rest of the first line of its standard error that starts this way.
fn await_line(child: &mut Child, start: &str) -> String {
    let mut lines = BufReader::new(child.stderr.as_mut().unwrap()).lines();
    lines.find_map(|line| line.unwrap().strip_prefix(start).map(String::from)).unwrap()
}

fn wait(child: Child) -> Ran {
    child.wait_with_output().unwrap().into()
}

#[test]
fn chatgpt_signs_in_from_a_pasted_address_and_is_not_sent_what_it_refuses() {
    let account = Account::new("openai");
    let mut hosts = Vec::new();
    for _ in 0..2 {
        let (mut child, page) = account.begin_login();
        let back = account.issuer.consent(&page);
        let forged = back.as_str().replace("state=", "state=x").replace("the-code", "another");
        writeln!(child.stdin.take().unwrap(), "nonsense\n{forged}\n {back}\r").unwrap();
        let ran = wait(child);
        assert!(ran.status == Some(0) && !ran.stderr.contains("token-"), "{ran:?}");
        hosts.push(page.split('&').find(|pair| pair.starts_with("ext_agent_host_id")).unwrap().to_owned());
    }
    assert_eq!(hosts[0], hosts[1]);

    let (stored, request) = (account.stored(), account.request());
    assert_eq!(
        [&stored["type"], &stored["clientId"], &stored["scopes"][5]],
        ["oauth", "issued-client", "chatgpt.tokens.use.direct"]
    );
    assert_eq!((request.headers["authorization"].as_str(), request.max_tokens), ("Bearer access-token-2", None));

    finish_with_input(&mut account.command(PIER, &["login", "openai"]), "sk-piped-key");
    let request = account.request();
    assert!(request.headers["authorization"] == "Bearer sk-piped-key" && request.max_tokens.is_some());
}

#[test]
fn openrouter_signs_in_when_the_browser_comes_back_and_ignores_other_callers() {
    let account = Account::new("openrouter");
    let (mut child, page) = account.begin_login();
    drop(child.stdin.take());
    let back = account.issuer.consent(&page);
    assert_eq!([visit(&back.join("/callback/guess?code=another").unwrap()), visit(&back)], ["400", "200"]);
    assert_eq!(wait(child).status, Some(0));
    assert_eq!(account.request().headers["authorization"], "Bearer sk-or-issued-key");

    let (child, page) = account.begin_login();
    visit(&account.issuer.consent(&page).join("?error=access_denied").unwrap());
    let ran = wait(child);
    assert!(ran.status == Some(1) && ran.stderr.contains("the provider answered access_denied"), "{ran:?}");
    assert_eq!(account.stored()["access"], "sk-or-issued-key");
}

#[test]
fn xai_signs_in_with_a_device_code_unless_it_is_denied_or_expires() {
    let account = Account::new("xai");
    let pending = (400, json!({ "error": "authorization_pending" }));
    for (error, cause) in [("access_denied", "it was denied"), ("expired_token", "the code has expired")] {
        account.issuer.state.lock().setbacks = vec![(400, json!({ "error": error })), pending.clone()];
        let ran = finish(&mut account.login());
        assert!(ran.status == Some(1) && ran.stderr.contains(cause) && account.stored().is_null(), "{ran:?}");
    }

    account.issuer.state.lock().setbacks = vec![(400, json!({ "error": "slow_down", "interval": 0.02 })), pending];
    let ran = finish(&mut account.login());
    assert!(
        ran.status == Some(0) && ran.stderr.contains("https://accounts.x.ai/device and confirm the code AB-12"),
        "{ran:?}"
    );
    assert_eq!(account.request().headers["authorization"], "Bearer access-token-1");

    let refused = finish(&mut account.command(PIER, &["login", "anthropic", "--sign-in"]));
    assert!(refused.failure().starts_with("Pier cannot sign in to anthropic"));
}

#[test]
fn many_processes_renew_a_login_once_and_outlast_a_passing_failure() {
    for provider in ["openai", "xai"] {
        let account = Account::logged_in(provider, -1);
        account.issuer.state.lock().setbacks = vec![(503, Value::Null)];

        let runs = [(); 3].map(|()| account.command(PIER, &["run", "Go"]).spawn().unwrap());

        assert!(runs.map(wait).iter().all(|ran| ran.answer() == "Done"));
        assert!(account.home.model.requests().iter().all(|it| it.headers["authorization"] == "Bearer access-token-1"));
        assert_eq!(
            (account.issuer.server.requests().len(), &account.stored()["refresh"]),
            (2, &json!("refresh-token-1"))
        );
        assert!(account.home.read(AUTH_FILE).contains("groq"));
    }
}

#[test]
fn a_login_that_cannot_be_renewed_serves_until_it_expires_and_then_says_what_to_do() {
    let [lasting, expired] = [240_000, -1].map(|left| Account::logged_in("xai", left));
    [&lasting, &expired].iter().for_each(|account| account.issuer.state.lock().issued = 7);
    assert_eq!(lasting.request().headers["authorization"], "Bearer access-token-0");

    let before = expired.home.read(AUTH_FILE);
    let ran = finish(&mut expired.command(PIER, &["run", "Go"]));
    assert!(ran.failure().ends_with("HTTP 400: invalid_grant: [redacted]; run `pier login xai`"), "{ran:?}");
    assert_eq!(expired.home.read(AUTH_FILE), before);
}

fn pi_renewal(account: &Account) -> Command {
    let script = repository("crates/cli/tests/pier/fixtures/pi-renewal.mjs");
    let mut command = account.command(&repository("node_modules/.bin/node"), &[&script, account.provider]);
    command.stdin(Stdio::piped());
    command
}

#[test]
fn pier_waits_for_real_pis_lock_and_uses_the_login_that_pi_renews() {
    for provider in ["openai", "xai"] {
        let account = Account::logged_in(provider, -1);
        let mut pi = pi_renewal(&account).spawn().unwrap();
        await_line(&mut pi, "holding the lock");
        let mut pier = account.command(PIER, &["run", "Go"]).spawn().unwrap();
        // Nothing shows that it is waiting, so it is given time not to.
        block_until(|| account.home.path(".local/state/pier").exists());
        std::thread::sleep(std::time::Duration::from_millis(300));
        assert!(pier.try_wait().unwrap().is_none() && account.issuer.server.requests().is_empty());

        drop(pi.stdin.take());

        assert_eq!((wait(pi).answer(), wait(pier).answer()), ("refresh-token-0", "Done"));
        assert_eq!(account.home.model.requests()[0].headers["authorization"], "Bearer access-token-1");
        assert_eq!(account.issuer.server.requests().len(), 1);
    }
}

#[test]
fn real_pi_waits_for_piers_lock_and_can_renew_the_login_that_pier_stores() {
    for provider in ["openai", "xai"] {
        let account = Account::logged_in(provider, -1);
        let held_up = account.issuer.state.lock();
        let pier = account.command(PIER, &["run", "Go"]).spawn().unwrap();
        block_until(|| account.issuer.server.requests().len() == 1);
        let mut pi = pi_renewal(&account).stdin(Stdio::null()).spawn().unwrap();
        await_line(&mut pi, "taking the lock");
        std::thread::sleep(std::time::Duration::from_millis(300));

        drop(held_up);

        assert_eq!((wait(pier).answer(), wait(pi).answer()), ("Done", "refresh-token-1"));
        assert_eq!(account.stored()["refresh"], "refresh-token-2");
    }
}
