//! A change in plain text, for the person who approves it.

use super::record::AUTOMATIC_TTL;
use super::{Change, NewRecord, Payload};
use crate::api::Record;
use crate::fault::{Fault, PREVIEW_TOO_LARGE};

/// With its heading and buttons, it fits one Telegram message.
const LONGEST: usize = 3800;

impl Payload {
    pub fn preview(&self) -> Result<String, Fault> {
        let (title, details) = match &self.change {
            Change::CreateDnsRecord { record } => ("Create a DNS record", wanted(record)),
            Change::UpdateDnsRecord { before, record, .. } => {
                ("Change a DNS record", format!("Now\n{}\n\nAfterwards\n{}", stored(before), wanted(record)))
            }
            Change::DeleteDnsRecord { before, .. } => ("Delete a DNS record", stored(before)),
            Change::PurgeCache { files: Some(files) } => ("Purge these URLs from the cache", files.join("\n")),
            Change::PurgeCache { files: None } => (
                "Purge EVERYTHING from the cache",
                "The origin serves every request until the cache fills again.".into(),
            ),
        };
        let preview =
            format!("Cloudflare: {title}\nZone: {} ({})\n\n{details}", visible(&self.zone_name), self.zone_id);
        if preview.len() > LONGEST {
            return Err(Fault::new(
                PREVIEW_TOO_LARGE,
                format!("the preview is over {LONGEST} characters: propose less"),
            ));
        }
        Ok(preview)
    }
}

fn wanted(NewRecord { kind, name, content, ttl, proxied, priority }: &NewRecord) -> String {
    fields(kind.name(), name, content, *ttl, *proxied, *priority)
}

fn stored(Record { kind, name, content, ttl, proxied, priority, .. }: &Record) -> String {
    fields(kind, name, content, *ttl, *proxied, *priority)
}

fn fields(kind: &str, name: &str, content: &str, ttl: u32, proxied: Option<bool>, priority: Option<u16>) -> String {
    let mut lines = vec![format!("Type: {kind}"), format!("Name: {name}"), format!("Content: {content}")];
    lines.push(if ttl == AUTOMATIC_TTL { "TTL: automatic".into() } else { format!("TTL: {ttl} seconds") });
    lines.extend(proxied.map(|proxied| format!("Proxied: {}", if proxied { "yes" } else { "no" })));
    lines.extend(priority.map(|priority| format!("Priority: {priority}")));
    lines.iter().map(|line| visible(line)).collect::<Vec<_>>().join("\n")
}

/// In ASCII, so that no value can start a line, hide a part of itself or pass for another.
fn visible(text: &str) -> String {
    text.chars()
        .map(|it| if matches!(it, ' '..='~') { it.to_string() } else { it.escape_unicode().to_string() })
        .collect()
}
