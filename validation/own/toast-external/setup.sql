CREATE TABLE blobs (id int PRIMARY KEY, reads int NOT NULL DEFAULT 0, body text);
INSERT INTO blobs (id, body)
SELECT n, (SELECT string_agg(md5(n || '.' || k), '') FROM generate_series(1, 40 + n % 200) k)
FROM generate_series(1, 3000) n;
ANALYZE blobs;
