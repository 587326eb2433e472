CREATE TABLE webhooks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    url TEXT NOT NULL,
    secret TEXT NOT NULL,
    events TEXT NOT NULL,
    project TEXT,
    format TEXT NOT NULL,
    created_at INTEGER NOT NULL,

    -- Every event up to this one was delivered, not wanted, or given up on.
    seq INTEGER NOT NULL,
    -- Failed tries since the last success.
    failures INTEGER NOT NULL,
    retry_at INTEGER,
    disabled INTEGER NOT NULL,

    -- The one sender that may call the endpoint, until its lease ends.
    sender TEXT,
    lease_expires_at INTEGER,

    -- The latest tries, newest first.
    deliveries TEXT NOT NULL
) STRICT;
