use std::sync::Arc;

use pier_config::{Env, Paths, Secrets};
use pier_service::{Config, Service};
use pier_store::Store;
use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tempfile::TempDir;

pub const PASSWORD: &str = "a long enough password";
pub const OWNER_TOKEN: &str = "token-of-the-default-owner";

pub struct Deployment {
    pub service: Service,
    pub home: Arc<TempDir>,
    pub stranger: Caller,
}

#[derive(Clone)]
pub struct Caller {
    http: reqwest::Client,
    pub url: String,
    pub headers: HeaderMap,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Deployment {
    pub async fn start() -> Self {
        Self::with_env(&[]).await
    }

    pub async fn with_env(variables: &[(&str, &str)]) -> Self {
        Self::in_home(Arc::new(tempfile::tempdir().unwrap()), variables).await
    }

    /// Deployments with the same home stand for processes that share a database.
    pub async fn in_home(home: Arc<TempDir>, variables: &[(&str, &str)]) -> Self {
        let folder = home.path().to_str().unwrap();
        let own = [("HOME", folder), ("PI_WORKDIR", folder), ("PIER_API_TOKEN", OWNER_TOKEN)];
        let env: Arc<Env> = Arc::new(own.iter().chain(variables).copied().collect());
        let service = Service::open(config(env.clone())).await.unwrap();

        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, pier_server::app(service.clone())).into_future());
        let http = pier_model::http_client(&env, &url.parse().unwrap(), |client| client).await.unwrap();
        Self { service, home, stranger: Caller { http, url, headers: HeaderMap::new() } }
    }

    pub fn bearing(&self, token: &str) -> Caller {
        self.stranger.with("authorization", &format!("Bearer {token}"))
    }

    pub async fn first_operator(&self) -> Caller {
        let token = self.service.accounts.offer_setup().await.unwrap();
        let setup = json!({ "token": token, "name": "first", "password": PASSWORD });
        self.logged_in(self.stranger.post("/api/admin/setup", setup).await)
    }

    pub async fn further_operator(&self, first: &Caller, name: &str) -> Caller {
        first.post("/api/admin/operators", json!({ "name": name, "password": PASSWORD })).await.ok();
        self.logged_in(self.log_in(name, PASSWORD).await)
    }

    pub async fn log_in(&self, name: &str, password: &str) -> Reply {
        self.stranger.post("/api/admin/login", json!({ "name": name, "password": password })).await
    }

    /// A browser's page of this origin.
    pub fn logged_in(&self, reply: Reply) -> Caller {
        let cookie = reply.header("set-cookie").split(';').next().unwrap().to_owned();
        let page = self.stranger.with("cookie", &cookie).with("origin", &self.stranger.url);
        page.with("x-csrf-token", reply.ok()["csrfToken"].as_str().unwrap())
    }

    /// A new member of the workspace at `base`, and their id.
    pub async fn member(&self, by: &Caller, base: &str, role: &str) -> (Caller, String) {
        let id = by.post(&format!("{base}/members"), json!({ "name": role, "role": role })).await.id();
        let made = by.post(&format!("{base}/tokens"), json!({ "name": "test", "memberId": id })).await.ok();
        (self.bearing(made["token"].as_str().unwrap()), id)
    }

    /// The bytes of the database and its log.
    pub fn stored_text(&self) -> String {
        let files = std::fs::read_dir(&self.service.config.paths.data).unwrap().map(|file| file.unwrap().path());
        let bytes: Vec<_> = files.filter(|file| file.is_file()).flat_map(|file| std::fs::read(file).unwrap()).collect();
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

pub fn config(env: Arc<Env>) -> Config {
    let paths = Paths::from_env(&env).unwrap();
    // These tests run no JavaScript.
    let guest_command = ("/bin/false".into(), Vec::new());
    Config { secrets: Secrets::from_env(&env), store: Store::open(&paths.data).unwrap(), env, paths, guest_command }
}

impl Caller {
    pub fn with(&self, name: &'static str, value: &str) -> Self {
        let mut changed = self.clone();
        changed.headers.insert(name, value.parse().unwrap());
        changed
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url)).headers(self.headers.clone())
    }

    pub async fn send(&self, method: Method, path: &str, body: impl ToString) -> Reply {
        let response = self.request(method, path).body(body.to_string()).send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let text = response.text().await.unwrap();
        Reply { status, headers, body: serde_json::from_str(&text).unwrap_or(Value::String(text)) }
    }

    pub async fn get(&self, path: &str) -> Reply {
        self.send(Method::GET, path, "").await
    }

    pub async fn delete(&self, path: &str) -> Reply {
        self.send(Method::DELETE, path, "").await
    }

    pub async fn post(&self, path: &str, body: Value) -> Reply {
        self.send(Method::POST, path, body).await
    }

    pub async fn put(&self, path: &str, body: Value) -> Reply {
        self.send(Method::PUT, path, body).await
    }

    /// Makes a workspace, and gives the path of its routes.
    pub async fn workspace(&self, name: &str) -> String {
        format!("/api/admin/workspaces/{}", self.post("/api/admin/workspaces", json!({ "name": name })).await.id())
    }
}

impl Reply {
    #[track_caller]
    pub fn ok(self) -> Value {
        assert!(self.status < 300, "{self:?}");
        self.body
    }

    #[track_caller]
    pub fn id(self) -> String {
        self.ok()["id"].as_str().unwrap().to_owned()
    }

    pub fn refusal(&self) -> (u16, &str) {
        (self.status, self.body["error"]["code"].as_str().unwrap_or_default())
    }

    pub fn message(&self) -> &str {
        self.body["error"]["message"].as_str().unwrap_or_default()
    }

    #[track_caller]
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).unwrap_or_else(|| panic!("no {name}: {self:?}")).to_str().unwrap()
    }
}
