\set players 300000
CREATE TABLE scores AS
SELECT n::bigint AS player, (n % 50)::smallint AS league, ((n::bigint * 7919) % 1000003)::int AS points,
       'player_' || to_hex(n) AS handle, 0 AS games, time '12:00' AS best_lap
FROM generate_series(1, :players) n;
ALTER TABLE scores ADD PRIMARY KEY (player);
CREATE INDEX scores_board ON scores (league, points DESC) INCLUDE (handle);
VACUUM (FREEZE, ANALYZE) scores;
