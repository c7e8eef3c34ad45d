\set low random(1, 399000)
\set high :low + 19
UPDATE pgbench_accounts SET abalance = abalance + 1 WHERE aid BETWEEN :low AND :high;
