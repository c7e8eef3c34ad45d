CREATE TYPE invoice_state AS ENUM ('draft', 'sent', 'paid');
CREATE TABLE invoices (
    id       int PRIMARY KEY,
    state    invoice_state NOT NULL DEFAULT 'draft',
    amount   numeric NOT NULL,
    revision int NOT NULL DEFAULT 1
);
CREATE TABLE outbox (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    topic   text NOT NULL,
    payload json NOT NULL,
    created timestamptz NOT NULL DEFAULT now()
);
CREATE TABLE delivered (LIKE outbox, relay smallint);
CREATE INDEX delivered_topic ON delivered (topic);

INSERT INTO invoices (id, amount) SELECT i, (i * 37 % 100000) / 100.0 FROM generate_series(1, 40000) i;
INSERT INTO outbox (topic, payload)
SELECT 'invoice.created', json_build_object('invoice', i) FROM generate_series(1, 3000) i;
VACUUM ANALYZE invoices, outbox;
