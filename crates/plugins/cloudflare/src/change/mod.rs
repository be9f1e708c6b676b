//! The four writes: what is approved, what must still hold, the one request, and how its effect is recognised.

mod preview;
mod proposal;
mod record;

use reqwest::Method;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use proposal::Proposal;
use record::NewRecord;

use crate::api::{Api, Failure, Record};
use crate::fault::{Fault, RECORD_CHANGED, ZONE_DENIED};
use crate::names::Id;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Payload {
    pub zone_id: Id,
    zone_name: String,
    #[serde(flatten)]
    change: Change,
}

/// `before` is the record as the person saw it.
#[derive(Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case", rename_all_fields = "camelCase")]
enum Change {
    CreateDnsRecord {
        record: NewRecord,
    },
    UpdateDnsRecord {
        record_id: Id,
        before: Record,
        record: NewRecord,
    },
    DeleteDnsRecord {
        record_id: Id,
        before: Record,
    },
    /// Without files, everything.
    PurgeCache {
        files: Option<Vec<String>>,
    },
}

impl Payload {
    /// Cloudflare has no conditional writes, so an edit between this and the request goes unnoticed.
    pub async fn reread(&self, api: &Api<'_>) -> Result<(), Fault> {
        if api.zone(&self.zone_id).await?.name != self.zone_name {
            return Err(Fault::new(ZONE_DENIED, "the zone has another name now"));
        }
        if let Change::UpdateDnsRecord { record_id, before, .. } | Change::DeleteDnsRecord { record_id, before } =
            &self.change
            && api.record(&self.zone_id, record_id).await?.as_ref() != Some(before)
        {
            return Err(Fault::new(RECORD_CHANGED, "the record has changed since the proposal"));
        }
        Ok(())
    }

    pub async fn send(&self, api: &Api<'_>) -> Result<Value, Failure> {
        let zone = format!("/zones/{}", self.zone_id);
        let record = match &self.change {
            Change::CreateDnsRecord { record } => {
                Some(api.write(Method::POST, &format!("{zone}/dns_records"), Some(json!(record))).await?)
            }
            Change::UpdateDnsRecord { record_id, record, .. } => {
                Some(api.write(Method::PATCH, &format!("{zone}/dns_records/{record_id}"), Some(json!(record))).await?)
            }
            Change::DeleteDnsRecord { record_id, .. } => {
                api.write::<IgnoredAny>(Method::DELETE, &format!("{zone}/dns_records/{record_id}"), None).await?;
                None
            }
            Change::PurgeCache { files } => {
                let body =
                    files.as_ref().map_or_else(|| json!({ "purge_everything": true }), |it| json!({ "files": it }));
                api.write::<IgnoredAny>(Method::POST, &format!("{zone}/purge_cache"), Some(body)).await?;
                None
            }
        };
        Ok(self.outcome(record))
    }

    /// Whether the zone is now as the change would leave it. A purge leaves nothing to see.
    pub async fn find(&self, api: &Api<'_>) -> Result<Option<Value>, Fault> {
        let found = match &self.change {
            Change::CreateDnsRecord { record } => {
                records_named(api, &self.zone_id, record).await?.into_iter().find(|it| record.is(it)).map(Some)
            }
            Change::UpdateDnsRecord { record_id, record, .. } => {
                api.record(&self.zone_id, record_id).await?.filter(|it| record.is(it)).map(Some)
            }
            Change::DeleteDnsRecord { record_id, .. } => {
                api.record(&self.zone_id, record_id).await?.is_none().then_some(None)
            }
            Change::PurgeCache { .. } => None,
        };
        Ok(found.map(|record| self.outcome(record)))
    }

    /// A sentence, for the person and the model alike.
    fn outcome(&self, record: Option<Record>) -> Value {
        let id = record.map(|record| format!(" Its id is {}.", record.id)).unwrap_or_default();
        let zone = &self.zone_name;
        Value::String(match &self.change {
            Change::CreateDnsRecord { record } => {
                format!("Created the {} record {}.{id}", record.kind.name(), record.name)
            }
            Change::UpdateDnsRecord { record, .. } => {
                format!("Changed the {} record {}.{id}", record.kind.name(), record.name)
            }
            Change::DeleteDnsRecord { before, .. } => format!("Deleted the {} record {}.", before.kind, before.name),
            Change::PurgeCache { files: Some(_) } => format!("Purged the URLs from the cache of {zone}."),
            Change::PurgeCache { files: None } => format!("Purged everything from the cache of {zone}."),
        })
    }
}

/// Those with the same type and name. Their contents together may not pass 8,192 characters, so they are few.
async fn records_named(api: &Api<'_>, zone: &Id, like: &NewRecord) -> Result<Vec<Record>, Fault> {
    let filters = [("type", like.kind.name()), ("name.exact", like.name.as_str())];
    Ok(api.page(&format!("/zones/{zone}/dns_records"), &filters, 1, 1000).await?.result)
}
