//! What background work tells the thread that it came from. A chat gets a message, and the model hears at its next run.

use std::time::Duration;

use jiff::Timestamp;
use pier_store::{NewLetter, StoredRecord};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Record, Team};
use crate::chats::Note;
use crate::{ServiceError, Workspace};

const KEPT: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const MOST_READ: u32 = 1_000;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Notice {
    pub id: String,
    /// Markdown.
    pub text: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
}

impl Notice {
    pub(super) fn addressed(
        mut self,
        workspace: &Workspace,
        thread: &str,
    ) -> Result<(String, StoredRecord, NewLetter), ServiceError> {
        workspace.engine.secrets.redact_in_place(&mut self.text);
        let letter = Note::Markdown(self.text.clone()).letter(format!("notice:{}", self.id), thread, None);
        Ok((kind(thread), Record::new(self.id.clone(), self).lasting(KEPT).stored()?, letter))
    }
}

impl Team<'_> {
    /// Oldest first.
    pub async fn notices(self, workspace: &str, thread: &str) -> Result<Vec<Notice>, ServiceError> {
        self.latest_notices(workspace, thread, MOST_READ).await
    }

    pub(super) async fn latest_notices(
        self,
        workspace: &str,
        thread: &str,
        most: u32,
    ) -> Result<Vec<Notice>, ServiceError> {
        let stored = self.0.store.last_records_to_expire(workspace, &kind(thread), most).await?;
        let read = stored.into_iter().rev().map(|stored| Record::read(stored).map(|record| record.value));
        let mut notices = read.collect::<Result<Vec<Notice>, _>>()?;
        notices.sort_by_key(|notice| notice.at);
        Ok(notices)
    }
}

fn kind(thread: &str) -> String {
    format!("notice {thread}")
}
