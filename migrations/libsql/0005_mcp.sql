-- A config never changes and an id is never reused, so an approval covers exactly what was shown.
CREATE TABLE mcp_servers (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    added_by TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    approved_at INTEGER,
    config TEXT NOT NULL
) STRICT;

-- Bridges that checked in lately. The credential is in the key, so none can speak for another's.
CREATE TABLE mcp_clients (
    credential TEXT NOT NULL,
    session_id TEXT NOT NULL,
    agent TEXT NOT NULL,
    project TEXT NOT NULL,
    folder TEXT,
    task_id INTEGER,
    token_usage TEXT NOT NULL,
    connected_at INTEGER NOT NULL,
    last_seen_at INTEGER NOT NULL,
    PRIMARY KEY (credential, session_id)
) STRICT;

CREATE INDEX mcp_clients_by_last_seen ON mcp_clients (last_seen_at);
