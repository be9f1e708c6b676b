//! A client of the API, with its credentials.

use pier_config::Env;
use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

pub const PASSWORD: &str = "a long enough password";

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

impl Caller {
    /// It keeps no connection, so it outlives a server that restarts.
    pub async fn stranger(url: &str) -> Self {
        let (env, address) = (Env::default(), url.parse().unwrap());
        let http = pier_model::http_client(&env, &address, |client| client.pool_max_idle_per_host(0)).await.unwrap();
        Self { http, url: url.into(), headers: HeaderMap::new() }
    }

    pub fn bearing(&self, token: &str) -> Self {
        Self { headers: HeaderMap::new(), ..self.clone() }.with("authorization", &format!("Bearer {token}"))
    }

    /// A browser's page of this origin, after the reply to a login.
    pub fn logged_in(&self, reply: Reply) -> Self {
        let cookie = reply.header("set-cookie").split(';').next().unwrap().to_owned();
        let page = self.with("cookie", &cookie).with("origin", &self.url);
        page.with("x-csrf-token", reply.ok()["csrfToken"].as_str().unwrap())
    }

    /// A new member of the workspace at `base`, and their id.
    pub async fn member(&self, base: &str, name: &str, role: &str) -> (Self, String) {
        let id = self.post(&format!("{base}/members"), json!({ "name": name, "role": role })).await.id();
        let made = self.post(&format!("{base}/tokens"), json!({ "name": "test", "memberId": id })).await.ok();
        (self.bearing(made["token"].as_str().unwrap()), id)
    }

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
