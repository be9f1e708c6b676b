//! A workspace's skills: their drafts, their published versions, and the versions that each run works with.

use crate::queue::admission::LOCK_ADMISSIONS;
use crate::queue::orders::ASK_TO_STOP;
use crate::workspaces::{audit, lock_workspace, touch_workspace};
use crate::{Audit, Durability, Row, Store, StoreError, Topic, Tx, now_ms};

crate::statements! {
    SKILLS = "SELECT slug, revision, state, draft, version FROM skills WHERE workspace_id = $1 ORDER BY slug";
    SKILL = "SELECT slug, revision, state, draft, version FROM skills WHERE workspace_id = $1 AND slug = $2";
    COUNT_SKILLS = "SELECT COUNT(*) FROM skills WHERE workspace_id = $1 AND state = $2";
    PUT_SKILL = "INSERT INTO skills (workspace_id, slug, revision, state, draft, version) VALUES ($1, $2, $3, $4, $5, $6)
        ON CONFLICT (workspace_id, slug) DO UPDATE
        SET revision = excluded.revision, state = excluded.state, draft = excluded.draft, version = excluded.version";

    ADD_VERSION = "INSERT INTO skill_versions (workspace_id, slug, version, summary, content, published_at)
        VALUES ($1, $2, $3, $4, $5, $6)";
    VERSIONS = "SELECT version, content, published_at FROM skill_versions
        WHERE workspace_id = $1 AND slug = $2 AND version <= $3 ORDER BY version DESC LIMIT $4";

    PIN = "INSERT INTO skill_pins (workspace_id, run_id, slug, version)
        SELECT workspace_id, CAST($2 AS TEXT), slug, version FROM skills WHERE workspace_id = $1 AND state = 'enabled'";
    PINS = "SELECT p.slug, v.summary FROM skill_pins p
        JOIN skill_versions v ON v.workspace_id = $1 AND v.slug = p.slug AND v.version = p.version
        WHERE p.workspace_id = $1 AND p.run_id = $2 ORDER BY p.slug";
    PINNED_VERSION = "SELECT v.version, v.content, v.published_at FROM skill_pins p
        JOIN skill_versions v ON v.workspace_id = $1 AND v.slug = p.slug AND v.version = p.version
        WHERE p.workspace_id = $1 AND p.run_id = $2 AND p.slug = $3";
    RUNS_PINNING = "SELECT r.id FROM runs r WHERE r.workspace_id = $1 AND r.finished_at IS NULL
        AND EXISTS (SELECT 1 FROM skill_pins p WHERE p.workspace_id = $1 AND p.run_id = r.id AND p.slug = $2)";
}

#[derive(Clone)]
pub struct SkillRecord {
    pub slug: String,
    /// From 1.
    pub revision: i64,
    /// `enabled`, `disabled` or `archived`.
    pub state: String,
    pub draft: String,
    /// The newest that has been published.
    pub version: Option<u32>,
}

/// What becomes a skill's newest version.
pub struct Publication {
    /// The part of the content that every run reads.
    pub summary: String,
    pub content: String,
}

pub struct SkillVersionRecord {
    pub version: u32,
    pub content: String,
    pub published_at: i64,
}

impl Store {
    pub async fn skills(&self, workspace: &str) -> Result<Vec<SkillRecord>, StoreError> {
        let workspace = workspace.to_owned();
        self.database.read(move |tx| tx.all(SKILLS, &[&workspace], read_skill)).await
    }

    pub async fn skill(&self, workspace: &str, slug: &str) -> Result<Option<SkillRecord>, StoreError> {
        let (workspace, slug) = (workspace.to_owned(), slug.to_owned());
        self.database.read(move |tx| tx.one(SKILL, &[&workspace, &slug], read_skill)).await
    }

    pub async fn count_skills(&self, workspace: &str, state: &'static str) -> Result<u32, StoreError> {
        let workspace = workspace.to_owned();
        let count = self.database.read(move |tx| tx.one(COUNT_SKILLS, &[&workspace, &state], |row| row.get(0)));
        count.await.map(Option::unwrap_or_default)
    }

