"""Time what further tables and columns add to a one-row query, and write models/data/joins.toml.

The queries are prepared, and sent by libpq from the backend's own CPU, as `just costs` has pgbench
do. Releases take turns, and the fastest half of the rounds count. Needs Linux and Python 3.11.
"""

from __future__ import annotations

import ctypes
import os
from collections import defaultdict
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from statistics import fmean

import price_file
from cluster import Cluster, new_cluster
from session import SETTINGS, so_far

SOURCES = {
    "executor_result_column": "CPU time of looking up a wide row, less a narrow one",
    "executor_join_column": "CPU time of one-row joins of wide tables, less narrow ones",
    "executor_join": "CPU time of a one-row join of seven tables, less one of three",
}
# What those times include that has a price of its own. Each index is a single page.
COVERED = {
    "executor_result_column": {"column_send": 1},
    "executor_join": {
        "relation_lock": 2,
        "btree_scan_looped": 1,
        "btree_level": 1,
        "buffer_lookup": 2,
        "lwlock": 4,
        "heap_fetch": 1,
    },
}
ROWS, ROUNDS, EXECUTIONS = (300, 2, 2) if price_file.SMOKE else (300, 120, 40)
FEW, MANY, NARROW, WIDE = 3, 7, 2, 16
SHAPES = [(tables, columns) for tables in (1, FEW, MANY) for columns in (NARROW, WIDE)]
ONLY_NESTED_LOOPS = {
    f"enable_{it}": "off" for it in ("seqscan", "bitmapscan", "hashjoin", "mergejoin")
}
COMMAND_OK, TUPLES_OK = 1, 2


class Client:
    """A connection on which every shape of query is prepared."""

    def __init__(self, cluster: Cluster) -> None:
        self.release = cluster.release
        self.libpq = ctypes.CDLL(str(cluster.bindir.parent / "lib/libpq.so.5"))
        for name in ("PQconnectdb", "PQprepare", "PQexecPrepared"):
            getattr(self.libpq, name).restype = ctypes.c_void_p
        address = f"host={cluster.home} user=postgres".encode()
        self.connection = ctypes.c_void_p(self.libpq.PQconnectdb(address))
        self.pid = self.libpq.PQbackendPID(self.connection)
        self.nanos: dict[tuple[int, int], list[float]] = defaultdict(list)
        for tables, columns in SHAPES:
            names = [f"t{columns}_{table}" for table in range(tables)]
            joins = "".join(f" JOIN {b} ON {b}.c0 = {a}.c1" for a, b in pairwise(names))
            query = f"SELECT * FROM {names[0]}{joins} WHERE {names[0]}.c0 = 7"
            self.call("PQprepare", f"{tables} {columns}".encode(), query.encode(), 0, None)

    def call(self, function: str, *args: object) -> None:
        result = ctypes.c_void_p(getattr(self.libpq, function)(self.connection, *args))
        if self.libpq.PQresultStatus(result) not in (COMMAND_OK, TUPLES_OK):
            raise RuntimeError(f"{function} failed on {self.release}: {args}")
        self.libpq.PQclear(result)

    def time(self, tables: int, columns: int) -> None:
        before = so_far(self.pid).nanos
        for _ in range(EXECUTIONS):
            self.call("PQexecPrepared", f"{tables} {columns}".encode(), 0, None, None, None, 0)
        self.nanos[tables, columns].append((so_far(self.pid).nanos - before) / EXECUTIONS)

    def prices(self) -> dict[str, float]:
        """The join that adds the nth table passes on the columns of n tables."""
        took = {shape: fmean(sorted(all)[: ROUNDS // 2]) for shape, all in self.nanos.items()}
        added, passed_on = MANY - FEW, sum(range(FEW + 1, MANY + 1))
        narrow, wide = (took[MANY, columns] - took[FEW, columns] for columns in (NARROW, WIDE))
        result = (took[1, WIDE] - took[1, NARROW]) / (WIDE - NARROW)
        widening = (wide - narrow) / (WIDE - NARROW)
        return {
            "executor_result_column": result,
            "executor_join_column": (widening - added * result) / passed_on,
            "executor_join": (narrow - NARROW * widening) / added,
        }


def create_tables(cluster: Cluster) -> None:
    for columns in (NARROW, WIDE):
        values = ", ".join(f"n c{column}" for column in range(columns))
        for name in (f"t{columns}_{table}" for table in range(MANY)):
            rows = f"SELECT {values} FROM generate_series(1, {ROWS}) n"
            cluster.sql(f"CREATE TABLE {name} AS {rows}; CREATE INDEX ON {name} (c0)")
    cluster.sql("VACUUM FREEZE ANALYZE")


def measure(bindirs: list[Path]) -> price_file.Prices:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with ExitStack() as stack:
        clients = []
        for bindir in bindirs:
            cluster = stack.enter_context(new_cluster(bindir))
            stack.enter_context(cluster.serving(SETTINGS | ONLY_NESTED_LOOPS))
            create_tables(cluster)
            clients.append(Client(cluster))
        for client in clients * ROUNDS:
            for shape in SHAPES:
                client.time(*shape)
    return {client.release: client.prices() for client in clients}


if __name__ == "__main__":
    price_file.main(__doc__, "joins.toml", SOURCES, measure, COVERED)
