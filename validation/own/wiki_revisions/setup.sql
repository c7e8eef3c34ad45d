CREATE TABLE pages (
    id       int PRIMARY KEY,
    slug     text NOT NULL UNIQUE,
    revision int NOT NULL DEFAULT 1,
    views    bigint NOT NULL DEFAULT 0,
    body     text NOT NULL
);
CREATE TABLE page_history (
    page_id  int NOT NULL REFERENCES pages,
    revision int NOT NULL,
    body     text NOT NULL,
    PRIMARY KEY (page_id, revision)
);

INSERT INTO pages (id, slug, body)
SELECT p, 'page-' || p,
       (SELECT string_agg('* See the note on ' || md5((p * 1000 + line)::text) || ' for details.', E'\n')
          FROM generate_series(1, 15 + p % 170) line)
FROM generate_series(1, 2000) p;
VACUUM ANALYZE;
