-- How many timers the workspace has ever had. It numbers them.
ALTER TABLE workspaces ADD COLUMN timers BIGINT NOT NULL DEFAULT 0;

-- Each starts a run in its thread when it comes due.
CREATE TABLE timers (
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    id TEXT NOT NULL,
    -- The thread's name.
    thread TEXT NOT NULL,
    -- Tells a plugin its own timers from another's.
    kind TEXT NOT NULL,
    body TEXT NOT NULL,
    due_at BIGINT NOT NULL,
    -- When a worker is to look at it: when it is due, or later if it could not fire then.
    look_at BIGINT NOT NULL,
    -- Both as in the run that set it.
    member_id TEXT,
    setup TEXT NOT NULL,
    PRIMARY KEY (workspace_id, id)
);

CREATE INDEX timers_by_time ON timers (look_at);
CREATE INDEX timers_by_thread ON timers (workspace_id, thread);

-- The timer that a tool call set or cancelled. A call that a crash repeats finds it here, even after it has fired.
CREATE TABLE timer_receipts (
    workspace_id TEXT NOT NULL,
    run_id TEXT NOT NULL,
    step BIGINT NOT NULL,
    position BIGINT NOT NULL,
    id TEXT NOT NULL,
    kind TEXT NOT NULL,
    body TEXT NOT NULL,
    due_at BIGINT NOT NULL,
    PRIMARY KEY (workspace_id, run_id, step, position),
    FOREIGN KEY (workspace_id, run_id) REFERENCES runs (workspace_id, id) ON DELETE CASCADE
);

-- A child run is executed by whoever holds its parent, and never by the queue.
ALTER TABLE runs ADD COLUMN parent_id TEXT;
-- What a child ends with if its parent ends first.
ALTER TABLE runs ADD COLUMN orphan_outcome TEXT;
-- 1 once the run has had a child.
ALTER TABLE runs ADD COLUMN has_children BIGINT NOT NULL DEFAULT 0;
CREATE INDEX unfinished_children ON runs (workspace_id, parent_id) WHERE parent_id IS NOT NULL AND finished_at IS NULL;

-- A child's requests are made under its parent's id, and so within its parent's budget.
ALTER TABLE model_requests ADD COLUMN child_id TEXT;
