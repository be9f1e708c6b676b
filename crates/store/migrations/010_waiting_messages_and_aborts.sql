-- What plugins have sent for a thread's next run, which deletes each in the commit that takes it in.
CREATE TABLE waiting_messages (
    workspace_id TEXT NOT NULL,
    thread_id TEXT NOT NULL,
    id TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (workspace_id, thread_id, id),
    FOREIGN KEY (workspace_id, thread_id) REFERENCES threads (workspace_id, id) ON DELETE CASCADE
);

-- The latest input whose work a plugin has stopped.
ALTER TABLE runs ADD COLUMN aborted_input BIGINT;
