-- A table of :rows rows with :indexes indexes: 1, 6 or 10.
CREATE TABLE tickets (
    id bigint PRIMARY KEY,
    customer int NOT NULL,
    agent int NOT NULL,
    status int NOT NULL,
    priority int NOT NULL,
    reference text NOT NULL,
    opened timestamptz NOT NULL,
    changes int NOT NULL
);
INSERT INTO tickets
SELECT n, n * 7919 % 50000, n * 31 % 400, n % 5, n % 3, 'T-' || n * 613 % 1000003,
       timestamptz '2026-01-01' + n * interval '1 minute', 0
FROM generate_series(1::bigint, :rows) AS n;

SELECT :indexes >= 6 AS six, :indexes >= 10 AS ten \gset
\if :six
CREATE INDEX ON tickets (customer);
CREATE INDEX ON tickets (agent, status);
CREATE INDEX ON tickets (priority, opened);
CREATE INDEX ON tickets (reference);
CREATE INDEX ON tickets (opened);
\endif
\if :ten
CREATE INDEX ON tickets (customer, opened);
CREATE INDEX ON tickets (agent, opened);
CREATE INDEX ON tickets (status, id);
CREATE INDEX ON tickets (changes, id);
\endif
VACUUM ANALYZE tickets;
