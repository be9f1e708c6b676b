//! What the peers have no counterpart of: many workspaces, and workers on PostgreSQL.

use std::time::Instant;

use pier_testkit::ScriptedModel;
use serde_json::{Value, json};

use super::server::{Client, Program, Server, text};
use super::{at_once, cpu_per_run, instant_model, standard_runs};
use crate::home::WIRE;
use crate::{Result, usage};

const POSTGRES: &str = "PIER_BENCH_POSTGRES";
/// The processes of a deployment must share one.
const SECRET_KEY: &str = "not-a-secret-7Qm2xK9vB4nR8tW1zL5cH3jF6dY0";

pub struct Deployment {
    pub name: &'static str,
    /// Gives the cells of its row.
    measure: fn() -> Result<String>,
}

pub const DEPLOYMENTS: [Deployment; 3] = [
    Deployment { name: "serve-200-workspaces", measure: many_workspaces },
    Deployment { name: "serve-postgres-1-worker", measure: || on_postgres(1) },
    Deployment { name: "serve-postgres-2-workers", measure: || on_postgres(2) },
];

pub fn report(deployment: &Deployment) -> Result<()> {
    println!("| `{}` | {} |", deployment.name, (deployment.measure)()?);
    Ok(())
}

fn many_workspaces() -> Result<String> {
    let model = instant_model();
    let mut server = Server::start(Program::Pier, &model)?;
    let tokens = make_tenants(&mut server, &model, 200)?;
    under_load(&[server.pid()], &tokens.iter().map(|token| server.client_of(token)).collect::<Vec<_>>(), 4)
}

/// Workspaces with a key and a pinned plugin each. Gives their tokens.
pub fn make_tenants(server: &mut Server, model: &ScriptedModel, count: usize) -> Result<Vec<String>> {
    let setup_token = server.announced()?;
    let operator = server.first_operator(&setup_token)?;
    let mut provider = model.models_json()["providers"][WIRE.provider()].take();
    provider.as_object_mut().and_then(|provider| provider.remove("apiKey"));
    let path = server.home().join("standard.ts");
    let plugin = json!({ "id": "standard", "version": "1", "path": path, "tools": ["repeat"], "enabled": true });
    let first_revision = |value: Value| json!({ "revision": 0, "value": value });
    let settings = [
        ("model".into(), first_revision(json!({ "model": WIRE.model(), "providers": { WIRE.provider(): provider } }))),
        (format!("keys/{}", WIRE.provider()), json!({ "key": ScriptedModel::API_KEY })),
        ("plugins".into(), first_revision(json!({ "plugins": [plugin] }))),
    ];
    let tenant = |number| {
        let name = json!({ "name": format!("team-{number}") });
        let id = text(&operator.send("POST", "/api/admin/workspaces", &name)?, "id")?;
        for (route, body) in &settings {
            operator.send("PUT", &format!("/api/admin/workspaces/{id}/{route}"), body)?;
        }
        let token = operator.send("POST", &format!("/api/admin/workspaces/{id}/tokens"), &name)?;
        text(&token, "token")
    };
    (0..count).map(tenant).collect()
}

fn on_postgres(workers: usize) -> Result<String> {
    let Ok(url) = std::env::var(POSTGRES) else {
        return Ok(format!("Not measured: set `{POSTGRES}` | |"));
    };
    let model = instant_model();
    let start = |role| {
        Server::start_with(Program::Pier, &model, |pier| {
            pier.args(["--role", role]).env("PIER_DATABASE_URL", &url).env("PIER_SECRET_KEY", SECRET_KEY);
        })
    };
    let api = start("api")?;
    let workers = (0..workers).map(|_| start("worker")).collect::<Result<Vec<_>>>()?;
    let pids: Vec<_> = workers.iter().chain([&api]).map(Server::pid).collect();
    under_load(&pids, &(0..32).map(|_| api.client()).collect::<Vec<_>>(), 16)
}

/// Each client makes this many standard runs, after a quarter as many that are not measured.
fn under_load(pids: &[u32], clients: &[Client], runs: usize) -> Result<String> {
    let each_runs = |runs| at_once(clients, |client| standard_runs(client, None, runs));
    each_runs(runs / 4)?;
    let (total, began) = (clients.len() * runs, Instant::now());
    let cpu = cpu_per_run(pids, total, || each_runs(runs))?;
    let rate = total as f64 / began.elapsed().as_secs_f64();
    let memory = pids.iter().copied().map(usage::memory).sum::<u64>() as f64 / 1e6;
    Ok(format!("{cpu:.1} ms | {rate:.0} | {memory:.0} MB"))
}
