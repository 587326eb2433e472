-- What happened in each hour since 1970, summed from the event log for the board's charts.
CREATE TABLE activity (
    hour BIGINT NOT NULL,
    project TEXT COLLATE "C" NOT NULL,
    completed BIGINT NOT NULL,
    failed BIGINT NOT NULL,
    token_usage TEXT NOT NULL,
    PRIMARY KEY (hour, project)
);

INSERT INTO cursors (name, seq) VALUES ('activity', 0);

-- The board shows the tasks that finished last.
CREATE INDEX tasks_finished ON tasks (project, status, completed_at) WHERE completed_at IS NOT NULL;
