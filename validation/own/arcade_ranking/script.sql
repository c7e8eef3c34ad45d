\set player 1 + permute(random_zipfian(0, 299999, 1.01), 300000)
\set gain random(1, 5000)
\set skip 20 * random(0, 4)
UPDATE scores SET points = points + :gain, games = games + 1 WHERE player = :player
RETURNING league, points \gset
SELECT count(*) FROM scores WHERE league = :league AND points > :points AND points <= :points + 20000;
SELECT handle, points FROM scores WHERE league = :league ORDER BY points DESC LIMIT 20 OFFSET :skip;
