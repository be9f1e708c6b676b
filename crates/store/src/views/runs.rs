use crate::{Page, Row, Store, StoreError, Tx};

macro_rules! select_runs {
    ($($rest:literal),*) => {
        concat!(
            "SELECT r.id, (SELECT name FROM threads t WHERE t.workspace_id = $1 AND t.id = r.thread_id), r.thread_id,
            r.member_id, r.request_id, r.state, r.ending, r.outcome, r.selection, r.setup, r.pinned, r.cancelled,
            r.created_at, r.finished_at, r.parent_id FROM runs r WHERE r.workspace_id = $1 ",
            $($rest),*
        )
    };
}

// Each list follows the one index that suits it. `|| ''` keeps a planner from following another.
crate::statements! {
    RUN = select_runs!("AND r.id = $2");
    RUNS = select_runs!("AND r.id < $2 ORDER BY r.id DESC LIMIT $3");
    RUNS_BY_ENDING = select_runs!("AND r.id < $2 AND r.ending = $4 ORDER BY r.id DESC LIMIT $3");
    RUNS_BY_MEMBER = select_runs!(
        "AND r.id < $2 AND r.member_id = $4 AND (r.ending = $5 OR $5 IS NULL) ORDER BY r.id DESC LIMIT $3"
    );
    ACTIVE_RUNS = select_runs!(
        "AND r.finished_at IS NULL AND r.id || '' < $2 AND (r.member_id = $4 OR $4 IS NULL) AND r.state IN ($5, $6, $7)
        AND (r.thread_id = $8 OR $8 IS NULL) ORDER BY r.id || '' DESC LIMIT $3"
    );
    RUNS_BY_THREAD = select_runs!(
        "AND r.thread_id = $6 AND (r.member_id = $4 OR $4 IS NULL) AND (r.ending = $5 OR $5 IS NULL)
        AND r.seq < CASE WHEN $2 = 'z' THEN 9223372036854775807
            ELSE (SELECT b.seq FROM runs b WHERE b.workspace_id = $1 AND b.id = $2) END
        ORDER BY r.seq DESC LIMIT $3"
    );
    THREAD_ID = "SELECT id FROM threads WHERE workspace_id = $1 AND name = $2";
    LATEST_RUN = "SELECT r.id, r.setup, r.selection, r.outcome FROM threads t
        JOIN runs r ON r.workspace_id = t.workspace_id AND r.thread_id = t.id AND r.seq = t.runs
        WHERE t.workspace_id = $1 AND t.name = $2";
    UNFINISHED_RUNS = "SELECT r.id, r.setup, r.selection, r.outcome FROM threads t
        JOIN runs r ON r.workspace_id = t.workspace_id AND r.thread_id = t.id
        WHERE t.workspace_id = $1 AND t.name = $2 AND r.finished_at IS NULL AND r.member_id IS NULL
        AND r.parent_id IS NULL ORDER BY r.seq";
    QUEUE_DEPTH = "SELECT (SELECT COUNT(*) FROM runs WHERE due = 1),
        (SELECT COUNT(*) FROM runs WHERE state = 'running' AND member_id IS NOT NULL)";
}

/// What a command line needs to go on with a run.
#[derive(Debug, PartialEq)]
pub struct RunRecord {
    pub id: String,
    pub setup: String,
    pub selection: String,
    /// `None` until the run has finished.
    pub outcome: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunView {
    pub id: String,
    /// The thread's name.
    pub thread: String,
    pub thread_id: String,
    /// `None` for a command line's run.
    pub member: Option<String>,
    pub request_id: Option<String>,
    pub state: RunPhase,
    pub ending: Option<String>,
    pub outcome: Option<String>,
    pub selection: String,
    pub setup: String,
    pub pinned: Option<String>,
    pub cancelled: Option<String>,
    pub created_at: i64,
    pub finished_at: Option<i64>,
    /// For a child run.
    pub parent: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunPhase {
    Queued,
    Running,
    /// It has started, and waits for a process to go on with it.
    Suspended,
    Finished,
}

#[derive(Clone, Debug, Default)]
pub struct RunFilter {
    pub member: Option<String>,
    /// The thread's name.
    pub thread: Option<String>,
    pub state: Option<StateFilter>,
}

#[derive(Clone, Debug)]
pub enum StateFilter {
    /// Not finished.
    Active,
    Queued,
    /// Started and not finished.
    Running,
    /// Finished with this ending.
    Ended(String),
}

/// Counts of the service's runs, in all workspaces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct QueueDepth {
    /// Waiting only for a worker.
    pub due: u32,
    pub running: u32,
}

impl RunRecord {
    pub(crate) fn read(row: &Row) -> Result<Self, StoreError> {
        Ok(Self { id: row.get(0)?, setup: row.get(1)?, selection: row.get(2)?, outcome: row.get(3)? })
    }
}

impl Store {
    pub async fn run(&self, workspace: &str, id: &str) -> Result<Option<RunView>, StoreError> {
        let (workspace, id) = (workspace.to_owned(), id.to_owned());
        self.database.read(move |tx| tx.one(RUN, &[&workspace, &id], read_run)).await
    }

