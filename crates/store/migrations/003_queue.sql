-- The queue that workers share. A run with a member is the service's; one without is a command line's.

-- Raised by every change to the settings or members.
ALTER TABLE workspaces ADD COLUMN revision BIGINT NOT NULL DEFAULT 0;

ALTER TABLE threads ADD COLUMN member_id TEXT;
-- When a run last came or ended.
ALTER TABLE threads ADD COLUMN updated_at BIGINT NOT NULL DEFAULT 0;
UPDATE threads SET updated_at = created_at;
CREATE INDEX threads_by_member ON threads (workspace_id, member_id, id) WHERE member_id IS NOT NULL;

ALTER TABLE runs ADD COLUMN member_id TEXT;
-- 1 while any worker may claim the run.
ALTER TABLE runs ADD COLUMN due BIGINT NOT NULL DEFAULT 0;
-- 1 while a command line's run is ahead of one of the service's.
ALTER TABLE runs ADD COLUMN awaited BIGINT NOT NULL DEFAULT 0;
-- The digest of the catalog that the run started with.
ALTER TABLE runs ADD COLUMN pinned TEXT;
-- Why the run is to stop.
ALTER TABLE runs ADD COLUMN cancelled TEXT;
-- How many inputs have come from outside the lease.
ALTER TABLE runs ADD COLUMN steers BIGINT NOT NULL DEFAULT 0;
-- The outcome in a word.
ALTER TABLE runs ADD COLUMN ending TEXT;
-- Where the run's entries start. They follow one another. Null until the run is claimed.
ALTER TABLE runs ADD COLUMN first_entry BIGINT;
UPDATE runs SET first_entry = (SELECT MIN(e.seq) FROM entries e
    WHERE e.workspace_id = runs.workspace_id AND e.thread_id = runs.thread_id AND e.run_id = runs.id);

CREATE INDEX due_runs ON runs (workspace_id, id) WHERE due = 1;
CREATE INDEX awaited_runs ON runs (awaited) WHERE awaited = 1;
CREATE INDEX held_runs ON runs (owner) WHERE state = 'running' AND member_id IS NOT NULL;
CREATE INDEX runs_by_member ON runs (workspace_id, member_id, id, ending) WHERE member_id IS NOT NULL;
CREATE INDEX runs_by_ending ON runs (workspace_id, ending, id) WHERE ending IS NOT NULL;

-- A request may outlive its run, so it names the member itself.
ALTER TABLE model_requests ADD COLUMN member_id TEXT;

-- The processes that are alive, on PostgreSQL. Times are by the database's clock.
CREATE TABLE processes (
    id TEXT NOT NULL PRIMARY KEY,
    seen_at BIGINT NOT NULL,
    lease_ms BIGINT NOT NULL
);
