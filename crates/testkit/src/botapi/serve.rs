//! The Bot API's HTTP: tokens, forms, envelopes and injected faults.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::methods::{self, Request};
use super::state::Bot;
use super::{BotCall, Fault};
use crate::http::HttpRequest;
use crate::loopback::{Loopback, Reply};

type Bots = Mutex<HashMap<String, Arc<Bot>>>;

pub(super) struct Server {
    pub address: SocketAddr,
    bots: Arc<Bots>,
    _listener: Loopback,
}

pub(super) enum Refusal {
    /// The client is at fault.
    Broke(u16, String),
    /// A correct client can meet this.
    Declined(u16, String),
}

impl<T: Into<String>> From<T> for Refusal {
    fn from(reason: T) -> Self {
        Self::Broke(400, format!("Bad Request: {}", reason.into()))
    }
}

pub(super) const CONFLICT: &str =
    "Conflict: terminated by other getUpdates request; make sure that only one bot instance is running";

impl Server {
    pub fn start() -> Self {
        let bots = Arc::<Bots>::default();
        let served = bots.clone();
        let listener = Loopback::start(move |request| answer(&served, &request));
        Self { address: listener.address, bots, _listener: listener }
    }

    pub fn add_bot(&self, token: &str) -> Arc<Bot> {
        let id = token.split(':').next().and_then(|id| id.parse().ok()).unwrap_or_default();
        let bot = Arc::new(Bot { id, ..Bot::default() });
        self.bots.lock().insert(token.to_owned(), bot.clone());
        bot
    }
}

fn answer(bots: &Bots, http: &HttpRequest) -> Option<Reply> {
    let at = Instant::now();
    let download = http.path.strip_prefix("/file");
    let route = download.unwrap_or(&http.path).strip_prefix("/bot").and_then(|rest| rest.split_once('/'));
    let Some((token, rest)) = route else { return Some(error(404, "Not Found")) };
    let Some(bot) = bots.lock().get(token).cloned() else { return Some(error(401, "Unauthorized")) };
    let (method, request) = match download {
        Some(_) => ("file", Request { params: json!({ "file_path": rest }), file: None }),
        None => (rest, read_form(http).unwrap_or_else(|| read_json(http))),
    };

    let chat = request.params["chat_id"].as_i64();
    let limited = chat.and_then(|chat| bot.state.lock().limited_until.get(&chat)?.checked_duration_since(at));
    let ask_rules = || bot.rules.lock().iter_mut().find_map(|rule| rule(method, &request.params));
    let mut result = None;
    let mut perform = || {
        let outcome = match download {
            Some(_) => methods::download(&bot, rest).map(|body| Reply { status: 200, body, whole: true }),
            None => methods::call(&bot, method, &request)
                .map(|value| Reply::json(200, &json!({ "ok": true, "result": result.insert(value) }))),
        };
        outcome.unwrap_or_else(|refusal| refuse(&bot, method, refusal))
    };
    let reply = match limited {
        Some(left) => {
            bot.state.lock().rejections.push(format!("{method}: sent {left:?} before retry_after had passed"));
            Some(too_many(left.as_secs() + 1))
        }
        None => match ask_rules() {
            None => Some(perform()),
            Some(Fault::DropAfter) => Some(Reply { whole: false, ..perform() }),
            Some(Fault::DropBefore) => None,
            Some(Fault::Conflict) => Some(error(409, CONFLICT)),
            Some(Fault::Refuse(status, description)) => Some(error(status, &description)),
            Some(Fault::Server(status)) => Some(Reply { status, body: b"<html>nginx</html>".to_vec(), whole: true }),
            Some(Fault::RateLimit(seconds)) => {
                let until = Instant::now() + Duration::from_secs(seconds);
                bot.state.lock().limited_until.extend(chat.map(|chat| (chat, until)));
                Some(too_many(seconds))
            }
        },
    };
    let status = reply.as_ref().filter(|reply| reply.whole).map_or(0, |reply| reply.status);
    let call = BotCall { method: method.to_owned(), params: request.params, status, at, result };
    bot.change(|state| state.calls.push(call));
    reply
}

fn refuse(bot: &Bot, method: &str, refusal: Refusal) -> Reply {
    if let Refusal::Broke(_, reason) = &refusal {
        bot.state.lock().rejections.push(format!("{method}: {reason}"));
    }
    let (Refusal::Broke(status, reason) | Refusal::Declined(status, reason)) = refusal;
    error(status, &reason)
}

fn error(status: u16, description: &str) -> Reply {
    Reply::json(status, &json!({ "ok": false, "error_code": status, "description": description }))
}

fn too_many(seconds: u64) -> Reply {
    let description = format!("Too Many Requests: retry after {seconds}");
    let parameters = json!({ "retry_after": seconds });
    Reply::json(429, &json!({ "ok": false, "error_code": 429, "description": description, "parameters": parameters }))
}

fn read_json(http: &HttpRequest) -> Request {
    let is_json = http.headers.get("content-type").is_some_and(|kind| kind.starts_with("application/json"));
    let params = serde_json::from_slice(&http.body).ok().filter(|_| is_json);
    Request { params: params.unwrap_or_else(|| json!({})), file: None }
}

/// `multipart/form-data`. The file's field gets its name.
fn read_form(http: &HttpRequest) -> Option<Request> {
    let boundary = format!("--{}", http.headers.get("content-type")?.split_once("boundary=")?.1);
    let mut request = Request { params: json!({}), file: None };
    let (_, mut rest) = split_once(&http.body, &boundary)?;
    while let Some((part, after)) = split_once(rest, &format!("\r\n{boundary}")) {
        rest = after;
        let (head, body) = split_once(part, "\r\n\r\n")?;
        let head = String::from_utf8_lossy(head);
        let quoted = |key: &str| Some(head.split_once(&format!("; {key}=\""))?.1.split('"').next()?.to_owned());
        let name = quoted("name")?;
        request.params[&name] = match quoted("filename") {
            Some(file_name) => request.file.insert((file_name, body.to_vec())).0.as_str().into(),
            None if name.ends_with("_id") => serde_json::from_slice::<Value>(body).ok()?,
            None => String::from_utf8_lossy(body).into(),
        };
    }
    Some(request)
}

fn split_once<'a>(bytes: &'a [u8], separator: &str) -> Option<(&'a [u8], &'a [u8])> {
    let at = bytes.windows(separator.len()).position(|window| window == separator.as_bytes())?;
    Some((&bytes[..at], &bytes[at + separator.len()..]))
}
