-- case: added columns
CREATE TABLE t (id int PRIMARY KEY);
INSERT INTO t SELECT generate_series(1, 9000);
ALTER TABLE t ADD a text, ADD COLUMN IF NOT EXISTS a text, ADD b text NOT NULL DEFAULT 'a constant';
CREATE INDEX ON t (b, id);
CREATE TABLE u AS SELECT id FROM t;
ALTER TABLE u ADD COLUMN n bigserial PRIMARY KEY, ADD r float8 DEFAULT random();
SELECT 1 / (n = 42)::int FROM u WHERE id = 42;

-- case: changed types
CREATE TABLE t (id int PRIMARY KEY, a varchar(10), b numeric(6, 1), c int CHECK (c > 0), d text DEFAULT '1');
INSERT INTO t SELECT g, 'a', g % 100, g FROM generate_series(1, 9000) g;
CREATE INDEX ON t (c);
ALTER TABLE t ALTER a TYPE text, ALTER b TYPE numeric(9, 1);
ALTER TABLE t ALTER COLUMN id SET DATA TYPE bigint;
ALTER TABLE t ALTER c TYPE numeric, ALTER d DROP DEFAULT, ALTER d TYPE int USING d::int + id;
INSERT INTO t (id, c) VALUES (5000000000, 0.5);
SELECT 1 / (d = 8)::int FROM t WHERE c = 7;

-- case: dropped and renamed things
CREATE SCHEMA s;
CREATE TABLE t (id serial PRIMARY KEY, a int UNIQUE, b text, c int CONSTRAINT positive CHECK (c > 0));
INSERT INTO t (a, b, c) SELECT g, 'b', 1 FROM generate_series(1, 5000) g;
CREATE INDEX ON t (b);
CREATE INDEX ON t (b);
ALTER TABLE t DROP COLUMN a, DROP CONSTRAINT positive, DROP CONSTRAINT IF EXISTS missing;
ALTER TABLE t RENAME b TO body;
ALTER TABLE t RENAME CONSTRAINT t_pkey TO the_key;
ALTER INDEX t_b_idx1 RENAME TO other;
DROP INDEX CONCURRENTLY t_b_idx;
ALTER TABLE t RENAME TO u;
ALTER SEQUENCE t_id_seq RENAME TO counter;
ALTER TABLE u SET SCHEMA s;
INSERT INTO s.u VALUES (DEFAULT, 'x', -1);
SELECT 1 / (nextval('s.counter') = 5002)::int;
DROP TABLE IF EXISTS t, missing CASCADE;

-- case: indexes of every form
CREATE TABLE t (id int, a text, b int);
INSERT INTO t SELECT g, md5(g::text), g % 10 FROM generate_series(1, 9000) g;
CREATE INDEX ON t (id DESC NULLS LAST);
CREATE INDEX ON t ((id + 1), lower(a));
CREATE INDEX ON t (id) WHERE b = 3;
CREATE INDEX ON t (a text_pattern_ops) TABLESPACE pg_default;
CREATE UNIQUE INDEX CONCURRENTLY IF NOT EXISTS spare ON t USING btree (id) WITH (fillfactor = 50);
ALTER TABLE t ADD CONSTRAINT t_key PRIMARY KEY USING INDEX spare;
CREATE INDEX doubled ON t ((id * 2));
ALTER INDEX doubled SET (fillfactor = 30);
REINDEX INDEX doubled;

-- case: constraints on rows that are there
CREATE TABLE p (a int, b text, UNIQUE (a, b) DEFERRABLE, PRIMARY KEY (b, a));
CREATE TABLE c (a int, b text);
INSERT INTO p SELECT g, 'b' FROM generate_series(1, 5000) g;
INSERT INTO c SELECT nullif(g % 100, 0), 'b' FROM generate_series(1, 5000) g;
ALTER TABLE c ADD FOREIGN KEY (b, a) REFERENCES p ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED;
ALTER TABLE c ADD CONSTRAINT small CHECK (a < 50) NOT VALID, ALTER b SET NOT NULL;
ALTER TABLE c ALTER b DROP NOT NULL, ALTER b SET DEFAULT 'b', ALTER b SET STATISTICS 500;
BEGIN;
INSERT INTO c VALUES (-1);
INSERT INTO p VALUES (-1, 'b');
COMMIT;

-- case: sequences
CREATE SEQUENCE down INCREMENT -2 MINVALUE -10 MAXVALUE 0 CYCLE;
CREATE SEQUENCE IF NOT EXISTS s START 100 CACHE 50;
CREATE TABLE t (a bigint DEFAULT nextval('s') PRIMARY KEY, b int DEFAULT nextval('down'));
ALTER SEQUENCE s OWNED BY t.a;
INSERT INTO t SELECT FROM generate_series(1, 5010);
SELECT 1 / (nextval('s') = 5110 AND min(b) = -10)::int FROM t;
ALTER SEQUENCE s RESTART WITH 9000 INCREMENT BY 10;
SELECT 1 / (nextval('s') + nextval('s') = 18010)::int;
SELECT setval('down', -4, false);
SELECT setval(pg_get_serial_sequence('t', 'a'), (SELECT max(a) FROM t));
SELECT 1 / (nextval('down') = -4 AND nextval('s') = 5119)::int;

