\set n :n + 1
\set kept random(1001, 3000)
\set replaced random(1001, 3000)
\set read random(1001, 3000)
INSERT INTO blobs (id, body)
SELECT 3000 + :n, string_agg(md5(:n || '/' || k), '') FROM generate_series(1, 40 + :n % 200) k;
UPDATE blobs SET reads = reads + 1 WHERE id = :kept;
UPDATE blobs SET body = reverse(body) WHERE id = :replaced;
SELECT body FROM blobs WHERE id = :read;
DELETE FROM blobs WHERE id = :n;
