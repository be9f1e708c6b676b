use std::collections::VecDeque;
use std::io;
use std::net::TcpStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use parking_lot::Mutex;
use serde_json::{Map, Value, json};

use crate::answer::Ending;
use crate::http::{HttpRequest, HttpResponse, write_response};
use crate::loopback::{Loopback, Requests};
use crate::{Answer, Seen, Wire};

/// A server on loopback, with a thread for each connection. Dropping it stops it.
pub struct ScriptedModel {
    server: Loopback,
    shared: Arc<Shared>,
}

struct Shared {
    script: Box<dyn Fn(&Seen) -> Answer + Send + Sync>,
    requests: Mutex<Vec<Seen>>,
    records: AtomicBool,
    rejections: Mutex<Vec<String>>,
    connections: AtomicUsize,
}

impl ScriptedModel {
    /// The `apiKey` of the providers in [`Self::models_json`]. The stand-in does not check it.
    pub const API_KEY: &str = "scripted-key-0123456789";

    /// Answers each acceptable request with `script`, which may block: it holds up only its own connection.
    pub fn start(script: impl Fn(&Seen) -> Answer + Send + Sync + 'static) -> Self {
        let shared = Arc::new(Shared {
            script: Box::new(script),
            requests: Mutex::default(),
            records: true.into(),
            rejections: Mutex::default(),
            connections: AtomicUsize::default(),
        });
        let serving = shared.clone();
        Self { server: Loopback::listen(move |client, requests| serving.serve(client, requests)), shared }
    }

    /// Keeps no copy of its requests, which on long threads come to gigabytes.
    pub fn unrecorded(self) -> Self {
        self.shared.records.store(false, Ordering::Relaxed);
        self
    }

    /// Gives these answers in order, and then an error that says that they ran out.
    pub fn sequence(answers: Vec<Answer>) -> Self {
        let answers = Mutex::new(VecDeque::from(answers));
        Self::start(move |_| answers.lock().pop_front().unwrap_or_else(|| Answer::error(400, "the script has ended")))
    }

    /// Such as `http://127.0.0.1:4000`.
    pub fn url(&self) -> String {
        format!("http://{}", self.server.address)
    }

    /// A `models.json` with a provider for each wire, each with the model `scripted`.
    pub fn models_json(&self) -> Value {
        let provider = |wire: Wire| {
            let model = json!({
                "id": "scripted",
                "reasoning": true,
                "input": ["text", "image"],
                "cost": { "input": 3, "output": 15, "cacheRead": 0.3, "cacheWrite": 3.75 },
                "contextWindow": 200_000,
                "maxTokens": 32_000,
            });
            let base_url = format!("{}{}", self.url(), wire.base_path());
            let mut provider =
                json!({ "api": wire.api(), "baseUrl": base_url, "apiKey": Self::API_KEY, "models": [model] });
            if wire == Wire::Google {
                provider["compat"] = json!({ "thinkingConfig": "level", "requiresToolCallId": true });
            }
            (wire.provider().to_owned(), provider)
        };
        json!({ "providers": Wire::ALL.into_iter().map(provider).collect::<Map<_, _>>() })
    }

    /// The settings that send the catalog's `anthropic` provider here.
    pub fn as_anthropic(&self) -> Value {
        json!({ "baseUrl": self.url(), "apiKey": Self::API_KEY })
    }

    /// The requests that were accepted, each recorded before it is answered.
    pub fn requests(&self) -> Vec<Seen> {
        self.shared.requests.lock().clone()
    }

    /// Why each refused request was refused. Scripted errors are not among them.
    pub fn rejections(&self) -> Vec<String> {
        self.shared.rejections.lock().clone()
    }

    /// How many connections clients have made.
    pub fn connections(&self) -> usize {
        self.shared.connections.load(Ordering::Relaxed)
    }
}

impl Shared {
    fn serve(&self, mut client: &TcpStream, requests: Requests) -> io::Result<()> {
        self.connections.fetch_add(1, Ordering::Relaxed);
        for request in requests {
            let (answer, frames) = self.answer(request);
            let joined = if answer.piece_sizes.is_empty() { String::new() } else { frames.concat() };
            let chunks = match answer.piece_sizes.as_slice() {
                [] => frames.iter().map(String::as_bytes).collect(),
                sizes => split(joined.as_bytes(), sizes),
            };
            let status = answer.error.as_ref().map_or(200, |(status, _)| *status);
            let whole = answer.ending == Ending::Whole;
            write_response(client, HttpResponse { status, headers: &answer.headers, chunks, whole })?;
            match answer.ending {
                Ending::Whole => {}
                Ending::Hang => return io::copy(&mut client, &mut io::sink()).map(drop),
                Ending::Cut => break,
            }
        }
        Ok(())
    }

    fn answer(&self, request: HttpRequest) -> (Answer, Vec<String>) {
        let refuse = |wire: Wire, status, reason: String| {
            self.rejections.lock().push(format!("{}: {reason}", wire.api()));
            let body = wire.error_body(status, &reason);
            (Answer::error(status, reason), vec![body])
        };
        let Some(wire) = Wire::serving(&request.path) else {
            return refuse(Wire::Completions, 404, format!("nothing is served at {}", request.path));
        };
        let request_bytes = request.body.len();
        let seen = match wire.read(request) {
            Ok(seen) => seen,
            Err(reason) => return refuse(wire, 400, reason),
        };
        if self.records.load(Ordering::Relaxed) {
            self.requests.lock().push(seen.clone());
        }
        let answer = (self.script)(&seen);
        let frames = wire.frames(&seen, request_bytes, &answer);
        (answer, frames)
    }
}

fn split<'a>(mut bytes: &'a [u8], sizes: &[usize]) -> Vec<&'a [u8]> {
    let pieces = sizes.iter().cycle().map(|size| bytes.split_off(..bytes.len().min(*size)).unwrap_or_default());
    pieces.take_while(|piece| !piece.is_empty()).collect()
}
