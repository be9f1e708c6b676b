//! The four providers, after their official clients: `@tavily/core` 0.7.13, `exa-js` 2.28.0,
//! `@brave/brave-search-mcp-server` 2.1.4 and `parallel-web` 1.3.3.

use pier_testkit::{HttpRequest, WebServer};
use reqwest::Url;
use serde_json::{Map, Value, json};

pub const KEY: &str = "search-key-0123456789";
const DATE: &str = "2026-06-01";

/// The query `nothing` finds nothing, and `too often` meets the rate limit.
pub fn start(provider: &'static str) -> WebServer {
    WebServer::start(move |request| match answer(provider, request) {
        Ok(reply) => (200, reply.to_string()),
        Err((status, message)) => refusal(provider, status, message),
    })
}

fn answer(provider: &str, request: &HttpRequest) -> Result<Value, (u16, &'static str)> {
    let url = Url::parse(&format!("http://localhost{}", request.path)).unwrap();
    let (route, key, fields): (_, _, &[&str]) = match provider {
        "tavily" => (
            ("POST", "/search"),
            request.header("authorization").strip_prefix("Bearer ").unwrap_or_default(),
            &["query", "max_results", "search_depth", "topic"],
        ),
        "exa" => (("POST", "/search"), request.header("x-api-key"), &["query", "numResults", "type", "contents"]),
        "brave" => (("GET", "/res/v1/web/search"), request.header("x-subscription-token"), &["q", "count"]),
        _ => (
            ("POST", "/v1/search"),
            request.header("x-api-key"),
            &["objective", "search_queries", "mode", "advanced_settings"],
        ),
    };
    let require = |holds: bool, status: u16, message: &'static str| holds.then_some(()).ok_or((status, message));
    require((request.method.as_str(), url.path()) == route, 404, "Not found")?;
    require(key == KEY, 401, "Invalid key")?;
    let given = if route.0 == "GET" {
        let typed = |text: &str| text.parse::<u64>().map_or_else(|_| text.into(), Value::from);
        url.query_pairs().map(|(name, value)| (name.into_owned(), typed(&value))).collect::<Map<_, _>>().into()
    } else {
        require(request.header("content-type") == "application/json", 415, "Not JSON")?;
        request.json()
    };
    require(given.as_object().unwrap().keys().all(|name| fields.contains(&name.as_str())), 422, "Unknown field")?;

    let (query, count) = match provider {
        "tavily" => (&given["query"], &given["max_results"]),
        "exa" => (&given["query"], &given["numResults"]),
        "brave" => (&given["q"], &given["count"]),
        _ => (&given["search_queries"][0], &given["advanced_settings"]["max_results"]),
    };
    let (query, count) = (query.as_str().ok_or((422, "No query"))?, count.as_u64().unwrap_or(10));
    require(provider != "brave" || query.len() <= 400 && query.split(' ').count() <= 50, 422, "Query too long")?;
    require(query != "too often", 429, "Slow down")?;

    let hit = |number: u64| {
        let (title, url, text) =
            (format!("Page {number}"), format!("https://example.com/{number}"), format!("About {query}"));
        let marked = format!("About <strong>{}</strong>", query.replace('&', "&amp;"));
        match provider {
            "tavily" => json!({ "title": title, "url": url, "content": text, "score": 0.9, "published_date": DATE }),
            "exa" => {
                let highlights = (given["contents"]["highlights"] == true).then_some([text]);
                json!({ "id": url, "title": title, "url": url, "publishedDate": DATE, "highlights": highlights })
            }
            "brave" => {
                json!({ "title": title, "url": url, "description": marked, "page_age": DATE, "age": "1 day ago" })
            }
            _ => json!({ "title": title, "url": url, "excerpts": [text], "publish_date": DATE }),
        }
    };
    let hits: Vec<_> = (1..=count).filter(|_| query != "nothing").map(hit).collect();
    Ok(match provider {
        "brave" if hits.is_empty() => json!({ "type": "search", "query": { "original": query } }),
        "brave" => json!({ "type": "search", "web": { "type": "search", "results": hits } }),
        _ => json!({ "results": hits }),
    })
}

fn refusal(provider: &str, status: u16, message: &str) -> (u16, String) {
    let (status, body) = match provider {
        "tavily" => (status, json!({ "detail": { "error": message } })),
        "exa" => (status, json!({ "error": message })),
        "brave" => {
            let (status, code) =
                if status == 401 { (422, "SUBSCRIPTION_TOKEN_INVALID") } else { (status, "VALIDATION") };
            (status, json!({ "type": "ErrorResponse", "error": { "code": code, "detail": message, "status": status } }))
        }
        _ => (status, json!({ "type": "error", "error": { "message": message, "ref_id": "1" } })),
    };
    (status, body.to_string())
}
