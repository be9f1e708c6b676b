//! The three providers' sign-in services, after the clients in `@earendil-works/pi-ai` 1.11.0.

use std::collections::HashMap;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use parking_lot::Mutex;
use pier_testkit::{HttpRequest, WebServer};
use ring::digest::{SHA256, digest};
use serde_json::{Value, json};
use url::{Url, form_urlencoded};

const XAI_CLIENT: &str = "b1a00492-073a-47ea-816f-4c329264a828";
const RESOURCE: &str = "https://api.openai.com/v1";

type Fields = HashMap<String, String>;

pub struct Issuer {
    pub server: WebServer,
    pub state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub struct State {
    /// The query of the page that the person has consented on.
    consent: Fields,
    /// The number of the latest tokens. Only that refresh token works.
    pub issued: u32,
    /// Given to the next requests for a token, first the last.
    pub setbacks: Vec<(u16, Value)>,
}

impl Issuer {
    pub fn start() -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = state.clone();
        let server = WebServer::start(move |request| {
            let (status, body) = shared.lock().answer(request);
            (status, body.to_string())
        });
        Self { server, state }
    }

    /// Where the browser is sent from this page.
    pub fn consent(&self, page: &str) -> Url {
        let page = Url::parse(page).unwrap();
        let query: Fields = page.query_pairs().into_owned().collect();
        assert_eq!(query["code_challenge_method"], "S256");
        let back = match page.path() {
            "/auth" => Url::parse_with_params(&query["callback_url"], [("code", "the-code")]),
            path => {
                let fixed = ["client_id", "response_type", "redirect_uri", "resource"].map(|name| query[name].as_str());
                assert_eq!(fixed, ["dynamic_agent_client", "code", "http://127.0.0.1:1455/auth/callback", RESOURCE]);
                assert!(path == "/api/accounts/authorize" && query["ext_agent_host_id"].starts_with("urn:uuid:"));
                let answer = [("code", "the-code"), ("state", &query["state"]), ("client_id", "issued-client")];
                Url::parse_with_params(&query["redirect_uri"], answer)
            }
        };
        self.state.lock().consent = query;
        back.unwrap()
    }
}

impl State {
    fn answer(&mut self, request: &HttpRequest) -> (u16, Value) {
        let fields: Fields = match request.header("content-type") {
            "application/json" if request.path == "/api/v1/auth/keys" => {
                serde_json::from_value(request.json()).unwrap()
            }
            "application/x-www-form-urlencoded" => form_urlencoded::parse(&request.body).into_owned().collect(),
            _ => return (415, json!({ "error": "invalid_request" })),
        };
        let field = |name: &str| fields.get(name).map_or("", String::as_str);
        if request.path == "/oauth2/device/code" && field("client_id") == XAI_CLIENT {
            let page = "https://accounts.x.ai/device";
            let offer = json!({ "device_code": "d", "user_code": "AB-12", "verification_uri": page, "expires_in": 600, "interval": 0.01 });
            return (200, offer);
        }
        if let Some(setback) = self.setbacks.pop() {
            return setback;
        }
        let challenge = BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, field("code_verifier").as_bytes()));
        let is_proved = field("code") == "the-code" && self.consent.get("code_challenge") == Some(&challenge);
        let is_client = match request.path.as_str() {
            "/api/v1/auth/keys" if is_proved => return (200, json!({ "key": "sk-or-issued-key" })),
            "/api/accounts/oauth/token" => field("client_id") == "issued-client" && field("resource") == RESOURCE,
            "/oauth2/token" => field("client_id") == XAI_CLIENT,
            _ => false,
        };
        let is_granted = match field("grant_type") {
            "authorization_code" => is_proved && fields.get("redirect_uri") == self.consent.get("redirect_uri"),
            "urn:ietf:params:oauth:grant-type:device_code" => field("device_code") == "d",
            "refresh_token" => field("refresh_token") == format!("refresh-token-{}", self.issued),
            _ => false,
        };
        if !is_client || !is_granted {
            return (400, json!({ "error": "invalid_grant", "error_description": field("refresh_token") }));
        }
        self.issued += 1;
        let [access, refresh] = ["access", "refresh"].map(|kind| format!("{kind}-token-{}", self.issued));
        let scope = self.consent.get("scope").map_or("chatgpt.tokens.use.direct", String::as_str);
        (
            200,
            json!({ "access_token": access, "refresh_token": refresh, "id_token": "i", "expires_in": 3600, "scope": scope }),
        )
    }
}
