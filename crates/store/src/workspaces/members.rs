//! A workspace's members and their API tokens.

use super::{Audit, audit, lock_workspace, touch_workspace};
use crate::{Durability, Store, StoreError, Tx, now_ms};

crate::statements! {
    MEMBERS = "SELECT id, name, role, operator_id FROM members WHERE workspace_id = $1 ORDER BY created_at, id";
    PUT_MEMBER = "INSERT INTO members (workspace_id, id, name, role, operator_id, created_at) VALUES ($1, $2, $3, $4, $5, $6)
        ON CONFLICT (workspace_id, id) DO UPDATE SET name = excluded.name, role = excluded.role";
    REMOVE_MEMBER = "DELETE FROM members WHERE workspace_id = $1 AND id = $2";

    TOKENS = "SELECT id, member_id, name, created_at FROM api_tokens WHERE workspace_id = $1 ORDER BY id";
    ADD_TOKEN = "INSERT INTO api_tokens (workspace_id, id, member_id, name, token_hash, created_at) VALUES ($1, $2, $3, $4, $5, $6)";
    REVOKE_TOKEN = "DELETE FROM api_tokens WHERE workspace_id = $1 AND id = $2";
    REVOKE_TOKENS = "DELETE FROM api_tokens WHERE workspace_id = $1 AND member_id = $2";
    HOLDER = "SELECT t.workspace_id, t.member_id, w.revision FROM api_tokens t JOIN workspaces w ON w.id = t.workspace_id
        WHERE t.token_hash = $1";
}

#[derive(Clone, Debug, PartialEq)]
pub struct MemberRecord {
    pub id: String,
    pub name: String,
    pub role: String,
    pub operator_id: Option<String>,
}

#[derive(Clone)]
pub struct TokenRecord {
    pub id: String,
    pub member_id: String,
    pub name: String,
    pub created_at: i64,
}

pub struct TokenHolder {
    pub workspace: String,
    pub member_id: String,
    /// The workspace's.
    pub revision: i64,
}

pub enum MemberChange {
    Put(MemberRecord),
    /// Their tokens go too.
    Remove {
        member_id: String,
    },
    AddToken {
        token: TokenRecord,
        token_hash: String,
    },
    RevokeToken {
        token_id: String,
    },
}

impl Store {
    /// Makes the change if the workspace is still at `revision`, by which the caller judged it. False if it is not.
    pub async fn change_members(
        &self,
        workspace: &str,
        revision: i64,
        change: MemberChange,
        entry: Audit,
    ) -> Result<bool, StoreError> {
        let workspace = workspace.to_owned();
        let apply = move |tx: &Tx| {
            if !lock_workspace(tx, &workspace)?
                || tx.one(super::WORKSPACE, &[&workspace], |row| row.get(2))? != Some(revision)
            {
                return Ok(false);
            }
            match &change {
                MemberChange::Put(member) => put(tx, &workspace, member)?,
                MemberChange::Remove { member_id } => {
                    tx.execute(REVOKE_TOKENS, &[&workspace, member_id])?;
                    tx.execute(REMOVE_MEMBER, &[&workspace, member_id])?;
                }
                MemberChange::AddToken { token: TokenRecord { id, member_id, name, created_at }, token_hash } => {
                    tx.execute(ADD_TOKEN, &[&workspace, id, member_id, name, token_hash, created_at])?;
                }
                MemberChange::RevokeToken { token_id } => _ = tx.execute(REVOKE_TOKEN, &[&workspace, token_id])?,
            }
            touch_workspace(tx, &workspace)?;
            audit(tx, &workspace, &entry).map(|()| true)
        };
        self.database.transact(Durability::Synced, apply).await
    }

    pub async fn tokens(&self, workspace: &str) -> Result<Vec<TokenRecord>, StoreError> {
        let workspace = workspace.to_owned();
        let list = move |tx: &Tx| {
            tx.all(TOKENS, &[&workspace], |row| {
                Ok(TokenRecord { id: row.get(0)?, member_id: row.get(1)?, name: row.get(2)?, created_at: row.get(3)? })
            })
        };
        self.database.read(list).await
    }

    pub async fn token_holder(&self, token_hash: String) -> Result<Option<TokenHolder>, StoreError> {
        let find = move |tx: &Tx| {
            tx.one(HOLDER, &[&token_hash], |row| {
                Ok(TokenHolder { workspace: row.get(0)?, member_id: row.get(1)?, revision: row.get(2)? })
            })
        };
        self.database.read(find).await
    }
}

pub(super) fn all(tx: &Tx, workspace: &str) -> Result<Vec<MemberRecord>, StoreError> {
    tx.all(MEMBERS, &[&workspace], |row| {
        Ok(MemberRecord { id: row.get(0)?, name: row.get(1)?, role: row.get(2)?, operator_id: row.get(3)? })
    })
}

pub(super) fn put(
    tx: &Tx,
    workspace: &str,
    MemberRecord { id, name, role, operator_id }: &MemberRecord,
) -> Result<(), StoreError> {
    tx.execute(PUT_MEMBER, &[&workspace, id, name, role, operator_id, &now_ms()]).map(drop)
}
