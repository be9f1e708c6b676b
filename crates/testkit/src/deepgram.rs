//! A stand-in for Deepgram's `POST /v1/listen`, with the responses and errors of its documentation.

use serde_json::json;

use crate::http::HttpRequest;
use crate::loopback::{Loopback, Reply};

const REQUEST_ID: &str = "00000000-0000-4000-8000-000000000000";

/// It hears in a recording the text that [`Self::recording`] put there.
pub struct Deepgram(Loopback);

impl Deepgram {
    pub const API_KEY: &str = "deepgram-key-0123456789";

    pub fn start() -> Self {
        Self(Loopback::start(|request| Some(listen(&request))))
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.0.address)
    }

    pub fn recording(speech: &str) -> String {
        format!("OggS{speech}")
    }
}

fn listen(request: &HttpRequest) -> Reply {
    let error = |status, code: &str, message: &str| {
        Reply::json(status, &json!({ "err_code": code, "err_msg": message, "request_id": REQUEST_ID }))
    };
    let header = |name: &str| request.headers.get(name).map(String::as_str).unwrap_or_default();
    let Some(query) = request.path.strip_prefix("/v1/listen?") else { return error(404, "Not Found", "Not Found") };
    let has = |parameter: &str| query.split('&').any(|given| given == parameter);
    if header("authorization").strip_prefix("Token ") != Some(Deepgram::API_KEY) {
        return error(401, "INVALID_AUTH", "Invalid credentials.");
    }
    if !has("model=nova-3") {
        return error(400, "Bad Request", "No such model/language/tier combination found.");
    }
    let Some(speech) = request.body.strip_prefix(b"OggS").filter(|_| header("content-type") != "application/json")
    else {
        return error(400, "Bad Request", "Bad Request: failed to process audio: corrupt or unsupported data");
    };
    // Unless told otherwise it listens for English, and hears next to nothing in other languages.
    let heard = if speech.is_ascii() || has("detect_language=true") { speech } else { &[] };
    let alternative = json!({ "transcript": String::from_utf8_lossy(heard), "confidence": 0.99, "words": [] });
    let results = json!({ "channels": [{ "alternatives": [alternative] }] });
    Reply::json(200, &json!({ "metadata": { "request_id": REQUEST_ID, "channels": 1 }, "results": results }))
}
