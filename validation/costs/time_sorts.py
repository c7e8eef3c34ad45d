"""Time the sorts of the sort-allocator study on real servers, and print CSV.

A row has the backend's least CPU time, its median page faults, and the quartiles of its CPU time,
over runs in which the releases take turns. Run it under `nice -n -15` on a busy machine.

Every table gets a new backend, since malloc remembers what came before.
"""

from __future__ import annotations

import argparse
import statistics
from contextlib import ExitStack
from pathlib import Path

from cluster import Cluster, new_cluster
from session import SETTINGS, connected

# Rows, the numbers of columns, and how often each sort is run.
SIZES = [
    (10_000, [1, 2, 3, 4, 6, 7, 10, 14, 15, 20, 24, 29, 30, 31, 32], 200),
    (1_000_000, [1, 2, 7, 29], 21),
]
WARM_UP = 2


def time_table(clusters: list[Cluster], rows: int, columns: int, rounds: int) -> None:
    values = ", ".join(f"(n % 100)::bigint c{column}" for column in range(columns))
    with ExitStack() as stack:
        for cluster in clusters:
            cluster.sql(
                f"CREATE UNLOGGED TABLE t AS SELECT {values} FROM generate_series(1, {rows}) n"
            )
            cluster.sql("VACUUM FREEZE ANALYZE t")
        sessions = [stack.enter_context(connected(cluster)) for cluster in clusters]
        for session in sessions:
            session.sql("PREPARE sort AS SELECT * FROM t ORDER BY c0 OFFSET 999999999")
        runs = [[it.spent("EXECUTE sort") for it in sessions] for _ in range(WARM_UP + rounds)]
    for cluster, spent in zip(clusters, zip(*runs[WARM_UP:], strict=True), strict=True):
        micros = [it.nanos / 1000 for it in spent]
        faults = statistics.median(it.faults for it in spent)
        figures = [rows, columns, min(micros), faults, *statistics.quantiles(micros)]
        print(cluster.release, *(round(it) for it in figures), sep=",", flush=True)
        cluster.sql("DROP TABLE t")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bindir", type=Path, action="append", required=True)
    with ExitStack() as stack:
        clusters = [
            stack.enter_context(new_cluster(it.resolve())) for it in parser.parse_args().bindir
        ]
        for cluster in clusters:
            stack.enter_context(cluster.serving(SETTINGS | {"shared_buffers": "2GB"}))
        print("release,rows,columns,microseconds,page_faults,lower_quartile,median,upper_quartile")
        for rows, widths, rounds in SIZES:
            for columns in widths:
                time_table(clusters, rows, columns, rounds)


if __name__ == "__main__":
    main()
