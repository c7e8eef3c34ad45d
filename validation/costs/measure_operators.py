"""Time the dearer kinds of operator in real PostgreSQL, and write models/data/operators.toml.

Each price is the backend's CPU time for a query with the operator, less that of one without.
Needs Linux and the en_US.UTF-8 locale.
"""

from __future__ import annotations

import math
from pathlib import Path

import price_file
from cluster import Cluster, new_cluster

NAMES = [f"operator_{kind}" for kind in ("numeric", "text", "conversion", "heavy")]
SOURCES = dict.fromkeys(
    [*NAMES, "collated_compare"], "CPU time of a query with it, less one without"
)
ROWS, REPEATS = (1000, 1) if price_file.SMOKE else (100_000, 5)
TABLE = f"""CREATE TABLE sample AS SELECT n, (n / 7.0)::numeric(12, 2) d, md5(n::text) t
FROM generate_series(1, {ROWS}) n"""
LOCALE = "SELECT collname FROM pg_collation WHERE collname ILIKE 'en_US.utf%8' LIMIT 1"


def scan(value: str) -> str:
    return f"SELECT n FROM sample WHERE ({value}) IS NULL"


def sort(collation: str) -> str:
    return f'SELECT n, t FROM sample ORDER BY t COLLATE "{collation}" OFFSET {ROWS}'


def nanoseconds(cluster: Cluster, query: str) -> int:
    """The least CPU time of several runs, from the kernel's account of the backend."""
    clock = "SELECT split_part(pg_read_file('schedstat', 0, 99), ' ', 1)"
    commands = [part for _ in range(REPEATS) for part in ("-c", query, "-c", clock)]
    output = cluster.run("psql", "-XqAt", "-v", "ON_ERROR_STOP=1", "-c", clock, *commands)
    readings = [int(line) for line in output.split()]
    return min(after - before for before, after in zip(readings, readings[1:], strict=False))


def measure(bindir: Path) -> tuple[str, dict[str, float]]:
    with new_cluster(bindir) as cluster:
        (cluster.home / "data/schedstat").symlink_to("/proc/self/schedstat")
        with cluster.serving({"work_mem": "64MB", "max_parallel_workers_per_gather": "0"}):
            cluster.sql(TABLE)
            cluster.sql("VACUUM sample")
            collation = "POSIX" if price_file.SMOKE else cluster.sql(LOCALE)

            def extra(query: str, base: str, count: float) -> float:
                return (nanoseconds(cluster, query) - nanoseconds(cluster, base)) / count

            prices = {
                "operator_numeric": extra(scan("d + d * d - d + d"), scan("d"), 4 * ROWS),
                "operator_text": extra(scan("lpad(substr(t || t, 9), 40)"), scan("t"), 3 * ROWS),
                "operator_conversion": extra(scan("n::text::int::text"), scan("n"), 3 * ROWS),
                "operator_heavy": extra(scan("md5(md5(t))"), scan("t"), 2 * ROWS),
                "collated_compare": extra(sort(collation), sort("C"), ROWS * math.log2(ROWS)),
            }
        return cluster.release, prices


if __name__ == "__main__":
    price_file.main(__doc__, "operators.toml", SOURCES, lambda bindirs: dict(map(measure, bindirs)))
