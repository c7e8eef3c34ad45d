\set n :n + 1
\set id random(1, 200)
UPDATE raw SET body = repeat('s', 4500) WHERE id = :id;
INSERT INTO near SELECT :n::int, string_agg('entry ' || md5(k::text) || ' was accepted', ', ') FROM generate_series(1, 30 + :n::int % 250) k;
INSERT INTO lean
SELECT :n::int, repeat(md5(:n::text), 12), jsonb_agg(jsonb_build_object('line', k, 'sku', left(md5(k::text), 12)))
FROM generate_series(1, 10 + :n::int % 90) k;
INSERT INTO logs SELECT :n::int, string_agg('GET /item/' || k * :n::int || ' 200', E'\n') FROM generate_series(1, 80 + :n::int % 300) k;
