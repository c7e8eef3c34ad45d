\set low random(1, 390000)
\set high :low + 4999
SELECT sum(abalance) FROM pgbench_accounts WHERE aid BETWEEN :low AND :high;
