CREATE TABLE raw (id int PRIMARY KEY, body text);
ALTER TABLE raw ALTER body SET STORAGE EXTERNAL;
INSERT INTO raw SELECT n, repeat('r', 4500) FROM generate_series(1, 200) n;

CREATE TABLE near (id int, body text COMPRESSION pglz);
ALTER TABLE near ALTER body SET STORAGE MAIN;

CREATE TABLE lean (id int, summary text, document jsonb) WITH (toast_tuple_target = 256);
CREATE TABLE logs (id int, lines text);
VACUUM ANALYZE raw;
