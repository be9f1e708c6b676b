//! The Rust crate with its defaults, behind as much of `pier serve` as the benchmarks use. `serve.ts` is its like.

use std::collections::HashMap;
use std::env::var;

use axum::{Json, Router};
use parking_lot::Mutex;
use pier_agent::{Agent, Thread};
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    pier_agent::run_guest_if_asked();
    let model = format!("{}/{}", var("PI_PROVIDER")?, var("PI_MODEL")?);
    serve(Agent::builder(model).extension("standard.ts").build()?)
}

#[tokio::main]
async fn serve(agent: Agent) -> Result<()> {
    if let Ok(prompt) = var("ONLY_PROMPT") {
        println!("{}", json!({ "text": agent.run(prompt).await?.text }));
        return Ok(());
    }
    let named = std::sync::Arc::new(Mutex::new(HashMap::<String, Thread>::new()));
    let answer = move |Json(request): Json<Value>| {
        let thread = request["thread"].as_str().map(|name| named.lock().entry(name.into()).or_default().clone());
        let run =
            thread.iter().fold(agent.run(request["prompt"].as_str().unwrap_or_default()), |run, it| run.thread(it));
        async { Json(json!({ "text": run.await.map_or_else(|error| error.to_string(), |answer| answer.text) })) }
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("Listening on http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, Router::new().fallback(answer)).await?)
}
