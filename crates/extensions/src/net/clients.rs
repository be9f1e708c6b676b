use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;

use pier_config::Env;
use pier_sandbox::Reach;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Client, ClientBuilder, Url};
use tokio::sync::Mutex;

use super::FetchError;

/// HTTP clients, made on first use. Each keeps to one [`Reach`], so no request can reuse a connection that it
/// could not have made.
pub struct Clients {
    env: Arc<Env>,
    made: Mutex<HashMap<Kind, Client>>,
}

#[derive(PartialEq, Eq, Hash)]
struct Kind {
    is_secure: bool,
    is_loopback: bool,
    reach: Reach,
}

impl Clients {
    pub fn new(env: Arc<Env>) -> Self {
        Self { env, made: Mutex::default() }
    }

    pub async fn get(&self, url: &Url, reach: Reach) -> Result<Client, FetchError> {
        let kind = Kind { is_secure: url.scheme() == "https", is_loopback: pier_model::is_loopback(url), reach };
        let mut made = self.made.lock().await;
        if let Some(client) = made.get(&kind) {
            return Ok(client.clone());
        }
        let resolver = Resolver(kind.reach.clone());
        let customise = |builder: ClientBuilder| match resolver.0 {
            Reach::Anywhere => builder.dns_resolver(resolver),
            // A proxy would choose the address, and nobody would check it.
            Reach::Limited { .. } => builder.dns_resolver(resolver).no_proxy(),
        };
        let client =
            pier_model::http_client(&self.env, url, customise).await.map_err(|error| FetchError::of(&error))?;
        Ok(made.entry(kind).or_insert(client).clone())
    }
}

/// The client connects to just the addresses that this gives it, so a name cannot change between check and use.
struct Resolver(Reach);

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let reach = self.0.clone();
        Box::pin(async move {
            let name = name.as_str();
            let found =
                tokio::net::lookup_host((name, 0)).await.map_err(|error| FetchError::of_lookup(name, &error))?;
            let admitted: Vec<SocketAddr> = found.filter(|address| reach.admits(address.ip())).collect();
            if admitted.is_empty() {
                return Err(FetchError::Denied(format!("{name} has a private address that no net grant names")).into());
            }
            Ok(Box::new(admitted.into_iter()) as Addrs)
        })
    }
}
