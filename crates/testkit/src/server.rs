use std::collections::VecDeque;
use std::io::{self, BufReader};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;

use parking_lot::Mutex;
use serde_json::{Map, Value, json};

use crate::answer::Ending;
use crate::http::{HttpRequest, HttpResponse, read_request, write_response};
use crate::{Answer, Seen, Wire};

/// A server on loopback, with a thread for each connection. Dropping it stops it.
pub struct ScriptedModel {
    address: SocketAddr,
    shared: Arc<Shared>,
}

struct Shared {
    script: Box<dyn Fn(&Seen) -> Answer + Send + Sync>,
    requests: Mutex<Vec<Seen>>,
    rejections: Mutex<Vec<String>>,
    connections: AtomicUsize,
    stopped: AtomicBool,
}

impl ScriptedModel {
    /// The `apiKey` of the providers in [`Self::models_json`]. The stand-in does not check it.
    pub const API_KEY: &str = "scripted-key-0123456789";

    /// Answers each acceptable request with `script`, which may block: it holds up only its own connection.
    pub fn start(script: impl Fn(&Seen) -> Answer + Send + Sync + 'static) -> Self {
        let bound = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|socket| Ok((socket.local_addr()?, socket)));
        let (address, listener) = bound.unwrap_or_else(|error| panic!("cannot listen on loopback: {error}"));
        let shared = Arc::new(Shared {
            script: Box::new(script),
            requests: Mutex::default(),
            rejections: Mutex::default(),
            connections: AtomicUsize::default(),
            stopped: AtomicBool::default(),
        });
        let server = Self { address, shared: shared.clone() };
        thread::spawn(move || {
            for client in listener.incoming().take_while(|_| shared.is_running()).flatten() {
                shared.connections.fetch_add(1, Ordering::Relaxed);
                let shared = shared.clone();
                thread::spawn(move || shared.serve(&client));
            }
        });
        server
    }

    /// Gives these answers in order, and then an error that says that they ran out.
    pub fn sequence(answers: Vec<Answer>) -> Self {
        let answers = Mutex::new(VecDeque::from(answers));
        Self::start(move |_| answers.lock().pop_front().unwrap_or_else(|| Answer::error(400, "the script has ended")))
    }

    /// Such as `http://127.0.0.1:4000`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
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

impl Drop for ScriptedModel {
    fn drop(&mut self) {
        self.shared.stopped.store(true, Ordering::Relaxed);
        // Wakes the listener, which then sees that it has been stopped.
        let _ = TcpStream::connect(self.address);
    }
}

impl Shared {
    fn is_running(&self) -> bool {
        !self.stopped.load(Ordering::Relaxed)
    }

    fn serve(&self, client: &TcpStream) -> io::Result<()> {
        client.set_nodelay(true)?;
        let mut reader = BufReader::new(client);
        while let Some(request) = read_request(&mut reader)?.filter(|_| self.is_running()) {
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
                Ending::Hang => return io::copy(&mut reader, &mut io::sink()).map(drop),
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
        self.requests.lock().push(seen.clone());
        let answer = (self.script)(&seen);
        let frames = wire.frames(&seen, request_bytes, &answer);
        (answer, frames)
    }
}

fn split<'a>(mut bytes: &'a [u8], sizes: &[usize]) -> Vec<&'a [u8]> {
    let pieces = sizes.iter().cycle().map(|size| bytes.split_off(..bytes.len().min(*size)).unwrap_or_default());
    pieces.take_while(|piece| !piece.is_empty()).collect()
}
