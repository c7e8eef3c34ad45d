\set tick :tick + 1
\set invoice random(1, 40000)
\startpipeline
BEGIN;
UPDATE invoices SET state = 'sent', revision = revision + 1 WHERE id = :invoice;
INSERT INTO outbox (topic, payload)
SELECT 'invoice.' || state::text, json_build_object('invoice', id, 'amount', amount, 'revision', revision)
  FROM invoices WHERE id = :invoice;
COMMIT;
\endpipeline
\if :tick % 10 = 0
WITH batch AS (
    DELETE FROM outbox
     WHERE id IN (SELECT id FROM outbox ORDER BY id LIMIT 10 FOR UPDATE SKIP LOCKED)
    RETURNING *
)
INSERT INTO delivered SELECT id, topic, payload, created, :client_id FROM batch;
\endif
