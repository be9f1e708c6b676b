use std::sync::Arc;

use pier_config::{Env, Paths, Secrets};
use pier_service::{Config, Service};
use pier_store::Store;
use serde_json::json;
use tempfile::TempDir;

pub use crate::caller::{Caller, PASSWORD, Reply};

pub const OWNER_TOKEN: &str = "token-of-the-default-owner";

pub struct Deployment {
    pub service: Service,
    pub home: Arc<TempDir>,
    pub stranger: Caller,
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
        Self { service, home, stranger: Caller::stranger(&url).await }
    }

    pub fn bearing(&self, token: &str) -> Caller {
        self.stranger.bearing(token)
    }

    pub async fn first_operator(&self) -> Caller {
        let token = self.service.accounts.offer_setup().await.unwrap();
        let setup = json!({ "token": token, "name": "first", "password": PASSWORD });
        self.logged_in(self.stranger.post("/api/admin/setup", setup).await)
    }

    pub async fn log_in(&self, name: &str, password: &str) -> Reply {
        self.stranger.post("/api/admin/login", json!({ "name": name, "password": password })).await
    }

    /// A browser's page of this origin.
    pub fn logged_in(&self, reply: Reply) -> Caller {
        self.stranger.logged_in(reply)
    }

    /// A new member of the workspace at `base`, and their id.
    pub async fn member(&self, by: &Caller, base: &str, role: &str) -> (Caller, String) {
        by.member(base, role, role).await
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
    let (secrets, store) = (Secrets::from_env(&env), Store::open(&paths.data).unwrap());
    Config { secrets, store, env, paths, guest_command, channel_tools: Vec::new() }
}