-- case: enums and domains
CREATE TYPE mood AS ENUM ('sad', 'glad');
ALTER TYPE mood ADD VALUE 'fine' BEFORE 'glad';
CREATE DOMAIN percent AS smallint NOT NULL DEFAULT 50 CHECK (VALUE BETWEEN 0 AND 100);
CREATE TABLE t (m mood, p percent, ms mood[]);
INSERT INTO t (m) SELECT (ARRAY['sad', 'fine', 'glad'])[1 + g % 3]::mood FROM generate_series(1, 9000) g;
CREATE INDEX ON t (m);
ALTER TYPE mood ADD VALUE IF NOT EXISTS 'wild';
INSERT INTO t VALUES ('wild', 1, '{sad,wild}');
SELECT 1 / (count(*) = 3001)::int FROM t WHERE m > 'fine';

-- case: unlogged and temporary tables
CREATE TEMP TABLE scratch AS SELECT g FROM generate_series(1, 9000) g;
CREATE UNLOGGED TABLE t (id int PRIMARY KEY);
INSERT INTO t SELECT g FROM scratch;
ALTER TABLE t SET LOGGED;
DROP TABLE scratch;

-- case: schemas and the search path
CREATE SCHEMA a;
CREATE SCHEMA IF NOT EXISTS b AUTHORIZATION CURRENT_USER;
SET search_path TO a, public;
CREATE TABLE one (id int PRIMARY KEY);
BEGIN;
SET LOCAL search_path = b;
CREATE TABLE two (id int);
COMMIT;
INSERT INTO one VALUES (1);
RESET search_path;
DROP SCHEMA b CASCADE;

-- case: what has no effect
CREATE TABLE t (id int, at timestamptz) WITH (autovacuum_enabled = off) TABLESPACE pg_default;
CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.at := now(); RETURN NEW; END $$;
CREATE TRIGGER touched BEFORE UPDATE ON t FOR EACH ROW EXECUTE PROCEDURE touch();
CREATE OR REPLACE VIEW v AS SELECT * FROM t;
CREATE RULE quiet AS ON DELETE TO v DO INSTEAD NOTHING;
COMMENT ON TABLE t IS 'it''s; here';
GRANT SELECT ON ALL TABLES IN SCHEMA public TO PUBLIC;
ALTER TABLE t ENABLE ROW LEVEL SECURITY, REPLICA IDENTITY FULL, RESET (autovacuum_enabled);
INSERT INTO t VALUES (1);
VACUUM (VERBOSE, ANALYZE) t (id);
SELECT count(*) FROM ONLY t;
UPDATE ONLY t SET id = 2;
DELETE FROM ONLY t;

-- case: what is not modelled is in nobody's way
CREATE FUNCTION tidy(text) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT lower($1)';
CREATE TYPE pair AS (a int, b int);
CREATE TABLE t (id int PRIMARY KEY, code text DEFAULT tidy('A') CHECK (tidy(code) <> ''), p pair, r int4range);
CREATE TABLE child (id int, extra text) INHERITS (t);
INSERT INTO child (id, code, r) VALUES (1, 'a', '[1,2)');
CREATE VIEW v AS SELECT * FROM t;
ALTER TABLE v ALTER id SET DEFAULT 1;

-- case (from 14): renamed types
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE DOMAIN code AS text;
ALTER DOMAIN code ADD CONSTRAINT short CHECK (length(VALUE) < 5) NOT VALID;
CREATE TABLE t (m mood DEFAULT 'sad', c code);
ALTER TYPE mood RENAME VALUE 'sad' TO 'blue';
ALTER TYPE mood RENAME TO feeling;
INSERT INTO t (c) VALUES ('c');
SELECT 1 / (m = 'blue'::feeling)::int FROM t;

-- case (from 14): identity
CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY (START WITH 10 INCREMENT BY 5), n int NOT NULL);
ALTER TABLE t ALTER n ADD GENERATED BY DEFAULT AS IDENTITY;
INSERT INTO t SELECT FROM generate_series(1, 5000);
ALTER TABLE t ALTER id RESTART WITH 7;
INSERT INTO t DEFAULT VALUES;
ALTER TABLE t ALTER id SET GENERATED BY DEFAULT;
INSERT INTO t VALUES (0, 0);
ALTER TABLE t ALTER id DROP IDENTITY;
CREATE UNIQUE INDEX ON t (id) INCLUDE (n);
SELECT 1 / (n = 5001)::int FROM t WHERE id = 7;

