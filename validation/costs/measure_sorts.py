#!/usr/bin/env python3
"""Records what EXPLAIN ANALYZE says of some sorts, for the tests of the sort model.

Usage: measure_sorts.py BINDIR..., one for each release.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from cluster import Cluster, new_cluster

OUTPUT = Path(__file__).parents[2] / "models/src/postgres/sort/measured.tsv"
HEADER = "# release, rows, bigint columns, length of a text column, work_mem in kB, LIMIT, result"
SETTINGS = {"fsync": "off", "autovacuum": "off"}
NO_WORKERS = """UPDATE pg_settings SET setting = '0'
WHERE name = 'max_parallel_workers_per_gather'"""

# Rows, bigint columns and the length of a text column; then each sort's work_mem and LIMIT.
TABLES = {
    (10, 2, 0): [(4096, 0)],
    (3000, 1, 0): [(4096, 0), (64, 0), (4096, 10)],
    (3000, 2, 30): [(4096, 0), (400, 0), (4096, 10), (4096, 1000), (4096, 2000), (64, 1000)],
    (3000, 0, 40): [(4096, 0), (64, 0), (4096, 10)],
    (500, 1, 1500): [(4096, 0), (64, 0), (4096, 10)],
    (40000, 3, 0): [(65536, 0), (4096, 0), (3500, 0), (3000, 0), (1024, 0), (64, 0)],
    (100000, 1, 0): [(65536, 0), (4096, 0), (1024, 0), (64, 0)],
    (100000, 2, 100): [(65536, 0), (4096, 0), (256, 0), (4096, 100)],
}


def sorts(cluster: Cluster) -> Iterator[str]:
    for (rows, bigints, text), variants in TABLES.items():
        key = "n * 7919::bigint % 10007"
        columns = [f"{key} AS c{n}" for n in range(bigints)]
        columns += [f"rpad(({key})::text, {text}, 'x') AS t"] * bool(text)
        cluster.sql(
            f"CREATE TABLE t AS SELECT {', '.join(columns)} FROM generate_series(1, {rows}) n"
        )
        for memory, limit in variants:
            query = f"SELECT * FROM t ORDER BY 1 LIMIT {limit or 'ALL'}"
            plan = cluster.sql(f"{NO_WORKERS}; SET work_mem = {memory}; EXPLAIN ANALYZE {query}")
            ((place, size),) = re.findall(r"(Memory|Disk): (\d+)kB", plan)
            fields = (cluster.release, rows, bigints, text, memory, limit, place, size)
            yield "\t".join(map(str, fields))
        cluster.sql("DROP TABLE t")


def main() -> None:
    lines = [HEADER]
    for bindir in sys.argv[1:]:
        with new_cluster(Path(bindir).resolve()) as cluster, cluster.serving(SETTINGS):
            lines += sorts(cluster)
    OUTPUT.write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
