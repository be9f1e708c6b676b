-- The first four tables are about the deployment itself, so their rows have no workspace.

CREATE TABLE deployment (
    name TEXT NOT NULL PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE operators (
    id TEXT NOT NULL PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    password_hash TEXT NOT NULL,
    created_at BIGINT NOT NULL
);

CREATE TABLE logins (
    token_hash TEXT NOT NULL PRIMARY KEY,
    operator_id TEXT NOT NULL REFERENCES operators (id),
    expires_at BIGINT NOT NULL
);

CREATE TABLE login_attempts (
    name TEXT NOT NULL PRIMARY KEY,
    attempts BIGINT NOT NULL,
    first_at BIGINT NOT NULL
);

ALTER TABLE workspaces ADD COLUMN operator_id TEXT;

CREATE TABLE members (
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    id TEXT NOT NULL,
    name TEXT NOT NULL,
    role TEXT NOT NULL CHECK (role IN ('owner', 'admin', 'member')),
    -- The operator who acts as this member.
    operator_id TEXT,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (workspace_id, id)
);

INSERT INTO members (workspace_id, id, name, role, created_at)
VALUES ('00000000-0000-4000-8000-000000000001', 'owner', 'Owner', 'owner', 0);

CREATE TABLE api_tokens (
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    id TEXT NOT NULL,
    member_id TEXT NOT NULL,
    name TEXT NOT NULL,
    token_hash TEXT NOT NULL UNIQUE,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (workspace_id, id)
);

-- A document for each subject, with a revision of its own so that two editors cannot overwrite each other.
CREATE TABLE settings (
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    section TEXT NOT NULL,
    revision BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (workspace_id, section)
);

-- Holds no secret and no message text.
CREATE TABLE audit (
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    id TEXT NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    target TEXT NOT NULL,
    version BIGINT,
    at BIGINT NOT NULL,
    PRIMARY KEY (workspace_id, id)
);
