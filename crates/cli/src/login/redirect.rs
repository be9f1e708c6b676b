//! Where a browser is sent after a sign-in. It arrives on loopback, or its address is pasted from another machine.

use std::collections::HashMap;
use std::net::Ipv4Addr;

use axum::Router;
use axum::http::{StatusCode, Uri};
use pier_core::{Answer, Dialogs, Question};
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use url::Url;

use super::terminal::Terminal;
use crate::failure::say;

/// The query of a redirect.
type Fields = HashMap<String, String>;

pub struct Redirect {
    pub url: Url,
    state: Option<String>,
    /// Without it, the address can only be pasted.
    listener: Option<TcpListener>,
}

impl Redirect {
    /// Port 0 picks a free one.
    pub async fn listen(port: u16, path: &str, state: Option<&str>) -> Result<Self, String> {
        let bound = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
        let (port, listener) = match bound.and_then(|listener| Ok((listener.local_addr()?.port(), Some(listener)))) {
            Ok(bound) => bound,
            Err(error) if port == 0 => return Err(format!("cannot listen on loopback: {error}")),
            Err(error) => {
                say(&format!("cannot listen on port {port}, so the address will have to be pasted: {error}"));
                (port, None)
            }
        };
        let url = Url::parse(&format!("http://127.0.0.1:{port}{path}")).map_err(|error| error.to_string())?;
        Ok(Self { url, state: state.map(String::from), listener })
    }

    /// Sends the person to `page`, and returns the query that they come back with, which has a `code`.
    pub async fn after_visit(self, page: &Url) -> Result<Fields, String> {
        let Self { url, state, listener } = self;
        // Anything on the machine can call the port, and any web page too. What is not this sign-in's changes nothing.
        let recognise = move |address: &str| {
            let given = url.join(address).ok().filter(|given| given.path() == url.path())?;
            let fields: Fields = given.query_pairs().into_owned().collect();
            let is_answer = fields.contains_key("code") || fields.contains_key("error");
            (is_answer && (state.is_none() || fields.get("state") == state.as_ref())).then_some(fields)
        };
        let (arrival, mut arrivals) = mpsc::unbounded_channel();
        if let Some(listener) = listener {
            let recognise = recognise.clone();
            let app = Router::new().fallback(move |uri: Uri| {
                std::future::ready(match recognise(&uri.to_string()).map(|fields| arrival.send(fields)) {
                    Some(_) => (StatusCode::OK, "Pier has the provider's answer. Go back to the terminal."),
                    None => (StatusCode::BAD_REQUEST, "This is not the sign-in that Pier is waiting for."),
                })
            });
            tokio::spawn(axum::serve(listener, app).into_future());
        } else {
            drop(arrival);
        }

        say(&format!("open {page}"));
        let pasted = async {
            let terminal = Terminal::default();
            let mut title = "if the browser ends on a page that does not load, paste that page's address here";
            loop {
                let question = Question::Input { title: title.into(), placeholder: None };
                let Some(Answer::Text(typed)) = terminal.ask(question).await else { return None };
                if let Some(fields) = recognise(&typed) {
                    return Some(fields);
                }
                title = "that is not this sign-in's address; paste all of it, from http://127.0.0.1";
            }
        };
        let fields = tokio::select! {
            Some(fields) = arrivals.recv() => fields,
            Some(fields) = pasted => fields,
            else => return Err("no address was pasted".into()),
        };
        match fields.get("error") {
            Some(error) => Err(format!("the provider answered {}", fields.get("error_description").unwrap_or(error))),
            None => Ok(fields),
        }
    }
}
