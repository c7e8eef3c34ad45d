\set turbine random(0, 19)
INSERT INTO readings (turbine, taken_at, rpm, kilowatt, fault)
SELECT t, timestamptz '2026-03-01' + :minute * interval '1 minute', 9 + random() * 6, random() * 3000,
       CASE WHEN (t + :minute) % 50 = 0 THEN 'overspeed' END
FROM generate_series(0, 19) t;
SELECT date_trunc('hour', taken_at) AS hour, avg(kilowatt), max(rpm), count(fault)
FROM readings
WHERE turbine = :turbine
  AND taken_at >= timestamptz '2026-03-01' + (:minute - 180) * interval '1 minute'
GROUP BY 1 ORDER BY 1;
\set minute :minute + 1
