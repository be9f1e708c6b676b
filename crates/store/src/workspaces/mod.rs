//! Workspaces, their settings and their audit. Every change raises the workspace's revision, which its runs watch.

pub(crate) mod members;

use std::collections::BTreeMap;

pub use members::{MemberChange, MemberRecord, TokenHolder, TokenRecord};

use crate::{Durability, OperatorRecord, Store, StoreError, Topic, Tx, new_id, now_ms};

crate::statements! {
    ADD = "INSERT INTO workspaces (id, name, operator_id) VALUES ($1, $2, $3) ON CONFLICT (name) DO NOTHING";
    OF_OPERATOR = "SELECT id, name FROM workspaces WHERE operator_id = $1 ORDER BY id";
    WORKSPACE = "SELECT name, operator_id, revision FROM workspaces WHERE id = $1";
    TOUCH = "UPDATE workspaces SET revision = revision + 1 WHERE id = $1";

    SECTIONS = "SELECT section, revision, body FROM settings WHERE workspace_id = $1";
    SECTION = "SELECT revision, body FROM settings WHERE workspace_id = $1 AND section = $2";
    SAVE_SECTION = "INSERT INTO settings (workspace_id, section, revision, body) VALUES ($1, $2, $3, $4)
        ON CONFLICT (workspace_id, section) DO UPDATE SET revision = excluded.revision, body = excluded.body";
    LOCK = "UPDATE workspaces SET revision = revision WHERE id = $1";

    ADD_AUDIT = "INSERT INTO audit (workspace_id, id, actor, action, target, version, at) VALUES ($1, $2, $3, $4, $5, $6, $7)";
    AUDIT = "SELECT id, actor, action, target, version, at FROM audit WHERE workspace_id = $1 AND id < $2
        ORDER BY id DESC LIMIT $3";
}

/// All that there is to know of a workspace, at one revision or a later one.
pub struct WorkspaceRecord {
    pub name: String,
    pub operator_id: Option<String>,
    pub revision: i64,
    pub deployment_paused: bool,
    pub members: Vec<MemberRecord>,
    pub sections: BTreeMap<String, Versioned>,
}

/// A section of a workspace's settings. One that was never saved has revision 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Versioned {
    pub revision: i64,
    pub body: String,
}

/// Who did what. It must hold no secret and no message text.
#[derive(Clone, Debug, PartialEq)]
pub struct Audit {
    pub actor: String,
    pub action: String,
    pub target: String,
    pub version: Option<i64>,
}

pub struct AuditRecord {
    pub id: String,
    pub entry: Audit,
    pub at: i64,
}

impl Store {
    /// The operator becomes its owner too. `None` if the name is taken.
    pub async fn add_workspace(
        &self,
        name: String,
        operator: OperatorRecord,
        entry: Audit,
    ) -> Result<Option<String>, StoreError> {
        let add = move |tx: &Tx| {
            let id = new_id();
            if tx.execute(ADD, &[&id, &name, &operator.id])? == 0 {
                return Ok(None);
            }
            let (name, operator_id) = (operator.name.clone(), Some(operator.id.clone()));
            members::put(tx, &id, &MemberRecord { id: new_id(), name, role: "owner".into(), operator_id })?;
            audit(tx, &id, &entry).map(|()| Some(id))
        };
        self.database.transact(Durability::Synced, add).await
    }

    /// Ids and names.
    pub async fn workspaces_of(&self, operator_id: String) -> Result<Vec<(String, String)>, StoreError> {
        let list = move |tx: &Tx| tx.all(OF_OPERATOR, &[&operator_id], |row| Ok((row.get(0)?, row.get(1)?)));
        self.database.read(list).await
    }

    pub async fn workspace_revision(&self, workspace: &str) -> Result<Option<i64>, StoreError> {
        let workspace = workspace.to_owned();
        self.database.read(move |tx| tx.one(WORKSPACE, &[&workspace], |row| row.get(2))).await
    }

    pub async fn workspace(&self, workspace: &str) -> Result<Option<WorkspaceRecord>, StoreError> {
        let workspace = workspace.to_owned();
        self.database.read(move |tx| load(tx, &workspace)).await
    }