-- case (from 14): attached and detached partitions
CREATE TABLE t (id int NOT NULL, at date, body text) PARTITION BY RANGE (at);
CREATE TABLE old (LIKE t);
INSERT INTO old SELECT g, date '2020-01-01' + g % 300, 'old' FROM generate_series(1, 5000) g;
CREATE INDEX whole ON ONLY t (id);
CREATE TABLE new PARTITION OF t (body DEFAULT 'new', CHECK (id > 0)) FOR VALUES FROM ('2021-01-01') TO ('2022-01-01');
ALTER TABLE t ATTACH PARTITION old FOR VALUES FROM ('2020-01-01') TO ('2021-01-01');
CREATE INDEX dates ON ONLY t (at);
CREATE INDEX old_dates ON old (at);
ALTER INDEX dates ATTACH PARTITION old_dates;
ALTER TABLE t ADD COLUMN extra int DEFAULT 1;
ALTER TABLE ONLY t ALTER extra SET DEFAULT 2;
INSERT INTO new (id, at) SELECT g, '2021-06-01' FROM generate_series(1, 5000) g;
SELECT 1 / (sum(extra) = 10000 AND min(body) = 'new')::int FROM t;
DROP INDEX dates;
ALTER TABLE t DETACH PARTITION old;
TRUNCATE t;
REINDEX (CONCURRENTLY) TABLE old;

-- case (from 18): a named NOT NULL
CREATE TABLE t (a int CONSTRAINT needed NOT NULL, b int, CONSTRAINT also NOT NULL b, c int);
ALTER TABLE t ADD NOT NULL c;
INSERT INTO t VALUES (1, 2, 3);
VACUUM (SKIP_LOCKED, PARALLEL 0, BUFFER_USAGE_LIMIT '1MB', INDEX_CLEANUP off, TRUNCATE false) ONLY t;

-- case: fails on a duplicate in a load
CREATE TABLE t (a int PRIMARY KEY);
INSERT INTO t SELECT g % 8000 FROM generate_series(1, 9000) g;

-- case: fails on a duplicate in a build
CREATE TABLE t AS SELECT g / 2 AS a FROM generate_series(1, 9000) g;
ALTER TABLE t ADD UNIQUE (a);

-- case: fails on one overflow
CREATE TABLE t (a smallint);
INSERT INTO t SELECT g FROM generate_series(1, 32768) g;

-- case: fails on one division by zero
CREATE TABLE t AS SELECT 1 / (g - 7777) FROM generate_series(1, 9000) g;

-- case: fails on one long string
CREATE TABLE t (a varchar(4));
INSERT INTO t SELECT g FROM generate_series(1, 10000) g;

-- case: fails on one check
CREATE TABLE t (a int CHECK (a % 8191 <> 0));
INSERT INTO t SELECT g FROM generate_series(1, 9000) g;

-- case: fails on one null
CREATE TABLE t AS SELECT nullif(g, 4242) AS a FROM generate_series(1, 9000) g;
ALTER TABLE t ADD PRIMARY KEY (a);

-- case: fails on one missing key
CREATE TABLE p (id int PRIMARY KEY);
INSERT INTO p SELECT generate_series(1, 5000);
CREATE TABLE c (p int REFERENCES p);
INSERT INTO c SELECT g % 5000 FROM generate_series(1, 9000) g;

-- case: fails on a short line of a copy
CREATE TABLE t (a int, b int);
COPY t FROM stdin;
1
\.

-- case: fails to freeze an old table
CREATE TABLE t (id int, body text);
\copy t FROM 'rows.csv' (FORMAT csv, FREEZE)

-- case: fails to truncate a referenced table
CREATE TABLE p (id int PRIMARY KEY);
CREATE TABLE c (p int REFERENCES p);
TRUNCATE p;

-- case: fails to vacuum in a transaction
BEGIN;
VACUUM;

-- case: fails to validate a constraint
CREATE TABLE t AS SELECT 1 AS a;
ALTER TABLE t ADD CONSTRAINT big CHECK (a > 5) NOT VALID;
ALTER TABLE t VALIDATE CONSTRAINT big;

-- case (from 14): fails on a row without a partition
CREATE TABLE t (a int) PARTITION BY RANGE (a);
CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (1) TO (9000);
INSERT INTO t SELECT generate_series(1, 9000);

-- case (from 14): fails on a row outside its partition
CREATE TABLE t (a int) PARTITION BY RANGE (a);
CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (1) TO (9000);
CREATE TABLE t2 PARTITION OF t DEFAULT;
INSERT INTO t1 SELECT generate_series(1, 9000);

-- case (from 14): fails to truncate only a partitioned table
CREATE TABLE t (a int) PARTITION BY RANGE (a);
TRUNCATE ONLY t;

-- case (from 14): fails on an identity that is given
CREATE TABLE t (a int GENERATED ALWAYS AS IDENTITY);
INSERT INTO t SELECT generate_series(1, 9000);
