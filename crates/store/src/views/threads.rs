use crate::{Page, Row, Store, StoreError, Tx};

/// A page of entries ends with the one that takes it past this many bytes.
const FULL_PAGE: i64 = 4 << 20;

crate::statements! {
    THREAD = "SELECT id, name, member_id, runs, created_at, updated_at FROM threads WHERE workspace_id = $1 AND name = $2";
    THREADS = "SELECT id, name, member_id, runs, created_at, updated_at FROM threads
        WHERE workspace_id = $1 AND id < $2 AND substr(name, 1, length($4)) = $4 ORDER BY id DESC LIMIT $3";
    THREADS_BY_MEMBER = "SELECT id, name, member_id, runs, created_at, updated_at FROM threads
        WHERE workspace_id = $1 AND id < $2 AND member_id = $5 AND substr(name, 1, length($4)) = $4
        ORDER BY id DESC LIMIT $3";
    START_OF_RUN = "SELECT thread_id, first_entry FROM runs WHERE workspace_id = $1 AND id = $2";
    ENTRY_SIZES = "SELECT run_id, octet_length(body) FROM entries
        WHERE workspace_id = $1 AND thread_id = $2 AND seq >= $3 ORDER BY seq LIMIT $4";
    ENTRIES = "SELECT seq, run_id, body FROM entries
        WHERE workspace_id = $1 AND thread_id = $2 AND seq >= $3 ORDER BY seq LIMIT $4";
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ThreadView {
    pub id: String,
    pub name: String,
    /// Who started it. `None` if a command line did.
    pub member: Option<String>,
    /// How many it has ever admitted.
    pub runs: i64,
    pub created_at: i64,
    pub updated_at: i64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredEntry {
    /// Its place in the thread.
    pub seq: u32,
    pub run_id: String,
    pub body: String,
}

impl Store {
    pub async fn thread(&self, workspace: &str, name: &str) -> Result<Option<ThreadView>, StoreError> {
        let (workspace, name) = (workspace.to_owned(), name.to_owned());
        self.database.read(move |tx| tx.one(THREAD, &[&workspace, &name], read_thread)).await
    }

    /// Those whose names start with `prefix`. With a `member`, only the threads that they started.
    pub async fn threads(
        &self,
        workspace: &str,
        member: Option<&str>,
        prefix: String,
        page: Page,
    ) -> Result<Vec<ThreadView>, StoreError> {
        let (workspace, member) = (workspace.to_owned(), member.map(str::to_owned));
        let list = move |tx: &Tx| match &member {
            Some(member) => {
                tx.all(THREADS_BY_MEMBER, &[&workspace, &page.bound(), &page.limit, &prefix, member], read_thread)
            }
            None => tx.all(THREADS, &[&workspace, &page.bound(), &page.limit, &prefix], read_thread),
        };
        self.database.read(list).await
    }

    /// The entries from place `from` on. Large ones make a page short, so only an empty page is the end.
    pub async fn thread_entries(
        &self,
        workspace: &str,
        thread_id: &str,
        from: u32,
        limit: u32,
    ) -> Result<Vec<StoredEntry>, StoreError> {
        let (workspace, thread_id) = (workspace.to_owned(), thread_id.to_owned());
        self.database.read(move |tx| entries(tx, &workspace, &thread_id, None, from, limit)).await
    }

    /// As [`Store::thread_entries`], for those that one run added. `from` is still a place in the thread.
    pub async fn run_entries(
        &self,
        workspace: &str,
        run_id: &str,
        from: u32,
        limit: u32,
    ) -> Result<Vec<StoredEntry>, StoreError> {
        let (workspace, run_id) = (workspace.to_owned(), run_id.to_owned());
        let read = |row: &Row| Ok((row.get::<String>(0)?, row.get::<Option<u32>>(1)?));
        let list = move |tx: &Tx| match tx.one(START_OF_RUN, &[&workspace, &run_id], read)? {
            Some((thread_id, Some(first))) => {
                entries(tx, &workspace, &thread_id, Some(&run_id), from.max(first), limit)
            }
            _ => Ok(Vec::new()),
        };
        self.database.read(list).await
    }
}

fn entries(
    tx: &Tx,
    workspace: &str,
    thread_id: &str,
    only_run: Option<&str>,
    from: u32,
    limit: u32,
) -> Result<Vec<StoredEntry>, StoreError> {
    let read = |row: &Row| Ok((row.get::<String>(0)?, row.get::<i64>(1)?));
    let (mut count, mut bytes) = (0, 0);
    for (run_id, size) in tx.all(ENTRY_SIZES, &[&workspace, &thread_id, &from, &limit], read)? {
        if bytes >= FULL_PAGE || only_run.is_some_and(|wanted| wanted != run_id) {
            break;
        }
        (count, bytes) = (count + 1, bytes + size);
    }
    if count == 0 {
        return Ok(Vec::new());
    }
    let read = |row: &Row| Ok(StoredEntry { seq: row.get(0)?, run_id: row.get(1)?, body: row.get(2)? });
    tx.all(ENTRIES, &[&workspace, &thread_id, &from, &count], read)
}

fn read_thread(row: &Row) -> Result<ThreadView, StoreError> {
    Ok(ThreadView {
        id: row.get(0)?,
        name: row.get(1)?,
        member: row.get(2)?,
        runs: row.get(3)?,
        created_at: row.get(4)?,
        updated_at: row.get(5)?,
    })
}
