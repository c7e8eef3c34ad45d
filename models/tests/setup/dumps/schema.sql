-- Load this into an empty database, and save what plain pg_dump prints as RELEASE.sql.
CREATE SCHEMA "Shop";
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TYPE address AS (street text, number int);
CREATE DOMAIN mail AS text CHECK (VALUE ~ '@');
CREATE FUNCTION tidy(text) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT lower($1)';
CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NEW; END $$;
CREATE TABLE "Shop".customers (
    id serial PRIMARY KEY, mail mail UNIQUE, mood mood DEFAULT 'glad', home address,
    code text DEFAULT tidy('A'), tags text[], details jsonb, photo bytea, since date
) WITH (fillfactor = 80);
INSERT INTO "Shop".customers (mail, home, tags, details, photo, since) VALUES
    ('a@example.org', ('High St', 1), '{"a b",NULL}', '{"a": [1, "\t"]}', '\x00ff', 'infinity'),
    (NULL, NULL, NULL, NULL, NULL, '2020-02-29');
CREATE TABLE orders (
    id bigserial PRIMARY KEY, customer int NOT NULL REFERENCES "Shop".customers DEFERRABLE,
    state varchar(8) DEFAULT 'new' CHECK (state IN ('new', 'sent')), at timestamptz DEFAULT now()
);
INSERT INTO orders (customer) VALUES (1), (1), (2);
CREATE INDEX ON orders (customer, id DESC) WHERE state = 'new';
CREATE INDEX ON "Shop".customers USING gin (details);
CREATE INDEX ON "Shop".customers (tidy(code));
ALTER TABLE orders CLUSTER ON orders_pkey;
CREATE TRIGGER touched BEFORE UPDATE ON orders FOR EACH ROW EXECUTE PROCEDURE touch();
CREATE MATERIALIZED VIEW totals AS SELECT customer, count(*) FROM orders GROUP BY 1;
CREATE UNIQUE INDEX ON totals (customer);
CREATE TABLE no_columns ();
INSERT INTO no_columns DEFAULT VALUES;
GRANT SELECT ON orders TO PUBLIC;
COMMENT ON TABLE orders IS 'One for each; or more';
SELECT lo_from_bytea(0, 'abc');
