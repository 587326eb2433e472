-- The server splits text into words itself, so that both engines find the same tasks. The row id
-- is the task's id.
CREATE VIRTUAL TABLE task_search USING fts5(
    words, content = '', contentless_delete = 1, detail = none, tokenize = 'ascii'
);

INSERT INTO cursors (name, seq) VALUES ('search', 0);
