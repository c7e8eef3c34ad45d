\set aid random(1, 200000)
\set id random(1, 40000)
UPDATE pgbench_accounts SET abalance = abalance + :id WHERE aid = :aid;
UPDATE people SET score = score + 1 WHERE id = :id;
