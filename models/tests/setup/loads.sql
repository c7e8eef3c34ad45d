-- case: even rows, with the key before them
CREATE TABLE t (id bigserial PRIMARY KEY, a int, b text) WITH (fillfactor = 85);
INSERT INTO t (a, b) SELECT g % 7, md5(g::text) FROM generate_series(1, 30000) g;
INSERT INTO t (a) VALUES (1);
SELECT 1 / (max(id) = 30001)::int FROM t;

-- case: rows that grow
CREATE TABLE t (id int, name text);
INSERT INTO t SELECT g, 'customer-name-' || g || '-' || g FROM generate_series(1, 40000) g;
ALTER TABLE t ADD PRIMARY KEY (id);

-- case: rows of any length go back to fill pages
CREATE TABLE t (id int PRIMARY KEY, body text);
INSERT INTO t SELECT g, repeat('b', g * 37 % 1500) FROM generate_series(1, 9000) g;
CREATE TABLE u AS SELECT * FROM t;
SELECT 1 / (sum(length(body)) = 6745500)::int FROM u;
SELECT 1 / (length(body) = 1000)::int FROM t WHERE id = 7000;

-- case: nulls in some rows
CREATE TABLE t (a int, b bigint, c text, d int, e int, f int, g int, h int, i int);
INSERT INTO t SELECT n, CASE WHEN n % 3 > 0 THEN n END, nullif(repeat('c', n % 40), ''), 1, 2, 3, 4, 5, 6
FROM generate_series(1, 20000) n;
CREATE INDEX ON t (b);

-- case: a series of timestamps
CREATE TABLE t (at timestamptz PRIMARY KEY, other timestamp, v float8);
INSERT INTO t SELECT g, g, 1 FROM generate_series(timestamptz '2024-01-01', '2024-01-20', '1 minute') g;
CREATE INDEX ON t (other);
SELECT 1 / (count(*) = 61)::int FROM t WHERE at BETWEEN '2024-01-05 10:00' AND '2024-01-05 11:00';

-- case: timestamps from a counter
CREATE TABLE t (at timestamp(0), back timestamp, day date);
CREATE INDEX ON t (at);
CREATE INDEX ON t (back);
INSERT INTO t SELECT timestamp '2024-01-01' + g * interval '90 seconds',
    timestamp '2024-01-01' - g * interval '1 second', date '2020-01-01' + g FROM generate_series(1, 9000) g;
CREATE INDEX ON t (day);
SELECT 1 / (count(*) = 40)::int FROM t WHERE at <= '2024-01-01 01:00';

-- case: a series in the select list
CREATE TABLE t (a int, b text);
INSERT INTO t SELECT generate_series(1, 9000), 'b';
CREATE TABLE u (a int, b int);
INSERT INTO u VALUES (generate_series(9000, 1, -1), 2);
CREATE UNIQUE INDEX ON u (a);

-- case: a filter, a subquery and a WITH
CREATE TABLE t (id serial PRIMARY KEY, a int UNIQUE, b text);
WITH s (n) AS (SELECT g * 2 FROM generate_series(1, 30000) g)
INSERT INTO t (a, b) SELECT x, y FROM (SELECT n AS x, n || 'y' AS y FROM s) q WHERE x % 3 <> 0;
SELECT 1 / (a = 59998)::int FROM t WHERE id = 20000;

-- case: sorted rows
CREATE TABLE t (id serial, a int PRIMARY KEY, b int);
INSERT INTO t (a, b) SELECT g, g % 100 AS b FROM generate_series(1, 20000) g ORDER BY b DESC, 1;
SELECT 1 / (a = 199)::int FROM t WHERE id = 2;

-- case: two series joined
CREATE TABLE t (a int, b int, c bigint, PRIMARY KEY (a, b));
INSERT INTO t SELECT a, b, o FROM generate_series(1, 500) a, generate_series(3, 42) WITH ORDINALITY AS s (b, o);
SELECT 1 / (c = 8)::int FROM t WHERE a = 77 AND b = 10;

-- case: a table times a series
CREATE TABLE p (id int PRIMARY KEY);
INSERT INTO p SELECT generate_series(1, 500);
CREATE TABLE c (p int REFERENCES p, n int);
INSERT INTO c SELECT id, g FROM p CROSS JOIN generate_series(1, 20) g;

