mod diff;
mod matching;
mod view;

use std::io::Read;

pub(crate) use matching::Mismatch;
use pier_config::Secrets;
use pier_core::ToolOutput;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::error::ToolError;
use crate::files::{Files, Target};
use crate::truncation::Size;

const LARGEST_FILE: u64 = 32 * 1024 * 1024;

#[derive(Deserialize)]
pub(crate) struct Arguments {
    path: String,
    edits: Vec<Edit>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Edit {
    old_text: String,
    new_text: String,
}

/// Accepts the other forms that models send: `edits` as JSON text or as one object, and `oldText` and `newText`
/// beside `path`.
pub(crate) fn prepare(mut arguments: Value) -> Value {
    let is_edit = |value: &Value| value["oldText"].is_string() && value["newText"].is_string();
    let has_loose_edit = is_edit(&arguments);
    let Some(fields) = arguments.as_object_mut() else { return arguments };
    if let Some(edits) = fields.get_mut("edits") {
        let parsed = edits.as_str().and_then(|text| serde_json::from_str(text).ok());
        if let Some(parsed) = parsed.filter(|parsed: &Value| parsed.is_array() || is_edit(parsed)) {
            *edits = parsed;
        }
        if is_edit(edits) {
            *edits = json!([edits.take()]);
        }
    }
    if has_loose_edit {
        let loose = json!({ "oldText": fields.shift_remove("oldText"), "newText": fields.shift_remove("newText") });
        match fields.entry("edits").or_insert(Value::Null) {
            Value::Array(edits) => edits.push(loose),
            other => *other = json!([loose]),
        }
    }
    arguments
}

pub(crate) fn run(
    arguments: Arguments,
    files: &Files,
    secrets: &Secrets,
    cancel: &CancellationToken,
) -> Result<ToolOutput, ToolError> {
    if arguments.edits.is_empty() {
        return Err(ToolError::NoEdits);
    }
    let target = files.find(&arguments.path)?;
    let _lock = target.lock();
    let content = read_text(&target).map_err(|error| match error {
        ToolError::Io { source, .. } => ToolError::Uneditable { shown: target.shown.clone(), source },
        other => other,
    })?;
    let (bom, old) = content.split_at(if content.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 });
    let new = matching::apply(old, &arguments.edits, &target.shown)?;
    // Masked first, since no one could recognise a secret of several lines once they are numbered.
    let [before, after] = [old, &new].map(|text| secrets.redact(text));
    let details = diff::describe(&target.shown, &view::with_lf(&before), &view::with_lf(&after));
    if cancel.is_cancelled() {
        return Err(ToolError::Aborted);
    }
    target.replace([bom, &new].concat().as_bytes())?;
    let text = format!("Successfully replaced {} block(s) in {}.", arguments.edits.len(), target.shown);
    Ok(ToolOutput { details: Some(details), ..ToolOutput::text(text) })
}

fn read_text(target: &Target) -> Result<String, ToolError> {
    let mut bytes = Vec::new();
    let mut file = target.open_to_read()?.take(LARGEST_FILE + 1);
    if file.read_to_end(&mut bytes).map_err(ToolError::io("read", &target.path))? as u64 > LARGEST_FILE {
        return Err(ToolError::TooLarge { shown: target.shown.clone(), limit: Size(LARGEST_FILE) });
    }
    String::from_utf8(bytes).map_err(|_| ToolError::NotText(target.shown.clone()))
}
