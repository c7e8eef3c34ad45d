CREATE TABLE sessions (
    token   uuid PRIMARY KEY,
    user_id bigint NOT NULL,
    hits    int NOT NULL DEFAULT 0,
    ttl     interval NOT NULL DEFAULT '30 minutes',
    data    jsonb NOT NULL
) PARTITION BY HASH (token);
CREATE TABLE sessions_0 PARTITION OF sessions FOR VALUES WITH (MODULUS 4, REMAINDER 0) WITH (fillfactor = 80);
CREATE TABLE sessions_1 PARTITION OF sessions FOR VALUES WITH (MODULUS 4, REMAINDER 1) WITH (fillfactor = 80);
CREATE TABLE sessions_2 PARTITION OF sessions FOR VALUES WITH (MODULUS 4, REMAINDER 2) WITH (fillfactor = 80);
CREATE TABLE sessions_3 PARTITION OF sessions FOR VALUES WITH (MODULUS 4, REMAINDER 3) WITH (fillfactor = 80);

CREATE TABLE login_audit (
    id      uuid PRIMARY KEY DEFAULT uuidv7(),
    user_id bigint NOT NULL,
    agent   bytea
);

INSERT INTO sessions (token, user_id, data)
SELECT md5(n::text)::uuid, n,
       jsonb_build_object('locale', 'en-GB', 'page', '/home', 'flags', jsonb_build_array('beta', n % 7))
FROM generate_series(1, 30000) n;
VACUUM ANALYZE;
