-- What plugins have sent for a thread's next run, which deletes each in the commit that takes it in.
CREATE TABLE waiting_messages (
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    -- The thread's name.
    thread TEXT NOT NULL,
    id TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (workspace_id, thread, id)
);
