-- The tables that mistakes.tsv is tried on.
CREATE TABLE t (id int PRIMARY KEY, n int NOT NULL DEFAULT 0 CHECK (n >= 0), s varchar(5), d date, j jsonb, m numeric(5,2), u int UNIQUE, a int[]);
CREATE TABLE c (id bigint GENERATED ALWAYS AS IDENTITY, t int REFERENCES t, g int GENERATED ALWAYS AS (t * 2) STORED, x text);
CREATE TABLE p (k int, v text) PARTITION BY RANGE (k);
CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (10);
CREATE TYPE mood AS ENUM ('ok', 'sad');
CREATE SEQUENCE q MAXVALUE 2;
INSERT INTO t (id, n, s, u) VALUES (1, 1, 'a', 1), (2, 1, 'b', 2), (3, 0, NULL, NULL);
INSERT INTO c (t) VALUES (1), (1);
