-- What built-ins keep: tasks, receipts, OAuth states. One that has come due is a job, which one process holds at a time.
CREATE TABLE records (
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    -- Raised by every write, which names the value that it expects.
    revision BIGINT NOT NULL,
    body TEXT NOT NULL,
    due_at BIGINT,
    -- When a worker is to look at it: when it is due, or later after a failure.
    look_at BIGINT,
    -- The process that is working on it.
    holder TEXT,
    expires_at BIGINT,
    PRIMARY KEY (workspace_id, kind, key)
);

CREATE INDEX due_records ON records (look_at) WHERE look_at IS NOT NULL;
CREATE INDEX held_records ON records (holder) WHERE holder IS NOT NULL;