    pub async fn settings(&self, workspace: &str, section: &'static str) -> Result<Option<Versioned>, StoreError> {
        let workspace = workspace.to_owned();
        self.database.read(move |tx| section_of(tx, &workspace, section)).await
    }

    /// Returns the section's new revision, which an audit entry without a version also gets.
    /// `None` if it was not at `expected`.
    pub async fn save_settings(
        &self,
        workspace: &str,
        section: &str,
        expected: i64,
        body: String,
        entry: impl Into<Option<Audit>>,
    ) -> Result<Option<i64>, StoreError> {
        let (workspace, section, entry) = (workspace.to_owned(), section.to_owned(), entry.into());
        let save = move |tx: &Tx| {
            if !lock_workspace(tx, &workspace)?
                || section_of(tx, &workspace, &section)?.map_or(0, |saved| saved.revision) != expected
            {
                return Ok(None);
            }
            let revision = expected + 1;
            tx.execute(SAVE_SECTION, &[&workspace, &section, &revision, &body])?;
            touch_workspace(tx, &workspace)?;
            if let Some(entry) = entry.clone() {
                audit(tx, &workspace, &Audit { version: entry.version.or(Some(revision)), ..entry })?;
            }
            Ok(Some(revision))
        };
        self.database.transact(Durability::Synced, save).await
    }

    /// Newest first, from before the entry `before`.
    pub async fn audit_entries(
        &self,
        workspace: &str,
        before: Option<String>,
        limit: u32,
    ) -> Result<Vec<AuditRecord>, StoreError> {
        // Ids are UUIDs in lower-case hex, which all sort before this.
        let (workspace, before) = (workspace.to_owned(), before.unwrap_or_else(|| "g".into()));
        let list = move |tx: &Tx| {
            tx.all(AUDIT, &[&workspace, &before, &limit], |row| {
                let entry =
                    Audit { actor: row.get(1)?, action: row.get(2)?, target: row.get(3)?, version: row.get(4)? };
                Ok(AuditRecord { id: row.get(0)?, entry, at: row.get(5)? })
            })
        };
        self.database.read(list).await
    }
}

/// Makes other changes to the workspace wait for this transaction. False if there is no such workspace.
pub(crate) fn lock_workspace(tx: &Tx, workspace: &str) -> Result<bool, StoreError> {
    Ok(tx.execute(LOCK, &[&workspace])? > 0)
}

pub(crate) fn touch_workspace(tx: &Tx, workspace: &str) -> Result<(), StoreError> {
    tx.execute(TOUCH, &[&workspace])?;
    tx.announce(Topic::Workspace(workspace.to_owned()));
    Ok(())
}

pub(crate) fn audit(
    tx: &Tx,
    workspace: &str,
    Audit { actor, action, target, version }: &Audit,
) -> Result<(), StoreError> {
    tx.execute(ADD_AUDIT, &[&workspace, &new_id(), actor, action, target, version, &now_ms()]).map(drop)
}

/// The revision is read first, so what follows is never older than it says.
fn load(tx: &Tx, workspace: &str) -> Result<Option<WorkspaceRecord>, StoreError> {
    let head = tx.one(WORKSPACE, &[&workspace], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?;
    let Some((name, operator_id, revision)) = head else { return Ok(None) };
    let sections = tx.all(SECTIONS, &[&workspace], |row| {
        Ok((row.get(0)?, Versioned { revision: row.get(1)?, body: row.get(2)? }))
    })?;
    let (members, deployment_paused) = (members::all(tx, workspace)?, crate::accounts::is_paused(tx)?);
    Ok(Some(WorkspaceRecord {
        name,
        operator_id,
        revision,
        deployment_paused,
        members,
        sections: sections.into_iter().collect(),
    }))
}

fn section_of(tx: &Tx, workspace: &str, section: &str) -> Result<Option<Versioned>, StoreError> {
    tx.one(SECTION, &[&workspace, &section], |row| Ok(Versioned { revision: row.get(0)?, body: row.get(1)? }))
}