    pub async fn runs(&self, workspace: &str, filter: RunFilter, page: Page) -> Result<Vec<RunView>, StoreError> {
        let workspace = workspace.to_owned();
        self.database.read(move |tx| list(tx, &workspace, &filter, &page)).await
    }

    pub async fn latest_run(&self, workspace: &str, thread: &str) -> Result<Option<RunRecord>, StoreError> {
        Ok(self.records(LATEST_RUN, workspace, thread).await?.pop())
    }

    /// Those of command lines, oldest first.
    pub async fn unfinished_runs(&self, workspace: &str, thread: &str) -> Result<Vec<RunRecord>, StoreError> {
        self.records(UNFINISHED_RUNS, workspace, thread).await
    }

    pub async fn queue_depth(&self) -> Result<QueueDepth, StoreError> {
        let read = |row: &Row| Ok(QueueDepth { due: row.get(0)?, running: row.get(1)? });
        Ok(self.database.read(move |tx| tx.one(QUEUE_DEPTH, &[], read)).await?.unwrap_or_default())
    }

    async fn records(&self, sql: &'static str, workspace: &str, thread: &str) -> Result<Vec<RunRecord>, StoreError> {
        let (workspace, thread) = (workspace.to_owned(), thread.to_owned());
        self.database.read(move |tx| tx.all(sql, &[&workspace, &thread], RunRecord::read)).await
    }
}

fn list(tx: &Tx, workspace: &str, filter: &RunFilter, page: &Page) -> Result<Vec<RunView>, StoreError> {
    let (member, before, limit) = (&filter.member, &page.bound(), &page.limit);
    let thread_id: Option<String> = match &filter.thread {
        Some(name) => match tx.one(THREAD_ID, &[&workspace, name], |row| row.get(0))? {
            None => return Ok(Vec::new()),
            found => found,
        },
        None => None,
    };
    let active = |[one, two, three]: [&str; 3]| {
        tx.all(ACTIVE_RUNS, &[&workspace, before, limit, member, &one, &two, &three, &thread_id], read_run)
    };
    let ending = match &filter.state {
        Some(StateFilter::Active) => return active(["queued", "running", "suspended"]),
        Some(StateFilter::Queued) => return active(["queued"; 3]),
        Some(StateFilter::Running) => return active(["running", "running", "suspended"]),
        Some(StateFilter::Ended(ending)) => Some(ending),
        None => None,
    };
    match (&thread_id, member, ending) {
        (Some(thread), _, _) => tx.all(RUNS_BY_THREAD, &[&workspace, before, limit, member, &ending, thread], read_run),
        (None, Some(member), _) => tx.all(RUNS_BY_MEMBER, &[&workspace, before, limit, member, &ending], read_run),
        (None, None, Some(ending)) => tx.all(RUNS_BY_ENDING, &[&workspace, before, limit, ending], read_run),
        (None, None, None) => tx.all(RUNS, &[&workspace, before, limit], read_run),
    }
}

fn read_run(row: &Row) -> Result<RunView, StoreError> {
    Ok(RunView {
        id: row.get(0)?,
        thread: row.get(1)?,
        thread_id: row.get(2)?,
        member: row.get(3)?,
        request_id: row.get(4)?,
        state: match row.get::<String>(5)?.as_str() {
            "queued" => RunPhase::Queued,
            "running" => RunPhase::Running,
            "suspended" => RunPhase::Suspended,
            _ => RunPhase::Finished,
        },
        ending: row.get(6)?,
        outcome: row.get(7)?,
        selection: row.get(8)?,
        setup: row.get(9)?,
        pinned: row.get(10)?,
        cancelled: row.get(11)?,
        created_at: row.get(12)?,
        finished_at: row.get(13)?,
        parent: row.get(14)?,
    })
}
