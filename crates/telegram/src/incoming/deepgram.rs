//! Speech as text, by Deepgram's API for recorded audio.

use std::sync::Arc;
use std::time::Duration;

use pier_config::Env;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE};
use reqwest::{Client, Url};
use serde_json::Value;
use tokio::sync::OnceCell;

const DEFAULT_URL: &str = "https://api.deepgram.com";
/// Without `detect_language`, it hears only English.
const LISTEN: &str = "/v1/listen?model=nova-3&smart_format=true&detect_language=true";
const TIMEOUT: Duration = Duration::from_secs(90);

pub(super) struct Deepgram {
    env: Arc<Env>,
    key: String,
    http: OnceCell<Client>,
}

impl Deepgram {
    pub fn new(env: Arc<Env>, key: String) -> Self {
        Self { env, key, http: OnceCell::new() }
    }

    /// The error is for the model to read.
    pub async fn transcribe(&self, audio: Vec<u8>, media_type: &str) -> Result<String, String> {
        let root = self.env.get("PIER_DEEPGRAM_URL").unwrap_or(DEFAULT_URL).trim_end_matches('/');
        let url = Url::parse(&format!("{root}{LISTEN}")).map_err(|_| "PIER_DEEPGRAM_URL is not a URL")?;
        let http = self.http.get_or_try_init(|| pier_model::http_client(&self.env, &url, |builder| builder)).await;
        let request = http.map_err(|error| error.message)?.post(url).timeout(TIMEOUT);
        let request = request.header(AUTHORIZATION, format!("Token {}", self.key)).header(CONTENT_TYPE, media_type);
        let broken = |error: reqwest::Error| match error.is_timeout() {
            true => format!("Deepgram did not answer within {} s", TIMEOUT.as_secs()),
            false => "the request to Deepgram failed".to_owned(),
        };
        let response = request.body(audio).send().await.map_err(broken)?;
        let status = response.status();
        let body: Value = serde_json::from_slice(&response.bytes().await.map_err(broken)?).unwrap_or_default();
        match body["results"]["channels"][0]["alternatives"][0]["transcript"].as_str().map(str::trim) {
            Some("") => Err("Deepgram heard no speech".to_owned()),
            Some(transcript) => Ok(transcript.to_owned()),
            None => {
                let said = body["err_msg"].as_str().or(body["message"].as_str()).unwrap_or("no transcript");
                Err(format!("Deepgram answered {}: {}", status.as_u16(), said.replace(&self.key, "[key]")))
            }
        }
    }
}
