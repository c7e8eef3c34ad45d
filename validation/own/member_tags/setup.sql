CREATE TABLE members (
    id         bigserial PRIMARY KEY,
    email      text NOT NULL,
    nickname   text,
    tags       text[] NOT NULL DEFAULT '{}',
    lists      int[],
    born       date,
    deleted_on date
) WITH (fillfactor = 90);

INSERT INTO members (email, nickname, tags, lists, born)
SELECT 'Member.' || g || '@Example.org', CASE WHEN g % 3 > 0 THEN left(md5(g::text), 8) END,
       ARRAY['imported', 'wave' || g % 5], ARRAY[g % 10, 10 + g % 4], date '1960-01-01' + g % 15000
FROM generate_series(1, 25000) g;

CREATE UNIQUE INDEX members_email_live ON members (lower(email)) WHERE deleted_on IS NULL;
CREATE INDEX members_birth_month ON members ((extract(month FROM born)::int));
VACUUM ANALYZE members;
