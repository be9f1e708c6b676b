-- What a run's plugins are asking its member. A row goes once the run has read its answer or stopped waiting.
CREATE TABLE questions (
    workspace_id TEXT NOT NULL,
    run_id TEXT NOT NULL,
    id TEXT NOT NULL,
    body TEXT NOT NULL,
    answer TEXT,
    PRIMARY KEY (workspace_id, run_id, id),
    FOREIGN KEY (workspace_id, run_id) REFERENCES runs (workspace_id, id) ON DELETE CASCADE
);

-- Fixed messages and codes, and never a word of a prompt, an answer or a plugin's error. Ids ascend with time.
CREATE TABLE runtime_logs (
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    id TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    severity TEXT NOT NULL,
    service TEXT NOT NULL,
    code TEXT NOT NULL,
    message TEXT NOT NULL,
    run_id TEXT,
    plugin TEXT,
    PRIMARY KEY (workspace_id, id)
);
