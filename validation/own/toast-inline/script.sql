\set a random(1, 40000)
\set b random(1, 40000)
\set words random(100, 1500)
UPDATE notes SET edits = edits + 1 WHERE id = :a;
UPDATE notes SET body = repeat('edit ', :words) WHERE id = :b;
