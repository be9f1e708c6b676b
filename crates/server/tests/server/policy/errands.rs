//! The base of the built-ins for teams, through one that runs errands in the background.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use pier_core::ToolFault;
use pier_model::Tool;
use pier_service::team::{Batch, Caller, Declaration, Job, Origin, Record, Settings, Stored, TeamPlugin, TeamTool};
use pier_service::{Actor, Login, Operator, Revised, Service, ServiceError, Workspace, token};
use pier_store::DEFAULT_WORKSPACE;
use pier_testkit::until;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use super::team::{Process, Team, begin, call, ended, obedient_model, run};
use crate::harness::Deployment;

const SECRET: &str = "sk-first-0123456789abcdef";
const RENEWED: &str = "sk-second-0123456789abcdef";

/// An errand ends, and a `wait` call returns, when `gate` lets it.
struct Errands {
    starts: AtomicUsize,
    gate: Semaphore,
}

#[derive(Default, Serialize, Deserialize)]
struct ErrandSettings {}

#[derive(Serialize, Deserialize)]
struct Errand {
    origin: Origin,
    is_cancelled: bool,
}

struct ErrandTool(Arc<Errands>);

struct Plugin(Arc<Errands>);

impl Settings for ErrandSettings {
    const PLUGIN: &'static str = "errands";
}

impl Stored for Errand {
    const KIND: &'static str = "errands.errand";
}

#[async_trait]
impl TeamPlugin for Plugin {
    fn declaration(&self) -> &'static Declaration {
        &Declaration { name: "errands", title: "Errands", summary: "Runs errands.", tools: &["errand"] }
    }

    fn is_enabled(&self, _: &Workspace) -> bool {
        true
    }

    fn tools(&self, _: &Workspace) -> Vec<Arc<dyn TeamTool>> {
        vec![Arc::new(ErrandTool(self.0.clone()))]
    }

    async fn work(&self, job: &Job) -> Result<(), ServiceError> {
        self.0.starts.fetch_add(1, Ordering::SeqCst);
        loop {
            let errand = job.records.get::<Errand>(&job.key).await?.unwrap();
            let text = tokio::select! {
                () = async {}, if errand.value.is_cancelled => "Cancelled.".to_owned(),
                _ = self.0.gate.acquire() => format!("Fetched {SECRET}."),
                () = job.changed() => continue,
            };
            let batch =
                Batch::default().notice(&errand.value.origin, &job.key, text).save(&Record { due_at: None, ..errand });
            return job.records.commit(batch).await.map(drop);
        }
    }
}

#[async_trait]
impl TeamTool for ErrandTool {
    fn tool(&self) -> Tool {
        Tool { name: "errand".into(), description: "Runs one.".into(), parameters: json!({ "type": "object" }) }
    }

    fn faults(&self) -> Vec<&'static str> {
        vec!["listed"]
    }

    async fn run(&self, caller: &Caller, arguments: Value) -> Result<Value, ToolFault> {
        match arguments["op"].as_str().unwrap() {
            "start" => {
                let mut errand = Record::new("one", Errand { origin: caller.origin(), is_cancelled: false }).due_now();
                Ok(caller.records().save(&mut errand).await?.into())
            }
            "cancel" => {
                let cancel = |errand: &mut Record<Errand>| !std::mem::replace(&mut errand.value.is_cancelled, true);
                Ok(caller.records().update("one", cancel).await?.is_some().into())
            }
            "wait" => {
                self.0.starts.fetch_add(1, Ordering::SeqCst);
                self.0.gate.acquire().await.unwrap().forget();
                Ok(format!("{SECRET} {RENEWED}").into())
            }
            "look" => {
                let said: Vec<_> =
                    caller.messages().await?.into_iter().map(|it| (it.text, it.run == caller.run)).collect();
                Ok(json!([caller.is_private, caller.is_interactive, said]))
            }
            "listed" => Err(ToolFault::new("listed", "a private detail")),
            _ => Err(ToolFault::new("unlisted", "a private detail")),
        }
    }
}

impl Errands {
    fn new() -> Arc<Self> {
        Arc::new(Self { starts: AtomicUsize::new(0), gate: Semaphore::new(0) })
    }

    async fn start(self: &Arc<Self>, team: &Team) -> Process {
        let plugin = Arc::new(Plugin(self.clone()));
        team.start_after(move |service| service.team().register(plugin)).await
    }

