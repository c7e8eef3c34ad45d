CREATE TABLE events (id bigserial PRIMARY KEY, device int NOT NULL, reading int NOT NULL, tag text NOT NULL);
INSERT INTO events (device, reading, tag)
SELECT n % 500, (random() * 100000)::int, 'tag ' || (n * 7919 % 10007) FROM generate_series(1, 40000) n;
CREATE INDEX ON events (device);
VACUUM ANALYZE events;