-- case: uneven series
CREATE TABLE t (a numeric, b date);
INSERT INTO t (a) SELECT generate_series(0.5, 3000, 0.5);
CREATE TABLE u AS SELECT g::date AS d FROM generate_series(date '1600-01-01', '2100-01-01', '1 month') g;

-- case: a second load
CREATE TABLE t (id int PRIMARY KEY, b text);
INSERT INTO t SELECT g, repeat('b', g % 90) FROM generate_series(1, 9000) g;
INSERT INTO t SELECT g, 'short' FROM generate_series(9001, 18000) g;
INSERT INTO t SELECT g, 'again' FROM generate_series(12000, 22000) g ON CONFLICT DO NOTHING;

-- case: a load with foreign keys
CREATE TABLE p (id serial PRIMARY KEY, code text UNIQUE);
INSERT INTO p (code) SELECT 'c' || g FROM generate_series(1, 5000) g ON CONFLICT (id) DO NOTHING;
CREATE TABLE c (id int PRIMARY KEY, p int REFERENCES p, code text REFERENCES p (code), up int REFERENCES c);
INSERT INTO c SELECT g, 1 + g % 5000, 'c' || 1 + g % 9, least(g + 1, 9000) FROM generate_series(1, 9000) g;

-- case: create table as
CREATE TABLE a AS SELECT g AS id, md5(g::text) AS m FROM generate_series(1, 20000) g;
CREATE TABLE b (x, y) WITH (fillfactor = 50) AS SELECT id % 10, count(*) FROM a GROUP BY 1;
CREATE UNLOGGED TABLE c AS SELECT m, repeat('r', id % 300) AS r FROM a WHERE id <= 5000;
CREATE TABLE d AS TABLE a WITH NO DATA;
SELECT id INTO e FROM a ORDER BY m LIMIT 3000;

-- case: vacuum keeps the empty pages that a load ends in, if they are few
CREATE TABLE a AS SELECT g, repeat('a', 200) FROM generate_series(1, 36000) g;
CREATE TABLE b AS SELECT g FROM generate_series(1, 16000) g;
VACUUM;

-- case: copy
CREATE TABLE a (id int, body text);
\copy a FROM 'rows.csv' CSV
CREATE TABLE b (id int PRIMARY KEY, body text, n serial, at timestamptz DEFAULT now()) WITH (fillfactor = 70);
\copy b (id, body) FROM 'rows.csv' CSV
CREATE TABLE c (id int, body text, r float8 DEFAULT random());
\copy c (id, body) FROM 'rows.csv' CSV
\copy a FROM 'rows.csv' CSV

-- case: copy into a new file
BEGIN;
CREATE TABLE a (id int, body text);
\copy a FROM 'rows.csv' (FORMAT csv, FREEZE)
CREATE TABLE b (id int, body text);
\copy b FROM 'rows.csv' CSV
COMMIT;
VACUUM a;

-- case: copy from the file itself
CREATE TABLE t (id int PRIMARY KEY, up int REFERENCES t, note text, twice int);
COPY t (id, up, note) FROM stdin;
1	2	tab\there
2	\N	
\.
SELECT 1 / (count(*) = 2 AND max(length(note)) = 8)::int FROM t;

-- case: vacuum full and cluster of a recipe
CREATE TABLE t (id int PRIMARY KEY, k int, body text, gone text);
INSERT INTO t SELECT g, g * 7919 % 1000, repeat('b', g * 37 % 500), 'gone' FROM generate_series(1, 9000) g;
CREATE INDEX t_k ON t (k, id DESC);
CREATE TABLE u (LIKE t INCLUDING ALL);
INSERT INTO u SELECT * FROM t;
ALTER TABLE t DROP COLUMN gone, SET (fillfactor = 80);
VACUUM FULL t;
CLUSTER u USING u_k_id_idx;

-- case: vacuum full, cluster and reindex of stored rows
CREATE TABLE t (id int PRIMARY KEY, body text);
\copy t FROM 'rows.csv' CSV
CREATE TABLE u (LIKE t INCLUDING INDEXES);
INSERT INTO u SELECT * FROM t;
CREATE TABLE v (LIKE t INCLUDING INDEXES);
INSERT INTO v SELECT * FROM t;
DELETE FROM t WHERE id % 3 = 0;
UPDATE u SET id = -id WHERE id % 2 = 0;
DELETE FROM v WHERE id < 4000;
VACUUM FULL ANALYZE t;
ALTER TABLE u CLUSTER ON u_pkey;
CLUSTER;
REINDEX TABLE v;

