CREATE TABLE notes (id int PRIMARY KEY, edits int NOT NULL, body text, padding char(3000)) WITH (fillfactor = 90);
INSERT INTO notes SELECT n, 0, repeat('note ', 800), '' FROM generate_series(1, 40000) n;
VACUUM ANALYZE notes;
