//! Every statement, written once for SQLite and PostgreSQL. `$1` is always the workspace.

pub(crate) const MIGRATIONS: [&str; 1] = [include_str!("../migrations/001_runs.sql")];

macro_rules! statements {
    ($($name:ident = $sql:literal;)*) => {
        $(pub(crate) const $name: &str = $sql;)*
        #[cfg(test)]
        const ALL: &[(&str, &str)] = &[$((stringify!($name), $sql)),*];
    };
}

statements! {
    COUNT_RUN_IN_THREAD = "INSERT INTO threads (workspace_id, id, name, runs, created_at) VALUES ($1, $2, $3, 1, $4)
        ON CONFLICT (workspace_id, name) DO UPDATE SET runs = threads.runs + 1 RETURNING id, runs";

    ADD_ENTRY = "INSERT INTO entries (workspace_id, thread_id, seq, run_id, body) VALUES ($1, $2, $3, $4, $5)";
    ENTRIES_FROM = "SELECT body FROM entries WHERE workspace_id = $1 AND thread_id = $2 AND seq >= $3 ORDER BY seq";

    ADD_RUN = "INSERT INTO runs (workspace_id, id, thread_id, seq, request_id, state, setup, selection, owner, created_at)
        VALUES ($1, $2, $3, $4, $5, 'queued', $6, $7, $8, $9)";
    RUN_OF_REQUEST = "SELECT id FROM runs WHERE workspace_id = $1 AND request_id = $2";
    RUN = "SELECT thread_id, outcome FROM runs WHERE workspace_id = $1 AND id = $2";
    LATEST_RUN = "SELECT r.id, r.setup, r.selection, r.outcome FROM threads t
        JOIN runs r ON r.workspace_id = t.workspace_id AND r.thread_id = t.id AND r.seq = t.runs
        WHERE t.workspace_id = $1 AND t.name = $2";
    UNFINISHED_RUNS = "SELECT r.id, r.setup, r.selection, r.outcome FROM threads t
        JOIN runs r ON r.workspace_id = t.workspace_id AND r.thread_id = t.id
        WHERE t.workspace_id = $1 AND t.name = $2 AND r.finished_at IS NULL ORDER BY r.seq";
    NEXT_RUN = "SELECT id, state, owner FROM runs
        WHERE workspace_id = $1 AND thread_id = $2 AND finished_at IS NULL ORDER BY seq LIMIT 1";
    CLAIM_RUN = "UPDATE runs SET owner = $3, fence = fence + 1, state = 'running',
        crashes = crashes + CASE WHEN state = 'running' THEN 1 ELSE 0 END
        WHERE workspace_id = $1 AND id = $2 RETURNING fence, crashes";
    PASS_FENCE = "UPDATE runs SET fence = fence + 1 WHERE workspace_id = $1 AND id = $2 AND owner = $3 AND fence = $4";
    RESET_CRASHES = "UPDATE runs SET crashes = 0 WHERE workspace_id = $1 AND id = $2";
    SELECT_MODEL = "UPDATE runs SET selection = $3 WHERE workspace_id = $1 AND id = $2";
    SUSPEND_RUN = "UPDATE runs SET state = 'suspended' WHERE workspace_id = $1 AND id = $2";
    FINISH_RUN = "UPDATE runs SET state = 'finished', outcome = $3, finished_at = $4 WHERE workspace_id = $1 AND id = $2";
    WITHDRAW_RUN = "UPDATE runs SET state = 'finished', outcome = $4, finished_at = $5
        WHERE workspace_id = $1 AND id = $2 AND owner = $3 AND state = 'queued'";

    PUT_INPUT = "INSERT INTO inputs (workspace_id, run_id, seq, stage, body) VALUES ($1, $2, $3, 'waiting', $4)
        ON CONFLICT (workspace_id, run_id, seq) DO UPDATE SET body = excluded.body";
    MOVE_INPUT = "UPDATE inputs SET stage = $4 WHERE workspace_id = $1 AND run_id = $2 AND seq = $3";
    INPUTS = "SELECT stage, body FROM inputs WHERE workspace_id = $1 AND run_id = $2 ORDER BY seq";

    RECORD_CALL = "INSERT INTO tool_calls (workspace_id, run_id, step, position, result) VALUES ($1, $2, $3, $4, $5)
        ON CONFLICT (workspace_id, run_id, step, position) DO UPDATE SET result = excluded.result";
    CALLS = "SELECT step, position, result FROM tool_calls WHERE workspace_id = $1 AND run_id = $2";
    FORGET_CALLS = "DELETE FROM tool_calls WHERE workspace_id = $1 AND run_id = $2 AND step = $3";

    ADD_REQUEST = "INSERT INTO model_requests (workspace_id, run_id, seq, model, month, reserved, created_at)
        VALUES ($1, $2, $3, $4, $5, $6, $7)";
    RUN_SPENDING = "SELECT COUNT(*), COUNT(*) - COUNT(cost), CAST(COALESCE(SUM(COALESCE(cost, reserved)), 0) AS BIGINT)
        FROM model_requests WHERE workspace_id = $1 AND run_id = $2";
    RUN_USAGE = "SELECT usage FROM model_requests WHERE workspace_id = $1 AND run_id = $2 AND usage IS NOT NULL";
    SETTLE_REQUEST = "UPDATE model_requests SET cost = $4, usage = $5
        WHERE workspace_id = $1 AND run_id = $2 AND seq = $3 AND cost IS NULL RETURNING month, reserved";
    ABANDON_REQUESTS = "UPDATE model_requests SET cost = reserved
        WHERE workspace_id = $1 AND run_id = $2 AND cost IS NULL";
    RUNS_IN_FLIGHT = "SELECT r.id, r.owner FROM runs r WHERE r.workspace_id = $1 AND r.finished_at IS NULL AND EXISTS
        (SELECT 1 FROM model_requests m WHERE m.workspace_id = $1 AND m.run_id = r.id AND m.cost IS NULL AND m.reserved > 0)";
    MONTH_SPENDING = "SELECT committed FROM monthly_spending WHERE workspace_id = $1 AND month = $2";
    ADD_TO_MONTH = "INSERT INTO monthly_spending (workspace_id, month, committed) VALUES ($1, $2, $3)
        ON CONFLICT (workspace_id, month) DO UPDATE SET committed = monthly_spending.committed + excluded.committed";
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::{ALL, MIGRATIONS};

    #[test]
    fn postgresql_accepts_the_schema_and_every_statement() {
        let url = std::env::var("PIER_TEST_POSTGRES").expect("scripts/test starts PostgreSQL and sets this");
        let prepared = ALL.iter().map(|(name, sql)| format!("PREPARE {name} AS {sql};"));
        let script = format!("BEGIN; {} {} ROLLBACK;", MIGRATIONS.concat(), prepared.collect::<String>());

        let output = Command::new("psql").args([&url, "-X", "-v", "ON_ERROR_STOP=1", "-c", &script]).output().unwrap();

        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}
