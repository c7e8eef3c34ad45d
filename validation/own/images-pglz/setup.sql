CREATE TABLE people (id bigint PRIMARY KEY, token uuid, email text, city text, score numeric(8, 2), joined timestamp);
INSERT INTO people
SELECT n, md5(n::text)::uuid, 'person' || n || '@example.org', (ARRAY['Lyon', 'Porto', NULL, 'Uppsala'])[1 + n % 4],
       n * 7 % 10000 / 3.0, timestamp '2020-01-01' + n * interval '17 minutes'
FROM generate_series(1, 40000) n;
CREATE INDEX ON people (token);
CREATE INDEX ON people (email);
CREATE INDEX ON people (city);
VACUUM ANALYZE people;
