//! From a model's arguments to the payload that a person approves.

use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::{Change, NewRecord, Payload, records_named};
use crate::api::{Api, Record};
use crate::fault::{Fault, NOT_FOUND, RECORD_CONFLICT, ZONE_DENIED};
use crate::names::{Id, is_within};

const MOST_FILES: usize = 20;
const LONGEST_URL: usize = 2048;

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "snake_case", rename_all_fields = "camelCase", deny_unknown_fields)]
pub enum Proposal {
    CreateDnsRecord { zone_id: Id, record: NewRecord },
    UpdateDnsRecord { zone_id: Id, record_id: Id, record: NewRecord },
    DeleteDnsRecord { zone_id: Id, record_id: Id },
    PurgeCache { zone_id: Id, files: Option<Vec<String>>, purge_everything: Option<bool> },
}

impl Proposal {
    /// One flat object, which every provider takes.
    pub fn schema() -> Value {
        let record = json!({
            "type": { "type": "string", "enum": ["A", "AAAA", "CNAME", "TXT", "MX"] },
            "name": { "type": "string", "maxLength": 253, "description": "The whole name, with the zone's" },
            "content": { "type": "string", "minLength": 1, "maxLength": 1000 },
            "ttl": { "type": "integer", "description": "1 for automatic, or 60 to 86400 seconds" },
            "proxied": { "type": "boolean", "description": "A, AAAA and CNAME only. By default as it is now, or false." },
            "priority": { "type": "integer", "minimum": 0, "maximum": 65535, "description": "MX only, and needed there" },
        });
        let actions = ["create_dns_record", "update_dns_record", "delete_dns_record", "purge_cache"];
        let properties = json!({
            "action": { "type": "string", "enum": actions },
            "zoneId": { "type": "string" },
            "recordId": { "type": "string", "description": "To update or delete" },
            "record": {
                "type": "object",
                "description": "To create or update",
                "properties": record,
                "required": ["type", "name", "content", "ttl"],
                "additionalProperties": false,
            },
            "files": { "type": "array", "items": { "type": "string" }, "maxItems": MOST_FILES, "description": "URLs to purge" },
            "purgeEverything": { "type": "boolean", "description": "In place of files" },
        });
        json!({ "type": "object", "properties": properties, "required": ["action", "zoneId"], "additionalProperties": false })
    }

    pub fn zone(&self) -> &Id {
        match self {
            Self::CreateDnsRecord { zone_id, .. }
            | Self::UpdateDnsRecord { zone_id, .. }
            | Self::DeleteDnsRecord { zone_id, .. }
            | Self::PurgeCache { zone_id, .. } => zone_id,
        }
    }

    /// It only reads.
    pub async fn draft(self, api: &Api<'_>) -> Result<Payload, Fault> {
        let zone_name = api.zone(self.zone()).await?.name;
        let zone_id = self.zone().clone();
        let change = match self {
            Self::CreateDnsRecord { record, .. } => {
                let record = record.settle(&zone_name, false)?;
                if records_named(api, &zone_id, &record).await?.iter().any(|it| record.duplicates(it)) {
                    return Err(Fault::new(
                        RECORD_CONFLICT,
                        "a record with this type, name and content exists already",
                    ));
                }
                Change::CreateDnsRecord { record }
            }
            Self::UpdateDnsRecord { record_id, record, .. } => {
                let before = existing(api, &zone_id, &record_id).await?;
                let record = record.settle(&zone_name, before.proxied == Some(true))?;
                Change::UpdateDnsRecord { record_id, before, record }
            }
            Self::DeleteDnsRecord { record_id, .. } => {
                Change::DeleteDnsRecord { before: existing(api, &zone_id, &record_id).await?, record_id }
            }
            Self::PurgeCache { files: None, purge_everything: Some(true), .. } => Change::PurgeCache { files: None },
            Self::PurgeCache { files: Some(files), purge_everything: None | Some(false), .. }
                if (1..=MOST_FILES).contains(&files.len()) =>
            {
                let files = files.iter().map(|file| settle_url(file, &zone_name)).collect::<Result<_, _>>()?;
                Change::PurgeCache { files: Some(files) }
            }
            Self::PurgeCache { .. } => {
                return Err(Fault::invalid(format!("give either 1 to {MOST_FILES} files, or purgeEverything: true")));
            }
        };
        Ok(Payload { zone_id, zone_name, change })
    }
}

async fn existing(api: &Api<'_>, zone: &Id, id: &Id) -> Result<Record, Fault> {
    api.record(zone, id).await?.ok_or_else(|| Fault::new(NOT_FOUND, "the zone has no record with this id"))
}

/// As a browser would ask for it, which leaves two parsers nothing to disagree on.
fn settle_url(text: &str, zone: &str) -> Result<String, Fault> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.filter(|url| url.as_str().len() <= LONGEST_URL).ok_or_else(|| {
        Fault::invalid(format!("each of files must be an http:// or https:// URL of at most {LONGEST_URL} characters"))
    })?;
    if !url.username().is_empty() || url.password().is_some() || !url.domain().is_some_and(|it| is_within(it, zone)) {
        return Err(Fault::new(ZONE_DENIED, format!("each of files must lie within {zone}, and carry no credentials")));
    }
    url.set_fragment(None);
    Ok(url.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_purged_only_within_the_zone() {
        let settled = settle_url("HTTPS://Cdn.Example.com/a b?v=1#top", "example.com");
        assert_eq!(settled.unwrap(), "https://cdn.example.com/a%20b?v=1");
        for url in [
            "https://example.com@example.org/",
            "https://example.org\\@example.com/",
            "https://user:word@example.com/",
            "https://example.com.example.org/",
            "https://192.0.2.1/",
        ] {
            assert_eq!(settle_url(url, "example.com").unwrap_err().code, ZONE_DENIED, "{url}");
        }
        for url in ["ftp://example.com/", "/index.html", &format!("https://example.com/{}", "a".repeat(2029))] {
            assert!(settle_url(url, "example.com").unwrap_err().message.contains("2048"), "{url}");
        }
    }
}
