//! How each provider is asked, and where its reply has what.

use serde_json::{Value, json};

pub(crate) struct Provider {
    pub name: &'static str,
    /// Of its key.
    pub variable: &'static str,
    pub base_url: &'static str,
    pub path: &'static str,
    pub key_header: &'static str,
    pub key_prefix: &'static str,
    pub ask: fn(query: &str, count: usize) -> Ask,
    /// `None` for a reply of another shape.
    pub hits: fn(reply: &Value) -> Option<&[Value]>,
    /// The fields of a hit that may have its snippet, the best first. The same goes for `date`.
    pub snippet: &'static [&'static str],
    pub date: &'static [&'static str],
}

pub(crate) enum Ask {
    Post(Value),
    Get(Vec<(&'static str, String)>),
}

/// In the order of preference.
pub(crate) static PROVIDERS: [Provider; 4] = [
    Provider {
        name: "tavily",
        variable: "TAVILY_API_KEY",
        base_url: "https://api.tavily.com",
        path: "/search",
        key_header: "authorization",
        key_prefix: "Bearer ",
        ask: |query, count| {
            Ask::Post(json!({ "query": query, "max_results": count, "search_depth": "basic", "topic": "general" }))
        },
        hits: results,
        snippet: &["content"],
        date: &["published_date"],
    },
    Provider {
        name: "exa",
        variable: "EXA_API_KEY",
        base_url: "https://api.exa.ai",
        path: "/search",
        key_header: "x-api-key",
        key_prefix: "",
        ask: |query, count| {
            Ask::Post(
                json!({ "query": query, "numResults": count, "type": "auto", "contents": { "highlights": true } }),
            )
        },
        hits: results,
        snippet: &["highlights", "text"],
        date: &["publishedDate"],
    },
    Provider {
        name: "brave",
        variable: "BRAVE_API_KEY",
        base_url: "https://api.search.brave.com",
        path: "/res/v1/web/search",
        key_header: "x-subscription-token",
        key_prefix: "",
        ask: |query, count| Ask::Get(vec![("q", query.into()), ("count", count.to_string())]),
        // It leaves `web` out when it has found nothing.
        hits: |reply| results(&reply["web"]).or_else(|| (reply["type"] == "search").then_some(&[][..])),
        snippet: &["description"],
        date: &["page_age", "age"],
    },
    Provider {
        name: "parallel",
        variable: "PARALLEL_API_KEY",
        base_url: "https://api.parallel.ai",
        path: "/v1/search",
        key_header: "x-api-key",
        key_prefix: "",
        ask: |query, count| {
            let settings = json!({ "max_results": count });
            Ask::Post(
                json!({ "objective": query, "search_queries": [query], "mode": "basic", "advanced_settings": settings }),
            )
        },
        hits: results,
        snippet: &["excerpts"],
        date: &["publish_date"],
    },
];

fn results(holder: &Value) -> Option<&[Value]> {
    holder["results"].as_array().map(Vec::as_slice)
}

/// What a provider's error body says, in any of their four shapes.
pub(crate) fn complaint(reply: &Value) -> Option<&str> {
    ["/detail/error", "/error/message", "/error/detail", "/error"].iter().find_map(|at| reply.pointer(at)?.as_str())
}
