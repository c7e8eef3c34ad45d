"""Time the sorts of the sort-allocator study on real servers, and print CSV.

The machine's speed may drift, so a release is only compared with the first one's turn in the same
round. A row has the median of the backend's CPU time and of its page faults, and then the
quartiles, over the rounds, of its speed-up in percent.

A table is sorted by several backends in turn. Each is new, since malloc remembers what came before,
and there are several because each has its own luck in where its memory lies.
"""

from __future__ import annotations

import argparse
import statistics
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from cluster import Cluster, new_cluster
from session import SETTINGS, Session, Spent, connected


class Size(NamedTuple):
    rows: int
    widths: list[int]
    backends: int
    rounds: int
    # The sorts that begin a turn, to win the caches back as a loop of pgbench's would keep them.
    untimed: int


SIZES = [
    Size(10_000, [1, 2, 3, 4, 6, 7, 10, 14, 15, 20, 24, 29, 30, 31, 32], 6, 24, 1),
    Size(100_000, [1, 2, 7, 29], 4, 12, 1),
    Size(1_000_000, [1, 2, 7, 29], 2, 12, 0),
]
WARM_UP = 2


def take_turn(session: Session, untimed: int) -> Spent:
    for _ in range(untimed):
        session.sql("EXECUTE sort")
    return session.spent("EXECUTE sort")


def play_rounds(clusters: list[Cluster], size: Size) -> list[list[Spent]]:
    """On a new backend of each cluster. The rounds differ in who goes first."""
    with ExitStack() as stack:
        sessions = [stack.enter_context(connected(cluster)) for cluster in clusters]
        for session in sessions:
            session.sql("PREPARE sort AS SELECT * FROM t ORDER BY c0 OFFSET 999999999")
            take_turn(session, WARM_UP - 1)
        rounds = []
        for first in range(size.rounds):
            order = [(first + turn) % len(sessions) for turn in range(len(sessions))]
            spent = {which: take_turn(sessions[which], size.untimed) for which in order}
            rounds.append([spent[which] for which in sorted(spent)])
        return rounds


def time_table(clusters: list[Cluster], size: Size, columns: int) -> None:
    values = ", ".join(f"(n % 100)::bigint c{column}" for column in range(columns))
    for cluster in clusters:
        cluster.sql(
            f"CREATE UNLOGGED TABLE t AS SELECT {values} FROM generate_series(1, {size.rows}) n"
        )
        cluster.sql("VACUUM FREEZE ANALYZE t")
    rounds = [it for _ in range(size.backends) for it in play_rounds(clusters, size)]
    for which, cluster in enumerate(clusters):
        micros = statistics.median(it[which].nanos / 1000 for it in rounds)
        faults = statistics.median(it[which].faults for it in rounds)
        gains = statistics.quantiles(100 * (it[0].nanos / it[which].nanos - 1) for it in rounds)
        figures = [size.rows, columns, round(micros), round(faults), *(f"{it:.1f}" for it in gains)]
        print(cluster.release, *figures, sep=",", flush=True)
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
        print(
            "release,rows,columns,microseconds,page_faults,lower_quartile,speed_up,upper_quartile"
        )
        for size in SIZES:
            for columns in size.widths:
                time_table(clusters, size, columns)


if __name__ == "__main__":
    main()
