"""What compressing a wide value and expanding it again cost a real server, per kilobyte.

The values are log lines, which pglz brings to about 40%. The times are the backend's CPU time.
"""

from __future__ import annotations

from cluster import Cluster

ROWS, ROUNDS = 3_000, 3
VALUES = f"""
CREATE UNLOGGED TABLE plain (v text);
ALTER TABLE plain ALTER v SET STORAGE PLAIN;
INSERT INTO plain
SELECT string_agg('user ' || left(md5((n * k)::text), 8) || ' opened item ' || n % k, E'\\n')
FROM generate_series(1, {ROWS}) n, generate_series(1, 230) k GROUP BY n;
CREATE UNLOGGED TABLE packed_text (v text);
CREATE UNLOGGED TABLE copied_text (v text);
ALTER TABLE packed_text ALTER v SET STORAGE MAIN;
ALTER TABLE copied_text ALTER v SET STORAGE MAIN;
"""
SOURCES = {
    f"{method}_{name}": how
    for method in ("pglz", "lz4")
    for name, how in {
        "compress": "CPU time of inserting log lines, less inserting them already compressed",
        "expand": "CPU time of reading compressed log lines, less reading them plain",
    }.items()
} | {"zstd_compress": "CPU time of logging pages of log lines, less with lz4, plus lz4_compress"}


def cpu_seconds(cluster: Cluster, statement: str) -> float:
    """The least of a few runs, by the backend's own reading of its scheduler statistics."""
    reading = "COPY spent FROM '/proc/self/schedstat' (DELIMITER ' ');"
    script = "CREATE TEMP TABLE spent (nanos bigint, queued bigint, slices bigint);"
    script += f"{reading} {statement}; {reading} SELECT max(nanos) - min(nanos) FROM spent"
    return min(int(cluster.sql(script).split()[-1]) for _ in range(ROUNDS)) / 1e9


def compression_cycles(cluster: Cluster, ghz: float) -> dict[str, float]:
    """The operations in `SOURCES` that this server has."""
    cluster.sql(VALUES)
    kilobytes = int(cluster.sql("SELECT sum(octet_length(v)) FROM plain")) / 1024
    known = "SELECT unnest(enumvals) FROM pg_settings WHERE name = 'default_toast_compression'"
    methods, seconds = cluster.sql(known).split(), {}

    def inserting(to: str, of: str) -> float:
        return cpu_seconds(cluster, f"TRUNCATE {to}; INSERT INTO {to} SELECT v FROM {of}")

    def reading(table: str) -> float:
        query = f"SELECT sum(octet_length(v || n)) FROM {table}, generate_series(1, 10) n"
        return cpu_seconds(cluster, query) / 10

    for method in methods or ["pglz"]:
        if methods:
            cluster.sql(f"ALTER TABLE packed_text ALTER v SET COMPRESSION {method}")
        packing = inserting("packed_text", "plain")
        seconds[f"{method}_compress"] = packing - inserting("copied_text", "packed_text")
        seconds[f"{method}_expand"] = reading("packed_text") - reading("plain")
    if "zstd" in cluster.sql("SELECT enumvals FROM pg_settings WHERE name = 'wal_compression'"):
        cluster.sql("ALTER TABLE plain SET LOGGED; CREATE INDEX length ON plain (octet_length(v))")
        zstd, lz4 = (
            cpu_seconds(cluster, f"SET wal_compression = {method}; CLUSTER plain USING length")
            for method in ("zstd", "lz4")
        )
        seconds["zstd_compress"] = zstd - lz4 + seconds["lz4_compress"]
    cluster.sql("DROP TABLE plain, packed_text, copied_text")
    return {name: each * ghz * 1e9 / kilobytes for name, each in seconds.items()}