-- case: wide rows
CREATE TABLE t (id int, body text);
INSERT INTO t SELECT g, repeat(md5(g::text), 10 + g % 100) FROM generate_series(1, 5000) g;
CREATE TABLE u AS SELECT * FROM t;
VACUUM FULL t;

-- case: truncate
CREATE TABLE p (id serial PRIMARY KEY);
CREATE TABLE c (p int REFERENCES p);
INSERT INTO p SELECT FROM generate_series(1, 9000);
INSERT INTO c SELECT id FROM p;
TRUNCATE ONLY p RESTART IDENTITY CASCADE;
INSERT INTO p SELECT FROM generate_series(1, 5000);
SELECT 1 / (max(id) = 5000)::int FROM p;

-- case: a recipe that loses its tail and grows again
CREATE TABLE t (id int PRIMARY KEY, body text);
INSERT INTO t SELECT g, repeat('b', g * 37 % 300) FROM generate_series(1, 9000) g;
DELETE FROM t WHERE id > 3000;
VACUUM t;
INSERT INTO t SELECT g, 'new' FROM generate_series(3001, 20000) g;
CREATE INDEX ON t (body);
SELECT 1 / (count(*) = 20000)::int FROM t;

-- case (from 14): range partitions
CREATE TABLE t (id bigint GENERATED BY DEFAULT AS IDENTITY, at date, body text, PRIMARY KEY (id)) PARTITION BY RANGE (id);
CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (MINVALUE) TO (7000);
CREATE TABLE t2 PARTITION OF t FOR VALUES FROM (7000) TO (20000) WITH (fillfactor = 60);
CREATE TABLE t3 PARTITION OF t FOR VALUES FROM (20000) TO (MAXVALUE);
INSERT INTO t (body) SELECT md5(g::text) FROM generate_series(1, 19000) g;
CREATE INDEX ON t (body);
VACUUM ANALYZE t;

-- case (from 14): hash, list and default partitions
CREATE TABLE t (id int, kind text) PARTITION BY LIST (kind);
CREATE TABLE ta PARTITION OF t FOR VALUES IN ('k0', 'k1') PARTITION BY HASH (id);
CREATE TABLE ta0 PARTITION OF ta FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE ta1 PARTITION OF ta FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE rest PARTITION OF t DEFAULT;
CREATE INDEX ON t (id);
INSERT INTO t SELECT g, 'k' || g % 3 FROM generate_series(1, 30000) g;
SELECT 1 / (count(*) = 10000)::int FROM rest;

-- case (from 14): copy into partitions
CREATE TABLE t (id int, body text) PARTITION BY RANGE (id);
CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (1) TO (2500);
CREATE TABLE t2 PARTITION OF t DEFAULT;
\copy t FROM 'rows.csv' CSV

-- case (from 14): generated columns
CREATE TABLE t (a int, b bigint GENERATED ALWAYS AS (a * 2) STORED PRIMARY KEY);
INSERT INTO t (a) SELECT generate_series(1, 9000);
ALTER TABLE t ADD COLUMN c text GENERATED ALWAYS AS (repeat('c', a % 30)) STORED;
UPDATE t SET a = -a WHERE a = 5;
ALTER TABLE t ADD COLUMN d int GENERATED ALWAYS AS (a + 1) STORED;
SELECT 1 / (d = -4)::int FROM t WHERE b = -10;

-- case (from 14): hash partitions of other types
CREATE TABLE t (s text, u uuid, d date, at timestamp) PARTITION BY HASH (s, u, d, at);
CREATE TABLE t0 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE t1 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE numbered AS SELECT g, repeat('é', g % 9) || g AS s FROM generate_series(1, 5000) g;
INSERT INTO t SELECT s, md5(s)::uuid, date '2000-01-01' - g, timestamp '1999-12-31' + g * interval '1 minute' FROM numbered;
SELECT 1 / (sum(date '2000-01-01' - d) = 6437223)::int FROM t0;