    async fn until_starts(&self, count: usize) {
        until(async || self.starts.load(Ordering::SeqCst) == count).await;
    }
}

async fn operator(service: &Service) -> Actor {
    let owner = Actor::of_member(service.workspaces.snapshot(DEFAULT_WORKSPACE).await.unwrap(), "owner").unwrap();
    Actor { operator: Some(Operator { id: "o".into(), name: "o".into() }), ..owner }
}

async fn save(process: &Process, revision: i64) -> Result<i64, String> {
    let (service, document) = (process.service(), Revised { revision, value: ErrandSettings {} });
    let saved = service.team().save(&operator(&service).await, document, &[("token", Some(SECRET))]).await;
    saved.map(|saved| saved.revision).map_err(|error| error.code.into())
}

async fn start(team: Team) -> (Team, Process, Arc<Errands>) {
    let errands = Errands::new();
    let process = errands.start(&team).await;
    save(&process, 0).await.unwrap();
    (team, process, errands)
}

async fn notices(caller: &crate::harness::Caller) -> Vec<Value> {
    let read = async || caller.get("/api/v1/threads/t/notices").await.ok().as_array().unwrap().clone();
    until(async || !read().await.is_empty()).await;
    read().await.iter().map(|notice| notice["text"].clone()).collect()
}

#[tokio::test]
async fn a_save_stops_runs_and_a_renewal_does_not_and_neither_secret_is_shown() {
    let (team, process, errands) = start(Team::new(obedient_model()).await).await;
    let (owner, service, wait) = (team.owner(&process), process.service(), json!([["errand", { "op": "wait" }]]));
    let renew = async || {
        let changes = [("token", Some(RENEWED))];
        service.team().renew::<ErrandSettings>(DEFAULT_WORKSPACE, ("token", SECRET), &changes).await.unwrap()
    };

    let renewed = begin(&owner, "t", wait.clone()).await;
    errands.until_starts(1).await;
    assert_eq!([renew().await, renew().await], [true, false]);
    errands.gate.add_permits(1);
    let renewed = ended(&owner, &renewed).await;
    assert!(renewed["state"] == "completed" && !renewed["text"].as_str().unwrap().contains("sk-"), "{renewed}");
    assert_eq!(operator(&service).await.workspace.sealed::<ErrandSettings>("token"), Some(RENEWED));

    let stopped = begin(&owner, "t", wait).await;
    errands.until_starts(2).await;
    assert_eq!([save(&process, 0).await, save(&process, 1).await], [Err("version_conflict".into()), Ok(2)]);
    assert_eq!(ended(&owner, &stopped).await["error"]["code"], "extension_configuration_changed");
    let audit = service.workspaces.audit(&operator(&service).await.workspace, None, 9).await.unwrap();
    let saves: Vec<_> = audit.iter().map(|entry| (&*entry.action, &*entry.target, entry.version)).collect();
    assert_eq!(saves, [("plugins.save", "errands", Some(2)), ("plugins.save", "errands", Some(1))]);
}

#[tokio::test]
async fn a_job_outlives_its_process_and_its_notice_is_told_once() {
    let (team, process, errands) = start(Team::new(obedient_model()).await).await;
    // Without a run, since an open thread would keep the killed service's lock alive in this process.
    let errand = Errand { origin: Origin { member: "owner".into(), thread: "t".into() }, is_cancelled: false };
    let mut errand = Record::new("one", errand).due_now();
    assert!(process.service().team().records(DEFAULT_WORKSPACE).save(&mut errand).await.unwrap());
    errands.until_starts(1).await;
    let other = errands.start(&team).await;

    process.kill().await;
    errands.until_starts(2).await;
    let owner = team.owner(&other);
    run(&owner, "t", json!([])).await;
    errands.gate.add_permits(1);

    let told = notices(&owner).await;
    assert!(told.len() == 1 && !told[0].to_string().contains(SECRET), "{told:?}");
    run(&owner, "t", json!([])).await;
    run(&owner, "t", json!([])).await;
    assert_eq!(team.last_request().body.to_string().matches("Fetched").count(), 1);
    assert_eq!(errands.starts.load(Ordering::SeqCst), 2);
}

