//! Members and their API tokens. Nobody can give, change or take a role above their own.

use pier_store::{MemberChange, MemberRecord, TokenRecord};
use serde::Serialize;
use utoipa::ToSchema;

use super::{Actor, Role, Workspaces};
use crate::accounts::token;
use crate::error::checked_name;
use crate::{ErrorKind, ServiceError};

const MOST_MEMBERS: usize = 10_000;
const MOST_TOKENS_EACH: usize = 100;

#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Member {
    pub id: String,
    pub name: String,
    pub role: Role,
    /// The operator who acts as this member.
    pub operator_id: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApiToken {
    pub id: String,
    pub member_id: String,
    pub name: String,
    pub created_at: i64,
}

#[derive(Serialize, ToSchema)]
pub struct NewApiToken {
    pub id: String,
    /// Shown this once. Only its hash is stored.
    pub token: String,
}

impl From<MemberRecord> for Member {
    fn from(MemberRecord { id, name, role, operator_id }: MemberRecord) -> Self {
        Self { id, name, role: Role::named(&role), operator_id }
    }
}

impl Workspaces {
    /// Adds a member, or changes the one with `id`.
    pub async fn put_member(
        &self,
        by: &Actor,
        id: Option<&str>,
        name: &str,
        role: Role,
    ) -> Result<Member, ServiceError> {
        let (name, new_id) = (checked_name(name)?, uuid::Uuid::now_v7().to_string());
        let record = |operator_id| MemberRecord {
            id: id.unwrap_or(&new_id).to_owned(),
            name: name.clone(),
            role: role.name().into(),
            operator_id,
        };
        let action = if id.is_some() { "member.change" } else { "member.add" };
        self.change(by, action, id.unwrap_or(&new_id), |by| {
            require_rank(by, role.max(Role::Admin))?;
            match id {
                Some(id) => check_demotion(by, id, role)?,
                None if by.workspace.members.len() >= MOST_MEMBERS => {
                    return Err(ServiceError::invalid("the workspace has 10,000 members"));
                }
                None => {}
            }
            Ok(MemberChange::Put(record(None)))
        })
        .await?;
        Ok(record(id.and_then(|id| by.workspace.member(id)?.operator_id.clone())).into())
    }

    /// Their tokens are revoked, and their runs stop at their next guard.
    pub async fn remove_member(&self, by: &Actor, id: &str) -> Result<(), ServiceError> {
        let remove = |by: &Actor| {
            check_demotion(by, id, Role::Member).map(|()| MemberChange::Remove { member_id: id.to_owned() })
        };
        self.change(by, "member.remove", id, remove).await
    }

    /// An admin sees all the workspace's, and a member their own.
    pub async fn tokens(&self, by: &Actor) -> Result<Vec<ApiToken>, ServiceError> {
        let all = self.store().tokens(&by.workspace.id).await?.into_iter();
        let visible = all.filter(|token| by.is_admin() || token.member_id == by.member);
        Ok(visible
            .map(|TokenRecord { id, member_id, name, created_at }| ApiToken { id, member_id, name, created_at })
            .collect())
    }

    pub async fn add_token(&self, by: &Actor, member_id: &str, name: &str) -> Result<NewApiToken, ServiceError> {
        if self.tokens(by).await?.iter().filter(|token| token.member_id == member_id).count() >= MOST_TOKENS_EACH {
            return Err(ServiceError::invalid("the member has 100 tokens: revoke one first"));
        }
        let (id, token) = (uuid::Uuid::now_v7().to_string(), token::generate("pier")?);
        let record = TokenRecord {
            id: id.clone(),
            member_id: member_id.to_owned(),
            name: checked_name(name)?,
            created_at: pier_model::now_ms(),
        };
        let add = |by: &Actor| {
            check_acts_for(by, member_id)
                .map(|()| MemberChange::AddToken { token: record.clone(), token_hash: token::hash(&token) })
        };
        self.change(by, "token.add", &id, add).await?;
        Ok(NewApiToken { id, token })
    }

    pub async fn revoke_token(&self, by: &Actor, id: &str) -> Result<(), ServiceError> {
        let token = self
            .tokens(by)
            .await?
            .into_iter()
            .find(|token| token.id == id)
            .ok_or_else(|| ServiceError::not_found("token"))?;
        let revoke = |by: &Actor| {
            check_acts_for(by, &token.member_id).map(|()| MemberChange::RevokeToken { token_id: id.to_owned() })
        };
        self.change(by, "token.revoke", id, revoke).await
    }

    /// Judges the change again whenever the workspace has moved on, so that two at once cannot break a rule between them.
    async fn change(
        &self,
        by: &Actor,
        action: &str,
        target: &str,
        judge: impl Fn(&Actor) -> Result<MemberChange, ServiceError>,
    ) -> Result<(), ServiceError> {
        let mut by = by.clone();
        loop {
            let (workspace, entry) = (by.workspace.clone(), by.audit(action, target));
            if self.store().change_members(&workspace.id, workspace.revision, judge(&by)?, entry).await? {
                return Ok(());
            }
            let workspace = self.snapshot(&workspace.id).await?;
            let again = match &by.operator {
                Some(operator) => Actor::of_operator(workspace, operator),
                None => Actor::of_member(workspace, &by.member),
            };
            by = again.ok_or_else(|| ServiceError::forbidden("you are no longer a member"))?;
        }
    }
}

fn require_rank(by: &Actor, role: Role) -> Result<(), ServiceError> {
    if by.role >= role {
        Ok(())
    } else {
        Err(ServiceError::forbidden(&format!("that takes the role of {}", role.name())))
    }
}

fn role_of(by: &Actor, member_id: &str) -> Result<Role, ServiceError> {
    by.workspace.member(member_id).map(|member| member.role).ok_or_else(|| ServiceError::not_found("member"))
}

fn check_acts_for(by: &Actor, member_id: &str) -> Result<(), ServiceError> {
    let role = role_of(by, member_id)?;
    if by.member == member_id { Ok(()) } else { require_rank(by, role.max(Role::Admin)) }
}

fn check_demotion(by: &Actor, member_id: &str, to: Role) -> Result<(), ServiceError> {
    require_rank(by, role_of(by, member_id)?.max(Role::Admin))?;
    let is_other_admin = |member: &Member| member.id != member_id && member.role >= Role::Admin;
    if to < Role::Admin && !by.workspace.members.iter().any(is_other_admin) {
        return Err(ServiceError::new(
            ErrorKind::Conflict,
            "last_admin_lockout",
            "the workspace must keep an owner or an admin",
        ));
    }
    Ok(())
}
