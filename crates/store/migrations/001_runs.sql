-- Written for SQLite and PostgreSQL alike. Times are milliseconds since the Unix epoch,
-- money is millionths of a US dollar, and JSON is text that the store never looks into.

CREATE TABLE workspaces (
    id TEXT NOT NULL PRIMARY KEY,
    name TEXT NOT NULL UNIQUE
);

INSERT INTO workspaces (id, name) VALUES ('00000000-0000-4000-8000-000000000001', 'default');

CREATE TABLE threads (
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    id TEXT NOT NULL,
    name TEXT NOT NULL,
    -- How many runs the thread has admitted. Raising it orders concurrent admissions.
    runs BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (workspace_id, id),
    UNIQUE (workspace_id, name)
);

CREATE TABLE entries (
    workspace_id TEXT NOT NULL,
    thread_id TEXT NOT NULL,
    seq BIGINT NOT NULL,
    run_id TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (workspace_id, thread_id, seq)
);

CREATE TABLE runs (
    workspace_id TEXT NOT NULL,
    id TEXT NOT NULL,
    thread_id TEXT NOT NULL,
    seq BIGINT NOT NULL,
    request_id TEXT,
    -- Not IN, for which SQLite would build a table in each statement.
    state TEXT NOT NULL CHECK (state = 'queued' OR state = 'running' OR state = 'suspended' OR state = 'finished'),
    -- What it takes to go on with the run in another process.
    setup TEXT NOT NULL,
    -- The model and thinking level, which plugins may change as the run goes.
    selection TEXT NOT NULL,
    -- The process that admitted the run or last claimed it.
    owner TEXT NOT NULL,
    -- Raised by every claim and every commit. A commit that expects another value is refused.
    fence BIGINT NOT NULL DEFAULT 0,
    -- Crashes since the run last made progress.
    crashes BIGINT NOT NULL DEFAULT 0,
    outcome TEXT,
    created_at BIGINT NOT NULL,
    finished_at BIGINT,
    PRIMARY KEY (workspace_id, id),
    UNIQUE (workspace_id, thread_id, seq),
    FOREIGN KEY (workspace_id, thread_id) REFERENCES threads (workspace_id, id)
);

CREATE UNIQUE INDEX runs_by_request ON runs (workspace_id, request_id) WHERE request_id IS NOT NULL;
CREATE INDEX unfinished_runs ON runs (workspace_id, thread_id, seq) WHERE finished_at IS NULL;

-- A run's prompt, then the messages that its user and its plugins send while it lasts.
CREATE TABLE inputs (
    workspace_id TEXT NOT NULL,
    run_id TEXT NOT NULL,
    seq BIGINT NOT NULL,
    stage TEXT NOT NULL CHECK (stage = 'waiting' OR stage = 'active' OR stage = 'done'),
    body TEXT NOT NULL,
    PRIMARY KEY (workspace_id, run_id, seq)
);

-- Calls whose results have not all joined the thread. One without a result may have had its effect.
CREATE TABLE tool_calls (
    workspace_id TEXT NOT NULL,
    run_id TEXT NOT NULL,
    step BIGINT NOT NULL,
    position BIGINT NOT NULL,
    result TEXT,
    PRIMARY KEY (workspace_id, run_id, step, position)
);

CREATE TABLE model_requests (
    workspace_id TEXT NOT NULL,
    run_id TEXT NOT NULL,
    seq BIGINT NOT NULL,
    model TEXT NOT NULL,
    month TEXT NOT NULL,
    reserved BIGINT NOT NULL,
    -- Null while the request is in flight.
    cost BIGINT,
    -- Null when the outcome is unknown.
    usage TEXT,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (workspace_id, run_id, seq)
) /* small rows */;

-- The sum of the costs of a UTC month's requests, counting those in flight at their reservations.
CREATE TABLE monthly_spending (
    workspace_id TEXT NOT NULL,
    month TEXT NOT NULL,
    committed BIGINT NOT NULL,
    PRIMARY KEY (workspace_id, month)
) /* small rows */;