    /// False if the stored skill is not at the revision before. Unless it is enabled, the runs that pin it are stopped.
    pub async fn save_skill(
        &self,
        workspace: &str,
        skill: SkillRecord,
        publication: Option<Publication>,
        entry: Option<Audit>,
    ) -> Result<bool, StoreError> {
        let workspace = workspace.to_owned();
        let save = move |tx: &Tx| {
            let SkillRecord { slug, revision, state, draft, version } = &skill;
            if !lock_workspace(tx, &workspace)?
                || tx.one(SKILL, &[&workspace, slug], |row| row.get(1))?.unwrap_or(0_i64) != revision - 1
            {
                return Ok(false);
            }
            tx.execute(PUT_SKILL, &[&workspace, slug, revision, state, draft, version])?;
            if let Some(Publication { summary, content }) = &publication {
                tx.execute(ADD_VERSION, &[&workspace, slug, version, summary, content, &now_ms()])?;
            }
            if state != "enabled" {
                stop_runs_pinning(tx, &workspace, slug)?;
            }
            touch_workspace(tx, &workspace)?;
            entry.iter().try_for_each(|entry| audit(tx, &workspace, entry)).map(|()| true)
        };
        self.database.transact(Durability::Synced, save).await
    }

    /// From `newest` down.
    pub async fn skill_versions(
        &self,
        workspace: &str,
        slug: &str,
        newest: u32,
        limit: u32,
    ) -> Result<Vec<SkillVersionRecord>, StoreError> {
        let (workspace, slug) = (workspace.to_owned(), slug.to_owned());
        self.database.read(move |tx| tx.all(VERSIONS, &[&workspace, &slug, &newest, &limit], read_version)).await
    }

    /// The slugs and summaries of a run's skills. One that has none yet gets the newest version of each that is enabled.
    pub async fn pin_skills(&self, workspace: &str, run: &str) -> Result<Vec<(String, String)>, StoreError> {
        let (workspace, run) = (workspace.to_owned(), run.to_owned());
        let pin = move |tx: &Tx| {
            // A skill that is being turned off is either not pinned, or finds this run.
            tx.one(LOCK_ADMISSIONS, &[&workspace], |_| Ok(()))?;
            let pins = || tx.all(PINS, &[&workspace, &run], |row| Ok((row.get(0)?, row.get(1)?)));
            let known = pins()?;
            if known.is_empty() { tx.execute(PIN, &[&workspace, &run]).and_then(|_| pins()) } else { Ok(known) }
        };
        self.database.transact(Durability::Written, pin).await
    }

    pub async fn pinned_skill(
        &self,
        workspace: &str,
        run: &str,
        slug: &str,
    ) -> Result<Option<SkillVersionRecord>, StoreError> {
        let (workspace, run, slug) = (workspace.to_owned(), run.to_owned(), slug.to_owned());
        self.database.read(move |tx| tx.one(PINNED_VERSION, &[&workspace, &run, &slug], read_version)).await
    }
}

fn stop_runs_pinning(tx: &Tx, workspace: &str, slug: &str) -> Result<(), StoreError> {
    for run in tx.all(RUNS_PINNING, &[&workspace, &slug], |row| row.get::<String>(0))? {
        tx.execute(ASK_TO_STOP, &[&workspace, &run, &format!("the skill {slug} was turned off")])?;
        tx.announce(Topic::Orders(run));
    }
    Ok(())
}

fn read_skill(row: &Row) -> Result<SkillRecord, StoreError> {
    let (slug, revision) = (row.get(0)?, row.get(1)?);
    Ok(SkillRecord { slug, revision, state: row.get(2)?, draft: row.get(3)?, version: row.get(4)? })
}

fn read_version(row: &Row) -> Result<SkillVersionRecord, StoreError> {
    Ok(SkillVersionRecord { version: row.get(0)?, content: row.get(1)?, published_at: row.get(2)? })
}
