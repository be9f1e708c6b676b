//! `search_code`, `search_code_batch` and `get_symbol_source`.

use serde::Deserialize;
use serde_json::{Value, json};

use super::output::{Reply, fit, shorten_lines, with_text};
use crate::CallError;
use crate::format::Kind;
use crate::query::graph::Edge;
use crate::query::names::{Fit, Hit, is_of};
use crate::words::clip;

const MAX_EDGES: usize = 25;
const MAX_NAMESAKES: usize = 10;
const LONGEST_LINE: usize = 2_000;

#[derive(Debug, Deserialize)]
pub struct Search {
    query: String,
    kind: Option<Kind>,
    limit: usize,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Batch {
    queries: Vec<String>,
    kind: Option<Kind>,
    limit_per_query: usize,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Source {
    symbol: String,
    file: Option<String>,
    max_characters: usize,
}

/// Symbols by name. Unless one has just that name, lines of text follow, and then the weaker matches.
fn matches(reply: &Reply, query: &str, kind: Option<Kind>, limit: usize) -> Vec<Value> {
    let view = &reply.view;
    let hits = view.search(query, limit, |symbol| is_of(symbol, kind));
    let (strong, weak): (Vec<Hit>, Vec<Hit>) = hits.iter().partition(|hit| hit.qualifies && hit.fit > Fit::Scattered);
    let mut found: Vec<_> = strong.iter().map(|hit| reply.describe(hit.id)).collect();
    if kind.is_none() && found.len() < limit && !hits.iter().any(Hit::is_named) {
        for line in view.lines_with(query, limit) {
            let around = view.symbol_at(line.file, line.number);
            if strong.iter().any(|hit| Some(hit.id) == around && view.symbol(hit.id).line == line.number) {
                continue;
            }
            let mut text =
                json!({ "kind": "text", "file": view.path(line.file), "line": line.number, "text": line.text });
            if let Some(id) = around {
                text["in"] = view.qualified_name(view.symbol(id)).into();
            }
            found.push(text);
        }
    }
    found.extend(weak.iter().map(|hit| reply.describe(hit.id)));
    found.truncate(limit);
    found
}

/// The start of a list, at 100 characters of room for each item.
fn some(items: &[Value], room: usize) -> &[Value] {
    &items[..items.len().min(room / 100)]
}

impl Search {
    pub fn answer(&self, reply: &Reply) -> Result<String, CallError> {
        let found = matches(reply, &self.query, self.kind, self.limit);
        fit(|room| {
            let shown = some(&found, room);
            json!({ "target": reply.target, "result": shown, "truncated": shown.len() < found.len() })
        })
    }
}

impl Batch {
    pub fn answer(&self, reply: &Reply) -> Result<String, CallError> {
        let found: Vec<_> = self.queries.iter().map(|it| matches(reply, it, self.kind, self.limit_per_query)).collect();
        fit(|room| {
            let results = self.queries.iter().zip(&found);
            let results =
                results.map(|(query, found)| json!({ "query": clip(query, 200), "result": some(found, room) }));
            let truncated = found.iter().any(|found| some(found, room).len() < found.len());
            json!({ "target": reply.target, "results": results.collect::<Vec<_>>(), "truncated": truncated })
        })
    }
}

impl Source {
    pub fn answer(&self, reply: &Reply) -> Result<String, CallError> {
        let view = &reply.view;
        let file = self.file.as_deref().filter(|file| !file.is_empty()).map(|file| reply.file(file)).transpose()?;
        let hits = view.search(&self.symbol, 50, |it| file.is_none_or(|file| view.file_of(it).path == file.path));
        let Some(best) = hits.first().filter(|hit| hit.is_named()).map(|hit| hit.id) else {
            let near: Vec<_> = hits.iter().take(5).map(|hit| view.qualified_name(view.symbol(hit.id))).collect();
            let hint =
                if near.is_empty() { "Try search_code.".into() } else { format!("Closest: {}", near.join(", ")) };
            return Err(CallError::new("symbol_not_found", format!("nothing is named {:?}. {hint}", self.symbol)));
        };

        // Overloads, and a type and a value of one name, are shown together.
        let place = |id| (view.symbol(id).file, view.symbol(id).parent, view.symbol(id).owner, view.symbol(id).name);
        let named = hits.iter().filter(|hit| hit.is_named()).map(|hit| hit.id);
        let (shown, others): (Vec<_>, Vec<_>) = named.partition(|&id| place(id) == place(best));
        let symbols = shown.iter().map(|&id| view.symbol(id));
        let source: Vec<_> = symbols.map(|it| reply.numbered(view.file_of(it), reply.extent(it))).collect();
        let whole = source.join("\n");
        let source = shorten_lines(&whole, LONGEST_LINE);

        let (callers, callees) = (view.callers(&shown), view.callees(&shown));
        let edges = |edges: &[Edge]| edges.iter().take(MAX_EDGES).map(|it| edge(reply, it)).collect::<Vec<_>>();
        let (some_callers, some_callees, definition) = (edges(&callers), edges(&callees), reply.describe(best));
        let others: Vec<_> = others.iter().take(MAX_NAMESAKES).map(|&id| reply.describe(id)).collect();
        fit(|room| {
            let result = json!({
                "target": reply.target,
                "symbol": self.symbol,
                "definition": definition,
                "callers": some(&some_callers, room / 4),
                "callerCount": callers.len(),
                "callees": some(&some_callees, room / 4),
                "calleeCount": callees.len(),
                "otherDefinitions": some(&others, room / 8),
                "truncated": source != whole,
            });
            with_text(result, "source", &source, room.min(self.max_characters))
        })
    }
}

fn edge(reply: &Reply, edge: &Edge) -> Value {
    let name = edge.symbol.map(|id| reply.view.qualified_name(reply.view.symbol(id)));
    let mut json = json!({ "name": name, "file": reply.view.path(edge.file), "line": edge.line });
    if edge.by_name {
        json["byNameOnly"] = true.into();
    }
    json
}
