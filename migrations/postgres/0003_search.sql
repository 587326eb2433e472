-- A tsvector holds a megabyte at most, so a task has a row for every 5,000 of its words.
CREATE TABLE task_words (
    task_id BIGINT NOT NULL,
    words TSVECTOR NOT NULL
);

CREATE INDEX task_words_by_task ON task_words (task_id);
CREATE INDEX task_words_by_word ON task_words USING gin (words);

-- Takes the same inserts and deletes as libSQL's table of this name.
CREATE VIEW task_search AS SELECT task_id AS rowid, CAST(words AS TEXT) AS words FROM task_words;

CREATE FUNCTION store_task_words() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO task_words
    SELECT new.rowid, array_to_tsvector(array_agg(word))
    FROM unnest(string_to_array(new.words, ' ')) WITH ORDINALITY AS split (word, place)
    GROUP BY place / 5000;
    RETURN new;
END $$;

CREATE TRIGGER store_task_words INSTEAD OF INSERT ON task_search
FOR EACH ROW EXECUTE FUNCTION store_task_words();

-- The tasks that have a word starting with each of these, which are parted by spaces.
CREATE FUNCTION tasks_with_prefixes(prefixes TEXT) RETURNS SETOF BIGINT LANGUAGE sql STABLE AS $$
    SELECT task_id
    FROM unnest(string_to_array(prefixes, ' ')) WITH ORDINALITY AS split (prefix, place)
    JOIN task_words ON words @@ CAST(quote_literal(prefix) || ':*' AS TSQUERY)
    GROUP BY task_id
    HAVING count(DISTINCT place) = cardinality(string_to_array(prefixes, ' '));
$$;

INSERT INTO cursors (name, seq) VALUES ('search', 0);
