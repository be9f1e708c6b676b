//! `get_code_context`: the source that bears on a question, for the caller's model to read.

use std::fmt::Write;
use std::ops::RangeInclusive;

use serde::Deserialize;
use serde_json::json;

use super::output::{Reply, fit, shorten_lines, with_text};
use crate::CallError;
use crate::format::FileRow;
use crate::query::graph::Edge;

const PIECES_PER_FILE: usize = 3;
/// Of a symbol's own lines, and of the comment above it.
const BODY_LINES: u32 = 60;
const COMMENT_LINES: u32 = 8;
const LINES_AROUND_TEXT: u32 = 6;
const LONGEST_LINE: usize = 300;
const EDGES: usize = 5;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Context {
    question: String,
    max_files: usize,
    max_characters: usize,
}

struct Piece<'a> {
    file: &'a FileRow,
    lines: RangeInclusive<u32>,
    symbol: Option<u32>,
    /// The line that made it relevant.
    focus: u32,
}

impl Context {
    pub fn answer(&self, reply: &Reply) -> Result<String, CallError> {
        let view = &reply.view;
        let findings = view.about(&self.question, self.max_files * PIECES_PER_FILE);
        let mut symbols = findings.symbols.iter().map(|&id| {
            let symbol = view.symbol(id);
            let extent = reply.extent(symbol);
            let first = symbol.first_line.saturating_sub(COMMENT_LINES).max(*extent.start());
            let lines = first..=(symbol.line + BODY_LINES).min(*extent.end());
            Piece { file: view.file_of(symbol), lines, symbol: Some(id), focus: symbol.line }
        });
        let texts = findings.lines.iter().map(|line| {
            let lines = line.number.saturating_sub(LINES_AROUND_TEXT).max(1)..=line.number + LINES_AROUND_TEXT;
            Piece { file: line.file, lines, symbol: view.symbol_at(line.file, line.number), focus: line.number }
        });

        let (mut pieces, mut files) = (Vec::<Piece>::new(), 0);
        let best: Vec<_> = symbols.by_ref().take(self.max_files.div_ceil(2)).collect();
        for piece in best.into_iter().chain(texts).chain(symbols) {
            let beside: Vec<_> = pieces.iter().filter(|other| other.file.path == piece.file.path).collect();
            let has_room = if beside.is_empty() { files < self.max_files } else { beside.len() < PIECES_PER_FILE };
            if has_room && !beside.iter().any(|other| other.lines.contains(&piece.focus)) {
                files += usize::from(beside.is_empty());
                pieces.push(piece);
            }
        }
        let context: Vec<_> = pieces.iter().map(|piece| piece.show(reply)).collect();
        let context = context.join("\n");
        fit(|room| {
            let result = json!({ "target": reply.target, "synthesis": "client_llm" });
            with_text(result, "context", &context, room.min(self.max_characters))
        })
    }
}

impl Piece<'_> {
    fn show(&self, reply: &Reply) -> String {
        let view = &reply.view;
        let mut text = format!("## {}:{}", view.path(self.file), self.focus);
        if let Some(id) = self.symbol {
            let symbol = view.symbol(id);
            let _ = write!(text, " {} (lines {}-{})", view.qualified_name(symbol), symbol.first_line, symbol.last_line);
            for (label, edges) in [("Called by", view.callers(&[id])), ("Calls", view.callees(&[id]))] {
                let show = |edge: &Edge| {
                    let name = edge.symbol.map_or("top level".into(), |id| view.qualified_name(view.symbol(id)));
                    let doubt = if edge.by_name { ", by name only" } else { "" };
                    format!("{name} ({}:{}{doubt})", view.path(edge.file), edge.line)
                };
                if !edges.is_empty() {
                    let _ = write!(
                        text,
                        "\n{label}: {}",
                        edges.iter().take(EDGES).map(show).collect::<Vec<_>>().join(", ")
                    );
                }
                if edges.len() > EDGES {
                    let _ = write!(text, " and {} more", edges.len() - EDGES);
                }
            }
        }
        text + "\n" + &shorten_lines(&reply.numbered(self.file, self.lines.clone()), LONGEST_LINE)
    }
}
