CREATE TABLE readings (
    turbine  int         NOT NULL,
    taken_at timestamptz NOT NULL,
    rpm      real,
    kilowatt double precision,
    fault    text,
    PRIMARY KEY (turbine, taken_at)
) PARTITION BY RANGE (taken_at);

CREATE TABLE readings_0301 PARTITION OF readings FOR VALUES FROM ('2026-03-01') TO ('2026-03-02');
CREATE TABLE readings_0302 PARTITION OF readings FOR VALUES FROM ('2026-03-02') TO ('2026-03-03');
CREATE TABLE readings_0303 PARTITION OF readings FOR VALUES FROM ('2026-03-03') TO ('2026-03-04');
CREATE TABLE readings_0304 PARTITION OF readings FOR VALUES FROM ('2026-03-04') TO ('2026-03-05');
CREATE TABLE readings_later PARTITION OF readings DEFAULT;
CREATE INDEX ON readings (taken_at) WHERE fault IS NOT NULL;

INSERT INTO readings
SELECT n % 20, timestamptz '2026-03-01' + (n / 20) * interval '1 minute', 9 + random() * 6,
       random() * 3000, CASE WHEN n % 97 = 0 THEN 'yaw drift' END
FROM generate_series(0, 20 * 3600 - 1) n;
VACUUM ANALYZE readings;
