\set low random(1, 399000)
\set high :low + 99
SELECT aid, abalance FROM pgbench_accounts WHERE aid BETWEEN :low AND :high;
