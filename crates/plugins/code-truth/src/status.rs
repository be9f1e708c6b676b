//! How each source's index stands. It is stored, since the process that is asked may not be the one that indexes.

use jiff::{SignedDuration, Timestamp};
use pier_index::Summary;
use pier_service::ServiceError;
use pier_service::team::{Record, Records, Stored};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::source::Source;

/// A sync reports every second, so one that is silent for this long has died.
const SILENCE: SignedDuration = SignedDuration::from_secs(20);

/// By the source's key. It is there from an operator's request until the sync has ended.
#[derive(Default, Serialize, Deserialize)]
pub struct SyncRequest {}

/// By the source's key.
#[derive(Default, Serialize, Deserialize)]
pub struct Standing {
    pub index: Option<CodeTruthIndex>,
    pub error: Option<CodeTruthFailure>,
    pub checked_at: Option<Timestamp>,
    /// With when it was reported.
    pub progress: Option<(CodeTruthProgress, Timestamp)>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CodeTruthTarget {
    pub id: String,
    /// The tools' `target`.
    pub name: String,
    /// Whether it is read through the workspace's App, and not as a public repository.
    pub connected: bool,
    /// The last good one.
    pub index: Option<CodeTruthIndex>,
    /// Why the last sync failed.
    pub error: Option<CodeTruthFailure>,
    /// When the last sync ended.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub checked_at: Option<Timestamp>,
    /// For a sync that is asked for or under way.
    pub progress: Option<CodeTruthProgress>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CodeTruthIndex {
    pub branch: String,
    pub commit: String,
    #[schema(format = DateTime)]
    pub indexed_at: String,
    pub files: u64,
    pub lines: u64,
    pub symbols: u64,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct CodeTruthFailure {
    pub code: String,
    pub message: String,
}

#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(tag = "phase", rename_all = "lowercase")]
pub enum CodeTruthProgress {
    Waiting,
    Checking,
    Downloading { bytes: u64 },
    Indexing { files: u64, percent: u64 },
}

impl Stored for SyncRequest {
    const KIND: &'static str = "code-truth.sync";
}

impl Stored for Standing {
    const KIND: &'static str = "code-truth.standing";
}

impl SyncRequest {
    /// A sync under way may have read the head already, so one that is raised again is repeated.
    pub async fn raise(records: &Records, key: &str) -> Result<(), ServiceError> {
        put::<Self>(records, key, |record| record.due_at = Some(Timestamp::now())).await
    }
}

impl Standing {
    pub async fn change(records: &Records, key: &str, change: impl Fn(&mut Self)) -> Result<(), ServiceError> {
        put(records, key, |record| change(&mut record.value)).await
    }
}

impl CodeTruthTarget {
    pub async fn of(records: &Records, source: &Source) -> Result<Self, ServiceError> {
        // In this order, a sync that ends meanwhile is never seen as not having run.
        let is_asked = records.get::<SyncRequest>(&source.key).await?.is_some();
        let Standing { index, error, checked_at, progress } =
            records.get(&source.key).await?.map(|record| record.value).unwrap_or_default();
        let live = progress.filter(|(_, at)| Timestamp::now().duration_since(*at) < SILENCE);
        let progress = live.map(|(progress, _)| progress).or(is_asked.then_some(CodeTruthProgress::Waiting));
        let (id, name, connected) = (source.id.clone(), source.name.clone(), source.is_connected());
        Ok(Self { id, name, connected, index, error, checked_at, progress })
    }
}

impl From<&Summary> for CodeTruthIndex {
    fn from(summary: &Summary) -> Self {
        let Summary { branch, commit, indexed_at, files, lines, symbols, .. } = summary.clone();
        Self { branch, commit, indexed_at, files, lines, symbols }
    }
}

impl CodeTruthFailure {
    pub fn new(code: &str, message: impl ToString) -> Self {
        Self { code: code.into(), message: message.to_string() }
    }

    /// Whether GitHub has said that the code is no longer the workspace's to read.
    pub fn ends_access(&self) -> bool {
        matches!(
            &*self.code,
            "github_access_denied"
                | "github_installation_unavailable"
                | "github_app_permissions_missing"
                | "github_not_found"
        )
    }
}

/// Changes a record, or else a new one.
async fn put<T: Stored + Default>(
    records: &Records,
    key: &str,
    change: impl Fn(&mut Record<T>),
) -> Result<(), ServiceError> {
    loop {
        let mut record = records.get(key).await?.unwrap_or_else(|| Record::new(key, T::default()));
        change(&mut record);
        if records.save(&mut record).await? {
            return Ok(());
        }
    }
}
