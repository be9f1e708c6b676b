//! Which GitHub account each member has. A change here stops no run and voids no proposal.

use std::collections::BTreeMap;

use pier_service::{Actor, ErrorKind, Revised, Service, ServiceError, Workspace};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::connection::GithubSettings;

const SECTION: &str = "github.links";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = GithubAccount)]
pub struct Account {
    pub id: u64,
    /// As it was when it was linked. Only the id says who someone is.
    pub login: String,
}

#[derive(Default, Serialize, Deserialize)]
struct Links {
    /// On another GitHub, the same ids are other people.
    web_url: String,
    accounts: BTreeMap<String, Account>,
}

pub fn account_of(workspace: &Workspace, member: &str) -> Option<Account> {
    linked(workspace).remove(member)
}

/// The id of the member who has linked this GitHub user.
pub fn member_of(workspace: &Workspace, github_user: u64) -> Option<String> {
    linked(workspace).into_iter().find_map(|(member, account)| (account.id == github_user).then_some(member))
}

/// By member.
pub(crate) fn linked(workspace: &Workspace) -> BTreeMap<String, Account> {
    current(workspace).map(|links| links.value.accounts).unwrap_or_default()
}

/// Without an account, unlinks the member.
pub(crate) async fn link(
    service: &Service,
    by: &Actor,
    member: &str,
    account: Option<Account>,
) -> Result<(), ServiceError> {
    loop {
        let workspace = service.workspaces.snapshot(&by.workspace.id).await?;
        workspace.member(member).ok_or_else(|| ServiceError::not_found("member"))?;
        let mut links = current(&workspace)?;
        let accounts = &mut links.value.accounts;
        accounts.remove(member);
        if let Some(account) = &account {
            if accounts.values().any(|other| other.id == account.id) {
                let rule = "another member has linked that GitHub account";
                return Err(ServiceError::new(ErrorKind::Conflict, "github_account_taken", rule));
            }
            accounts.insert(member.to_owned(), account.clone());
        }
        let entry = by.audit(if account.is_some() { "github.link" } else { "github.unlink" }, member);
        match service.workspaces.save_as(by, SECTION, links, entry).await {
            Err(error) if error.code == "version_conflict" => {}
            saved => return saved.map(drop),
        }
    }
}

/// Those of today's members, on today's GitHub.
fn current(workspace: &Workspace) -> Result<Revised<Links>, ServiceError> {
    let Revised { revision, value: Links { web_url: linked_on, mut accounts } } =
        workspace.section::<Links>(SECTION)?;
    let web_url = workspace.settings::<GithubSettings>()?.value.app.map(|app| app.web_url).unwrap_or_default();
    accounts.retain(|member, _| linked_on == web_url && workspace.member(member).is_some());
    Ok(Revised { revision, value: Links { web_url, accounts } })
}
