//! Lists that come a page at a time.

use pier_service::ServiceError;
use pier_store::Page;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

const USUAL_LIMIT: u32 = 50;
const HIGHEST_LIMIT: u32 = 500;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The `next` of the page before.
    before: Option<String>,
    /// From 1 to 500, and 50 by default.
    limit: Option<u32>,
}

#[derive(Serialize, ToSchema)]
pub struct Listed<T> {
    /// Newest first.
    items: Vec<T>,
    /// The `before` of the next page. Null on the last.
    next: Option<String>,
}

impl Paging {
    /// `read` is asked for one item too many, which tells whether there is another page.
    pub async fn list<T, F: Future<Output = Result<Vec<T>, ServiceError>>>(
        self,
        read: impl FnOnce(Page) -> F,
        id: fn(&T) -> &str,
    ) -> Result<Listed<T>, ServiceError> {
        let limit = checked_limit(self.limit)?;
        let mut items = read(Page { before: self.before, limit: limit + 1 }).await?;
        let has_more = items.len() > limit as usize;
        items.truncate(limit as usize);
        Ok(Listed { next: items.last().filter(|_| has_more).map(|last| id(last).to_owned()), items })
    }
}

pub fn checked_limit(limit: Option<u32>) -> Result<u32, ServiceError> {
    let limit = Some(limit.unwrap_or(USUAL_LIMIT)).filter(|limit| (1..=HIGHEST_LIMIT).contains(limit));
    limit.ok_or_else(|| ServiceError::invalid(format!("limit must be from 1 to {HIGHEST_LIMIT}")))
}
