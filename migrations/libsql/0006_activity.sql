-- What happened in each hour since 1970, summed from the event log for the board's charts.
CREATE TABLE activity (
    hour INTEGER NOT NULL,
    project TEXT NOT NULL,
    completed INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    token_usage TEXT NOT NULL,
    PRIMARY KEY (hour, project)
) STRICT, WITHOUT ROWID;

INSERT INTO cursors (name, seq) VALUES ('activity', 0);

-- The board shows the tasks that finished last.
CREATE INDEX tasks_finished ON tasks (project, status, completed_at) WHERE completed_at IS NOT NULL;
