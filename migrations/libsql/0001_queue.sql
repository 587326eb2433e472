-- Times are milliseconds since 1970, flags are 0 or 1, and lists are JSON.

-- What changes while a task is worked on. Columns that can be wide come last, where a read of
-- the others does not reach them.
CREATE TABLE tasks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project TEXT NOT NULL,
    status TEXT NOT NULL,
    waiting_on TEXT,
    priority INTEGER NOT NULL CHECK (priority BETWEEN 1 AND 4),
    assigned_agent TEXT,
    parent_id INTEGER,
    run_at INTEGER,
    hold INTEGER NOT NULL,
    max_attempts INTEGER NOT NULL,
    timeout_seconds INTEGER,
    requires_review INTEGER NOT NULL,
    approved INTEGER NOT NULL,
    progress INTEGER NOT NULL CHECK (progress BETWEEN 0 AND 100),
    attempts INTEGER NOT NULL CHECK (attempts >= 0),
    retry_at INTEGER,
    open_questions INTEGER NOT NULL,
    has_remarks INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    started_at INTEGER,
    completed_at INTEGER,
    token_usage TEXT NOT NULL,

    -- Facts about its neighbours, kept current so that readiness needs no join.
    blocked INTEGER NOT NULL,
    stuck INTEGER NOT NULL,
    has_subtasks INTEGER NOT NULL,
    has_open_subtasks INTEGER NOT NULL,

    -- The newest attempt. It outlives its lease, to fence, resume or repeat a late report.
    attempt_phase TEXT,
    attempt_agent TEXT,
    attempt_session TEXT,
    attempt_folder TEXT,
    attempt_credential TEXT,
    lease_token TEXT,
    lease_seconds INTEGER,
    lease_expires_at INTEGER,
    deadline INTEGER,
    next_claim TEXT,

    -- Derived, for the indexes: the only agent that may claim it ('' for any), and when the
    -- sweeper must look at it.
    lane TEXT NOT NULL,
    due_at INTEGER,

    -- 'success' or an error code, and the output or the error's message.
    outcome TEXT,
    outcome_commit TEXT,
    message TEXT,
    outcome_text TEXT,
    files_modified TEXT NOT NULL,
    files_created TEXT NOT NULL,

    CHECK ((status = 'pending') = (waiting_on IS NOT NULL)),
    CHECK ((status = 'in_progress') = (coalesce(attempt_phase, '') = 'running')),
    CHECK (status <> 'in_progress' OR due_at IS NOT NULL)
) STRICT;

CREATE INDEX tasks_claimable ON tasks (project, lane, status, priority, id) WHERE status = 'queued';
CREATE INDEX tasks_due ON tasks (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX tasks_by_project ON tasks (project, status, id);
CREATE INDEX tasks_by_priority ON tasks (priority, id);
CREATE INDEX tasks_by_assignee ON tasks (assigned_agent, id) WHERE assigned_agent IS NOT NULL;
CREATE INDEX tasks_by_holder ON tasks (attempt_agent, id) WHERE attempt_agent IS NOT NULL;
CREATE INDEX tasks_by_parent ON tasks (parent_id, status) WHERE parent_id IS NOT NULL;
CREATE INDEX tasks_stuck ON tasks (project, status, stuck, id) WHERE stuck = 1;

-- What only an edit changes, kept apart so that a report does not rewrite it.
CREATE TABLE task_briefs (
    task_id INTEGER PRIMARY KEY,
    title TEXT NOT NULL,
    labels TEXT NOT NULL,
    depends_on TEXT NOT NULL,
    paths TEXT NOT NULL,
    source TEXT,
    source_id TEXT,
    source_url TEXT,
    repository TEXT,
    branch TEXT,
    metadata TEXT NOT NULL,
    description TEXT,
    prompt TEXT
) STRICT;

-- A row for each label of a task, with the task's place in the queue while it has one.
CREATE TABLE task_labels (
    label TEXT NOT NULL,
    task_id INTEGER NOT NULL,
    project TEXT NOT NULL,
    lane TEXT NOT NULL,
    priority INTEGER NOT NULL,
    queued INTEGER NOT NULL,
    PRIMARY KEY (label, task_id)
) STRICT, WITHOUT ROWID;

CREATE INDEX task_labels_claimable ON task_labels (project, lane, label, priority, task_id)
WHERE queued = 1;

CREATE TABLE dependencies (
    task_id INTEGER NOT NULL,
    prerequisite_id INTEGER NOT NULL,
    PRIMARY KEY (task_id, prerequisite_id)
) STRICT, WITHOUT ROWID;

CREATE INDEX dependencies_by_prerequisite ON dependencies (prerequisite_id, task_id);

-- The paths that running tasks declared or reported, in one spelling.
CREATE TABLE held_paths (
    task_id INTEGER NOT NULL,
    path TEXT NOT NULL,
    project TEXT NOT NULL,
    reported INTEGER NOT NULL,
    PRIMARY KEY (task_id, path)
) STRICT, WITHOUT ROWID;

CREATE INDEX held_paths_by_path ON held_paths (project, path);

-- Notes, review feedback, and the errors of earlier attempts.
CREATE TABLE remarks (
    id INTEGER PRIMARY KEY,
    task_id INTEGER NOT NULL,
    kind TEXT NOT NULL,
    author TEXT NOT NULL,
    at INTEGER NOT NULL,
    text TEXT NOT NULL
) STRICT;

CREATE INDEX remarks_by_task ON remarks (task_id, kind, id);

CREATE TABLE questions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    task_id INTEGER NOT NULL,
    asked_by TEXT NOT NULL,
    asked_at INTEGER NOT NULL,
    closed_at INTEGER,
    answered_by TEXT,
    question TEXT NOT NULL,
    options TEXT NOT NULL,
    answer TEXT
) STRICT;

CREATE INDEX questions_by_task ON questions (task_id, id);
CREATE INDEX questions_open ON questions (id) WHERE closed_at IS NULL;

-- Pruning spares the newest event, so that no number is used twice.
CREATE TABLE events (
    seq INTEGER PRIMARY KEY,
    type TEXT NOT NULL,
    task_id INTEGER NOT NULL,
    project TEXT NOT NULL,
    at INTEGER NOT NULL,
    actor TEXT NOT NULL,
    source TEXT NOT NULL,
    data TEXT NOT NULL
) STRICT;

CREATE INDEX events_by_task ON events (task_id, seq);

-- How far a follower of the event log has come. 'pruned' is the newest event that was removed.
CREATE TABLE cursors (
    name TEXT PRIMARY KEY,
    seq INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

INSERT INTO cursors (name, seq) VALUES ('pruned', 0);

CREATE TABLE idempotency_keys (
    credential TEXT NOT NULL,
    key TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    reply TEXT NOT NULL,
    UNIQUE (credential, key)
) STRICT;

CREATE INDEX idempotency_keys_by_age ON idempotency_keys (created_at);

-- Kept current by each transaction, so that counting costs the same at any size.
CREATE TABLE task_counts (
    project TEXT NOT NULL,
    status TEXT NOT NULL,
    waiting_on TEXT NOT NULL,
    tasks INTEGER NOT NULL,
    PRIMARY KEY (project, status, waiting_on)
) STRICT, WITHOUT ROWID;
