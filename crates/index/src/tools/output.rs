//! What all results share: their provenance, their size, and how source is shown.

use std::fmt::Write;
use std::ops::RangeInclusive;

use serde_json::{Value, json};

use super::{NETWORK, Target};
use crate::format::{FileRow, Kind, SymbolRow};
use crate::snapshot::View;
use crate::words::clip;
use crate::{CallError, MAX_RESULT_BYTES, Snapshot};

/// The fullest JSON that fits. `render` is given a room in characters, and must shrink with it.
pub fn fit(render: impl Fn(usize) -> Value) -> Result<String, CallError> {
    let attempt = |room| Some(render(room).to_string()).filter(|json| json.len() <= MAX_RESULT_BYTES);
    if let Some(whole) = attempt(MAX_RESULT_BYTES) {
        return Ok(whole);
    }
    let (mut fits, mut too_much, mut best) = (0, MAX_RESULT_BYTES, None);
    while too_much - fits > 50 {
        let room = usize::midpoint(fits, too_much);
        match attempt(room) {
            Some(json) => (fits, best) = (room, Some(json)),
            None => too_much = room,
        }
    }
    best.or_else(|| attempt(0)).ok_or_else(|| CallError::invalid("not even an empty result fits the limit"))
}

/// At most `most` characters, in whole lines unless the first is longer than that.
pub fn cut(text: &str, most: usize) -> &str {
    let part = clip(text, most);
    if part.len() == text.len() { text } else { part.rfind('\n').map_or(part, |newline| &part[..=newline]) }
}

/// Ends each line at `most` characters, since one minified line would use up the whole result.
pub fn shorten_lines(text: &str, most: usize) -> String {
    let shorten = |line| [clip(line, most), if clip(line, most).len() < line.len() { "…\n" } else { "\n" }];
    text.lines().flat_map(shorten).collect()
}

/// Sets `result[key]` to as much of `text` as `most` allows, and says whether that is all.
pub fn with_text(mut result: Value, key: &str, text: &str, most: usize) -> Value {
    let shown = cut(text, most);
    result[key] = shown.into();
    result["truncated"] = (shown.len() < text.len() || result["truncated"] == true).into();
    result["originalCharacters"] = text.chars().count().into();
    result
}

pub fn provenance(name: &str, snapshot: &Snapshot) -> Value {
    let summary = snapshot.summary();
    let mut target = json!({
        "target": name,
        "network": NETWORK,
        "branch": summary.branch,
        "commit": summary.commit,
        "indexedAt": summary.indexed_at,
    });
    if snapshot.footer().fingerprint.is_some() {
        target["workingTree"] = true.into();
    }
    target
}

/// The making of a result about one target.
pub struct Reply<'a> {
    pub view: View<'a>,
    pub target: Value,
}

impl<'a> Reply<'a> {
    pub fn about(name: &str, targets: &'a [Target]) -> Result<Self, CallError> {
        let Some(target) = targets.iter().find(|target| target.name.eq_ignore_ascii_case(name)) else {
            let known: Vec<_> = targets.iter().map(|target| &target.name).collect();
            return Err(CallError::new("unknown_target", format!("{name:?} is not one of the targets {known:?}")));
        };
        let Some(snapshot) = &target.snapshot else {
            let cause = target.error.as_deref().unwrap_or("it is not indexed yet");
            return Err(CallError::new("code_truth_unavailable", format!("{}: {cause}", target.name)));
        };
        let mut provenance = provenance(&target.name, snapshot);
        if let Some(error) = &target.error {
            provenance["refreshError"] = clip(error, 300).into();
        }
        Ok(Self { view: snapshot.view(), target: provenance })
    }

    pub fn file(&self, path: &str) -> Result<&'a FileRow, CallError> {
        self.view.file(path).ok_or_else(|| {
            let paths = self.view.files.iter().map(|file| self.view.path(file));
            let alike: Vec<_> = paths.filter(|it| crate::path::name(it) == crate::path::name(path)).take(5).collect();
            let hint = match alike.is_empty() {
                _ if !self.view.files_in(path).is_empty() => "It is a folder: try get_file_tree.".to_owned(),
                true => "Links, binary files and files over 1 MiB are left out.".to_owned(),
                false => format!("These have that name: {}", alike.join(", ")),
            };
            CallError::new("file_not_found", format!("{path:?} is not in the index. {hint}"))
        })
    }

    pub fn describe(&self, id: u32) -> Value {
        let (view, symbol) = (&self.view, self.view.symbol(id));
        let file = view.file_of(symbol);
        let head = view.snapshot.bytes(file.text).get(symbol.signature.range()).unwrap_or_default();
        let head = head.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        let head = if symbol.kind().runs() { head } else { head.lines().next().unwrap_or_default() };
        json!({
            "name": view.name(symbol.name),
            "qualifiedName": view.qualified_name(symbol),
            "kind": symbol.kind(),
            "file": view.path(file),
            "line": symbol.line,
            "endLine": symbol.last_line,
            "signature": clip(&head.split_whitespace().collect::<Vec<_>>().join(" "), 200),
        })
    }

    /// A symbol's lines, with the comments and annotations right above it.
    pub fn extent(&self, symbol: &SymbolRow) -> RangeInclusive<u32> {
        let lines: Vec<_> =
            self.view.text(self.view.file_of(symbol)).lines().take(symbol.first_line as usize - 1).collect();
        let marks = ["//", "/*", "* ", "*/", "# ", "#[", "@", "template"];
        let is_preamble = |line: &str| line == "*" || line == "#" || marks.iter().any(|mark| line.starts_with(mark));
        let preamble = lines.iter().rev().take(60).take_while(|line| is_preamble(line.trim())).count() as u32;
        // An annotation's route is served by the function below it.
        let handler = if symbol.kind() == Kind::Route && symbol.first_line == symbol.last_line { 10 } else { 0 };
        symbol.first_line - preamble..=symbol.last_line + handler
    }

    /// Lines of a file, each after its number and a tab.
    pub fn numbered(&self, file: &FileRow, lines: RangeInclusive<u32>) -> String {
        let mut text = String::new();
        let all = (1..=*lines.end()).zip(self.view.text(file).lines());
        for (number, line) in all.skip(*lines.start() as usize - 1) {
            let _ = writeln!(text, "{number}\t{line}");
        }
        text
    }
}
