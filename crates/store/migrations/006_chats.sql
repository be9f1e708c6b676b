-- The one process that receives and sends for a workspace's channel.
CREATE TABLE seats (
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    channel TEXT NOT NULL,
    -- Stands for the account on the channel, which no two workspaces may use at once.
    account TEXT NOT NULL UNIQUE,
    owner TEXT NOT NULL,
    status TEXT,
    PRIMARY KEY (workspace_id, channel)
);

-- What a channel has received. A row outlives its body for a few days, so that a repeat is known.
CREATE TABLE inbox (
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    id TEXT NOT NULL,
    channel TEXT NOT NULL,
    -- Orders those that have a body.
    seq BIGINT NOT NULL,
    -- Null once it has been dealt with.
    body TEXT,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (workspace_id, id)
);

CREATE INDEX unsettled_arrivals ON inbox (workspace_id, channel, seq) WHERE body IS NOT NULL;

-- What chats are owed. A row outlives its sending for a few days, so that it is not posted twice.
CREATE TABLE outbox (
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    -- A run's own letter has the run's id.
    id TEXT NOT NULL,
    channel TEXT NOT NULL,
    thread TEXT NOT NULL,
    -- Orders the thread's unsent letters.
    seq BIGINT NOT NULL,
    -- A run's own letter is open while the run is under way.
    state TEXT NOT NULL CHECK (state IN ('open', 'owed', 'sent')),
    run_id TEXT,
    -- Null for a run's own letter, which is made from the run.
    body TEXT,
    -- How far the channel has got with it.
    progress TEXT,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (workspace_id, id)
);

CREATE INDEX unsent_letters ON outbox (workspace_id, thread, seq) WHERE state <> 'sent';
CREATE INDEX letters_by_run ON outbox (workspace_id, run_id) WHERE run_id IS NOT NULL;
