-- A page of the commit log covers 32768 transactions, so each client reads from a different one.
INSERT INTO entries DEFAULT VALUES RETURNING id \gset
SELECT id FROM entries WHERE id = :id::bigint - 32768 * (:client_id::bigint + 1);
