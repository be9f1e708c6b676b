CREATE TABLE skills (
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    slug TEXT NOT NULL,
    -- Raised by every change, so that two editors cannot overwrite each other.
    revision BIGINT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('enabled', 'disabled', 'archived')),
    draft TEXT NOT NULL,
    -- The newest. Null until the skill is published.
    version BIGINT,
    PRIMARY KEY (workspace_id, slug)
);

-- Never changed.
CREATE TABLE skill_versions (
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    slug TEXT NOT NULL,
    version BIGINT NOT NULL,
    -- The part of the content that every run reads.
    summary TEXT NOT NULL,
    content TEXT NOT NULL,
    published_at BIGINT NOT NULL,
    PRIMARY KEY (workspace_id, slug, version)
);

CREATE TABLE skill_pins (
    workspace_id TEXT NOT NULL,
    run_id TEXT NOT NULL,
    slug TEXT NOT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (workspace_id, run_id, slug),
    FOREIGN KEY (workspace_id, run_id) REFERENCES runs (workspace_id, id) ON DELETE CASCADE
);

-- Writes to outside services. Whoever moves a row from `pending` to `sending` may send it, and no row moves back.
CREATE TABLE actions (
    workspace_id TEXT NOT NULL,
    id TEXT NOT NULL,
    -- The tool call that proposed it.
    run_id TEXT NOT NULL,
    step BIGINT NOT NULL,
    position BIGINT NOT NULL,
    thread TEXT NOT NULL,
    member_id TEXT NOT NULL,
    kind TEXT NOT NULL,
    -- The settings that it was proposed under.
    destination TEXT NOT NULL,
    draft TEXT NOT NULL,
    state TEXT NOT NULL
        CHECK (state IN ('pending', 'expired', 'rejected', 'revoked', 'sending', 'unknown', 'succeeded', 'failed')),
    outcome TEXT,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    -- When to look for its effect next, and how often that has been done.
    look_at BIGINT,
    looks BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (workspace_id, id),
    UNIQUE (workspace_id, run_id, step, position),
    FOREIGN KEY (workspace_id, run_id) REFERENCES runs (workspace_id, id) ON DELETE CASCADE
);

CREATE UNIQUE INDEX pending_actions ON actions (workspace_id, member_id) WHERE state = 'pending';
CREATE INDEX actions_by_thread ON actions (workspace_id, thread, id);
CREATE INDEX doubtful_actions ON actions (kind, look_at) WHERE look_at IS NOT NULL;
