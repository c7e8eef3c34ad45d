\set low random(1, 39000)
\set high :low + 499
SELECT id, reading FROM events WHERE id BETWEEN :low AND :high ORDER BY reading;
