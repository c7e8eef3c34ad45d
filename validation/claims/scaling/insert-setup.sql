CREATE TABLE log (
  id bigserial,
  c1 bigint DEFAULT 0, c2 bigint DEFAULT 0, c3 bigint DEFAULT 0, c4 bigint DEFAULT 0,
  c5 bigint DEFAULT 0, c6 bigint DEFAULT 0, c7 bigint DEFAULT 0, c8 bigint DEFAULT 0,
  c9 bigint DEFAULT 0, c10 bigint DEFAULT 0, c11 bigint DEFAULT 0, c12 bigint DEFAULT 0,
  c13 bigint DEFAULT 0, c14 bigint DEFAULT 0, c15 bigint DEFAULT 0, c16 bigint DEFAULT 0,
  c17 bigint DEFAULT 0, c18 bigint DEFAULT 0, c19 bigint DEFAULT 0, c20 bigint DEFAULT 0,
  at timestamptz
) WITH (autovacuum_enabled = off);
ALTER SEQUENCE log_id_seq CACHE 100000;
CREATE INDEX ON log USING brin (id);
CREATE INDEX ON log USING brin (at);