#[tokio::test]
async fn on_postgresql_a_job_hears_of_a_change_and_only_one_process_runs_it() {
    let (team, process, errands) = start(Team::new(obedient_model()).await.on_postgres()).await;
    let other = errands.start(&team).await;
    call(&team.owner(&process), "t", "errand", json!({ "op": "start" })).await;
    errands.until_starts(1).await;

    call(&team.owner(&other), "t", "errand", json!({ "op": "cancel" })).await;

    assert_eq!(notices(&team.owner(&process)).await, ["Cancelled."]);
    assert_eq!(errands.starts.load(Ordering::SeqCst), 1);
}

#[tokio::test]
async fn a_tool_knows_who_asked_where_and_in_what_words_and_shows_only_listed_faults() {
    let (team, process, _) = start(Team::new(obedient_model()).await.with_plugins("reminders")).await;
    let ((member, _), owner) = (team.member(&process, "member").await, team.owner(&process));
    let (look, said) = (json!({ "op": "look" }), |op: &str| json!([["errand", { "op": op }]]).to_string());
    let json = |text: &str| serde_json::from_str::<Value>(text).unwrap();

    assert_eq!(call(&member, "t", "errand", json!({ "op": "listed" })).await, "listed");
    let own = call(&member, "t", "errand", look.clone()).await;
    assert_eq!(json(&own), json!([true, true, [[said("listed"), false], [said("look"), true]]]));
    assert_eq!(json(&call(&owner, "t", "errand", look).await)[0], false);
    assert_eq!(call(&member, "t", "errand", json!({ "op": "other" })).await, "extension_tool_failed");

    call(&owner, "r", "remind", json!({ "op": "add", "in": 1, "text": format!("next:\n{}\n.", said("look")) })).await;
    process.service().fire_timers(Timestamp::now() + SignedDuration::from_mins(2)).await.unwrap();
    let woken = owner.get("/api/v1/runs?thread=r").await.ok()["items"][0]["id"].take();
    let woken = json(ended(&owner, woken.as_str().unwrap()).await["text"].as_str().unwrap());
    assert_eq!((&woken[1], woken[2].as_array().unwrap().len()), (&json!(false), 1));
}

#[tokio::test]
async fn a_charge_outside_a_run_shows_in_the_usage_and_keeps_to_the_budget() {
    let (team, process, _) = start(Team::new(obedient_model()).await).await;
    team.configure(&process, json!({ "monthBudgetUsd": 1 })).await;
    let (service, workspace) = (process.service(), operator(&process.service()).await.workspace);
    let reserve = async || service.team().reserve(&workspace, "owner", "a/b", 2_000_000, 1).await;

    let charge = reserve().await.unwrap();
    assert_eq!((charge.amount(), &*reserve().await.err().unwrap().code), (1_000_000, "month_budget_exceeded"));
    charge.settle(250_000).await.unwrap();

    let totals = team.owner(&process).get("/api/v1/usage").await.ok()["totals"].take();
    assert_eq!((&totals["calls"], &totals["settledUsd"]), (&json!(1), &json!(0.25)));
    assert_eq!(service.team().provider(&workspace, None).await.unwrap().base_url, team.model.url());
}

#[tokio::test]
async fn a_handshake_is_finished_once_and_only_by_the_login_that_began_it() {
    let pier = Deployment::start().await;
    let cookie = pier.first_operator().await.headers["cookie"].to_str().unwrap().to_owned();
    let (service, team) = (&pier.service, pier.service.team());
    let login = service.accounts.login(cookie.split_once('=').unwrap().1).await.unwrap();
    let by = service.workspaces.enter(&login.operator, DEFAULT_WORKSPACE).await.unwrap();
    let errand = Errand { origin: Origin { member: "m".into(), thread: "t".into() }, is_cancelled: true };
    let begun = team.begin_handshake(&by, &login, errand).await.unwrap();
    let stored = &team.records(DEFAULT_WORKSPACE).list::<Errand>("", None, 9).await.unwrap()[0];
    assert!(stored.expires_at.unwrap() <= Timestamp::now() + Duration::from_secs(600));
    let other = Login { operator: login.operator.clone(), token: "another browser's".into() };
    let refusal =
        async |login: &Login, state: &str| team.finish_handshake::<Errand>(login, state).await.err().unwrap().code;

    assert_eq!([refusal(&other, &begun.state).await, refusal(&login, "made_up").await], ["oauth_state_invalid"; 2]);
    let returned = team.finish_handshake::<Errand>(&login, &begun.state).await.unwrap();

    assert_eq!((token::hash(&returned.verifier), returned.value.is_cancelled), (begun.challenge, true));
    assert_eq!(refusal(&login, &begun.state).await, "oauth_state_invalid");
}
