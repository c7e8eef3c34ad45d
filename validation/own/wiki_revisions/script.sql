\set request :request + 1
\set page 1 + permute(:request, 2000)
\if :request % 3 = 0
BEGIN;
SELECT revision FROM pages WHERE id = :page FOR UPDATE;
INSERT INTO page_history SELECT id, revision, body FROM pages WHERE id = :page;
UPDATE pages SET revision = revision + 1, body = body || E'\n* Added by edit ' || :request WHERE id = :page;
COMMIT;
\else
UPDATE pages SET views = views + 1 WHERE slug = 'page-' || :page RETURNING length(body);
\endif
