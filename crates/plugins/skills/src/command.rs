//! `/skill:NAME REQUEST`, which puts a skill's instructions before the request.

use std::path::Path;
use std::sync::Arc;

use pier_core::Input;
use pier_model::{Content, Message, Part, UserMessage};

use crate::file::read_start;
use crate::header;
use crate::library::Library;

const PREFIX: &str = "/skill:";
/// In bytes.
const LARGEST_SKILL: u64 = 1 << 20;

/// Leaves the input alone unless it names one of the library's skills. The error names the file.
pub(crate) async fn expand(library: &Arc<Library>, input: &mut Input) -> Result<(), String> {
    let Message::User(UserMessage { content, timestamp }) = &*input.message else { return Ok(()) };
    let text = content.text();
    let Some(typed) = text.strip_prefix(PREFIX) else { return Ok(()) };
    let (name, request) = typed.split_once(char::is_whitespace).unwrap_or((typed, ""));
    let skills = library.refreshed().await;
    let Some(skill) = skills.iter().find(|skill| skill["name"] == name) else { return Ok(()) };

    let [file, folder] = ["filePath", "baseDir"].map(|field| skill[field].as_str().unwrap_or_default());
    let (path, follows_links) = (file.to_owned(), library.follows_links());
    let read = tokio::task::spawn_blocking(move || instructions(Path::new(&path), follows_links)).await;
    let instructions = read.map_err(|error| error.to_string())??;
    // Extensions parse this block, so its form is Pi's.
    let expanded = format!(
        "<skill name=\"{name}\" location=\"{file}\">\nReferences are relative to {folder}.\n\n{instructions}\n</skill>\n\n{}",
        request.trim()
    );
    let mut parts = vec![Part::text(expanded.trim_end())];
    if let Content::Parts(given) = content {
        parts.extend(given.iter().filter(|part| part.as_text().is_none()).cloned());
    }
    input.message = Arc::new(Message::User(UserMessage { content: Content::Parts(parts), timestamp: *timestamp }));
    Ok(())
}

fn instructions(file: &Path, follows_links: bool) -> Result<String, String> {
    let bytes = read_start(file, LARGEST_SKILL + 1, follows_links)?;
    if bytes.len() as u64 > LARGEST_SKILL {
        return Err(format!("{} is larger than {} MiB", file.display(), LARGEST_SKILL >> 20));
    }
    header::body(&pier_config::decode_text(&bytes)).map_err(|defect| defect.in_file(file))
}
