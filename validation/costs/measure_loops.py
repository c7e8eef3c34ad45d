"""Time the work that a statement does row after row, and write models/data/loops.toml.

Releases take turns. A shared machine has quick spells and slow ones, and a difference of two times
means something only if both are from a quick one, so each time is among the least of many. Needs
Linux, perf, a C compiler and the servers' headers. docs/costs.md has the method.
"""

from __future__ import annotations

import math
import random
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import price_file
from cluster import Cluster, new_cluster
from count_comparisons import COUNTING_ORDER, comparisons
from session import SETTINGS, Session, connected

HERE = Path(__file__).resolve().parent
# Keeps freed memory in the process, so that only `page_fault` pays for page faults.
MALLOC = {"MALLOC_TRIM_THRESHOLD_": str(1 << 30), "MALLOC_MMAP_THRESHOLD_": str(1 << 25)}
ROWS, BULK_ROUNDS, TREE_LEVELS = 100_000, 4, 2
LOOP_ROUNDS, SORT_ROUNDS = 30, 400
SORTED, COLUMNS, TEXT_KB = 4_000, 30, 1.5
COMPARED = 20_000  # The CPU would learn the outcomes of a sort as short as the others.
if price_file.SMOKE:
    ROWS, SORTED, COMPARED = 10_000, 200, 1000
    BULK_ROUNDS, LOOP_ROUNDS, SORT_ROUNDS = 1, 1, 5
OCCUPANCY = 1 - math.exp(-200 / 1024)  # of the buckets in tight_loops.c

TIGHT = {
    "page_fault": "touching and unmapping fresh memory",
    "lwlock_looped": "taking one lock shared and releasing it",
    "aset_allocate": "allocating 48 bytes, and resetting the context",
    "generation_allocate": "allocating 48 bytes, and resetting the context",
    "bump_allocate": "allocating 48 bytes, and resetting the context",
    "aset_free": "allocating and freeing, less allocating",
    "delta_history": "hashing every fourth position of rows of random letters",
    "delta_lookup": "looking up every position of such rows in an empty history",
    "delta_collision": "the same with a row's history, less an empty one, per bucket in use",
    "delta_collision_repeated": "the same with one row again and again",
    "delta_byte": "comparing equal rows a byte at a time",
    "crc_bytewise": "a CRC with one table lookup for each byte",
}
# Each bulk statement, and the operations that are read from its profile.
BULK = {
    "INSERT INTO keyed SELECT id, v FROM plain": ["heap_insert", "btree_insert"],
    "SELECT count(*) FROM plain p, LATERAL (SELECT v FROM keyed WHERE id = p.id OFFSET 0) k": [
        "btree_scan",
        "btree_level",
        "buffer_lookup",
    ],
    "SELECT id FROM keyed OFFSET 999999999 FOR UPDATE": ["heap_lock"],
    "DELETE FROM keyed": ["heap_delete"],
    "UPDATE plain SET v = 1": ["heap_update", "wal_record", "wal_copy", "executor"],
}
SOURCES = (
    {name: f"a loop of {how}" for name, how in TIGHT.items()}
    | {
        f"{op}_looped": f"profile of one {sql.split()[0]} of {ROWS:,} rows"
        for sql, ops in BULK.items()
        for op in ops
        if op != "executor"
    }
    | {
        "executor_row": f"profile of one UPDATE of {ROWS:,} rows, less the scan",
        "scan_tuple_plain": "CPU time of scanning rows and skipping them, less with LIMIT 0",
        "btree_next": "CPU time of an index-only scan that skips its rows, less with LIMIT 0",
        "heap_fetch_looped": "CPU time of an index scan, less an index-only one and the lock",
        "hash_row": "CPU time of counting rows in 100 groups, less in none",
        "tuple_column": "CPU time of sorting rows whose columns are rearranged, less whole rows",
        "tuple_kilobyte": "CPU time of sorting wide rows, less narrow ones",
        "sort_row": "CPU time of sorting rows that are in order, less the scan and the copy",
        "sort_datum": "the same with rows of one column, which are sorted as bare values",
        "sort_compare": "CPU time of sorting random smallints, less in order, per comparison",
        "sort_compare_inline": "CPU time of sorting random bigints, less in order, per comparison",
        "sort_compare_foreseen": "the same with smallints in long runs of equal ones",
        "sort_compare_inline_foreseen": "the same with bigints in long runs",
        "sort_tie": "CPU time of sorting by a constant and then a smallint, less by the smallint",
        "column_send": "CPU time of sending rows of many bigints, less rows of two",
        "send_kilobyte": "CPU time of sending rows of long text, less short text",
    }
)

NAMES = [f"c{column}" for column in range(COLUMNS)]
SKIP = "OFFSET 999999999"
TABLES = f"""
CREATE TABLE narrow AS SELECT n::int8 c0, n::int2 small, (random() * 30000)::int2 random_small,
    n::int8 padding, 0::int2 same FROM generate_series(1, {SORTED}) n;
CREATE TABLE keys AS SELECT n::int8 big, random::int8 random_big, runs::int8 runs_big,
    n::int2 small, random::int2 random_small, runs::int2 runs_small
    FROM (SELECT n, random() * 30000 random, n / 200 * 37 % 101 runs
    FROM generate_series(1, {COMPARED}) n) drawn;
CREATE TABLE indexed AS SELECT c0, (c0 % 100)::int kind FROM narrow;
CREATE INDEX ON indexed (c0);
CREATE TABLE lone AS SELECT small FROM narrow;
CREATE TABLE wide AS SELECT {", ".join(f"c0 {name}" for name in NAMES)} FROM narrow;
CREATE TABLE texts AS SELECT 'x'::text short, repeat('x', {int(TEXT_KB * 1024)}) long FROM narrow;
VACUUM FREEZE ANALYZE"""
UNSORTED = ("random_small", "random_big", "runs_small", "runs_big")
QUERIES = {
    "nothing": "SELECT * FROM narrow LIMIT 0",
    "scan": f"SELECT * FROM narrow {SKIP}",
    "scan_wide": f"SELECT * FROM wide {SKIP}",
    "scan_lone": f"SELECT * FROM lone {SKIP}",
    "index": f"SELECT * FROM indexed ORDER BY c0 {SKIP}",
    "index_only": f"SELECT c0 FROM indexed ORDER BY c0 {SKIP}",
    "count": f"SELECT count(*) FROM indexed {SKIP}",
    "groups": f"SELECT count(*) FROM indexed GROUP BY kind {SKIP}",
    "lone": f"SELECT * FROM lone ORDER BY small {SKIP}",
    "wide": f"SELECT * FROM wide ORDER BY c0 {SKIP}",
    "rearranged": f"SELECT {', '.join(reversed(NAMES))} FROM wide ORDER BY c0 {SKIP}",
    "tied": f"SELECT * FROM narrow ORDER BY same, random_small {SKIP}",
} | {key: f"SELECT * FROM narrow ORDER BY {key} {SKIP}" for key in ("c0", "small", "random_small")}
# These have rounds of their own: a query that follows one takes up to half as long again.
SENDING = {
    "send_two": "SELECT c0, c1 FROM wide",
    "send_all": "SELECT * FROM wide",
    "send_short": "SELECT short FROM texts",
    "send_long": "SELECT long FROM texts",
}
COMPARING = {
    f"keys.{key}": f"SELECT * FROM keys ORDER BY {key} {SKIP}"
    for key in ("small", "big", *UNSORTED)
}
EXTRA_KB = (8 * COLUMNS - 26) / 1024  # what a row of `wide` has over one of `narrow`
# The model charges for copying each byte of a sorted row, and one of `narrow` has 42.
COVERED = {"sort_row": {"tuple_kilobyte": 42 / 1024}}


class Release:
    """One server, and the least nanoseconds that it has taken for each thing."""

    def __init__(self, cluster: Cluster, session: Session) -> None:
        self.name, self.session = cluster.release, session
        self.rounds: dict[str, list[float]] = defaultdict(list)
        self.nanos: dict[str, float] = {}
        self.order = random.Random(0)
        library = cluster.home / "tight_loops.so"
        headers = cluster.run("pg_config", "--includedir-server").strip()
        (cluster.home / "xlocale.h").touch()  # Some builds include it, and glibc no longer has it.
        flags = ["-O2", "-shared", "-fPIC", f"-I{headers}", f"-I{cluster.home}", f"-o{library}"]
        subprocess.check_call(["cc", *flags, str(HERE / "tight_loops.c")])
        session.sql(f"CREATE FUNCTION tight_loop(cstring) RETURNS float8 AS '{library}' LANGUAGE c")
        session.sql(f"{TABLES}; {COUNTING_ORDER}")
        self.levels = {key: comparisons(session, key, "keys") / COMPARED for key in UNSORTED}
        self.tied_levels = comparisons(session, "random_small", "narrow") / SORTED
        for name, query in (QUERIES | SENDING | COMPARING).items():
            session.sql(f'PREPARE "{name}" AS {query}')

    def note(self, name: str, nanos: float) -> None:
        self.rounds[name].append(nanos)

    def quick(self, name: str) -> float:
        """Its time in a quick spell: one in fifty was less."""
        return sorted(self.rounds[name])[len(self.rounds[name]) // 50]

    def time_tight_loops(self) -> None:
        for name in TIGHT:
            self.note(name, float(self.session.sql(f"SELECT tight_loop('{name}')")))

    def time_queries(self, queries: Iterable[str], rows: int) -> None:
        """In a new order each time, so that none always runs in the wake of the same one."""
        for name in sorted(queries, key=lambda _: self.order.random()):
            execute = f'EXECUTE "{name}" \\g /dev/null\n'
            self.session.sql(execute)  # brings its table into the CPU's caches
            self.note(name, self.session.spent(execute).nanos / rows)

    def bulk_statements(self) -> Iterator[str]:
        """Each in turn, on new tables."""
        self.session.sql(f"""CREATE TABLE keyed (id int PRIMARY KEY, v int);
            CREATE TABLE plain WITH (fillfactor = 40)
            AS SELECT id, 0 v FROM generate_series(1, {ROWS}) id; VACUUM ANALYZE plain""")
        for statement in BULK:
            yield statement
            self.session.sql("VACUUM ANALYZE keyed")
        self.session.sql("DROP TABLE keyed, plain")

    def time_bulk_statements(self) -> None:
        for statement in self.bulk_statements():
            self.note(statement, self.session.spent(statement).nanos / ROWS)

    def profile_bulk_statements(self) -> None:
        for statement in self.bulk_statements():
            parts = self.session.shares(statement)
            per_sample = self.quick(statement) / parts.total()
            for op in BULK[statement]:
                self.nanos[f"{op}_looped"] = parts[op] * per_sample
            if "buffer_lookup" in BULK[statement]:
                plan = self.session.sql(f"EXPLAIN (ANALYZE, BUFFERS, TIMING OFF) {statement}")
                lookups = int(re.findall(r"hit=(\d+)", plan)[0]) / ROWS
                self.nanos["buffer_lookup_looped"] = parts["buffer"] * per_sample / lookups
                self.nanos["btree_level_looped"] /= TREE_LEVELS
            print(f"{self.name}: {self.quick(statement):.0f} ns a row: {statement}")

    def prices(self) -> dict[str, float]:
        quick, nanos = {name: self.quick(name) for name in self.rounds}, dict(self.nanos)
        nanos |= {name: quick[name] for name in TIGHT if quick[name] > 0}
        nanos["aset_free"] -= nanos["aset_allocate"]
        for name in ("delta_collision", "delta_collision_repeated"):
            nanos[name] = (quick[name] - quick["delta_lookup"]) / OCCUPANCY
        scan = quick["scan"] - quick["nothing"]
        nanos["scan_tuple_plain"] = scan
        nanos["btree_next"] = quick["index_only"] - quick["nothing"]
        nanos["heap_fetch_looped"] = quick["index"] - quick["index_only"] - quick["lwlock_looped"]
        nanos["hash_row"] = quick["groups"] - quick["count"]

        def comparison(key: str, in_order: str) -> float:
            """Keys that are in order take one comparison each."""
            return (quick[f"keys.{key}"] - quick[f"keys.{in_order}"]) / (self.levels[key] - 1)

        nanos["sort_compare"] = comparison("random_small", "small")
        nanos["sort_compare_foreseen"] = check = comparison("runs_small", "small")
        if float(self.name) >= 15:
            nanos["sort_compare_inline"] = comparison("random_big", "big")
            nanos["sort_compare_inline_foreseen"] = comparison("runs_big", "big")
            nanos["sort_datum"] = quick["lone"] - quick["scan_lone"] - check
        nanos["sort_tie"] = (quick["tied"] - quick["random_small"]) / self.tied_levels
        allocation = nanos.get("bump_allocate", nanos["aset_allocate"])
        nanos["sort_row"] = quick["small"] - quick["scan"] - allocation - check
        wider = quick["wide"] - quick["scan_wide"] - (quick["c0"] - quick["scan"])
        nanos["tuple_kilobyte"] = wider / EXTRA_KB
        nanos["tuple_column"] = (quick["rearranged"] - quick["wide"]) / COLUMNS
        nanos["executor_row"] = nanos.pop("executor_looped") - scan - 2 * nanos["tuple_column"]
        nanos["column_send"] = (quick["send_all"] - quick["send_two"]) / (COLUMNS - 2)
        nanos["send_kilobyte"] = (quick["send_long"] - quick["send_short"]) / TEXT_KB
        return nanos


@contextmanager
def started(bindir: Path) -> Iterator[Release]:
    with new_cluster(bindir) as cluster:
        cluster.env.update(MALLOC)
        with cluster.serving(SETTINGS), connected(cluster) as session:
            yield Release(cluster, session)


def measure(bindirs: list[Path]) -> price_file.Prices:
    with ExitStack() as stack:
        releases = [stack.enter_context(started(bindir)) for bindir in bindirs]
        for release in releases * LOOP_ROUNDS:
            release.time_tight_loops()
            release.time_queries(SENDING, SORTED)
        for release in releases * SORT_ROUNDS:
            release.time_queries(QUERIES, SORTED)
            release.time_queries(COMPARING, COMPARED)
        for release in releases * BULK_ROUNDS:
            release.time_bulk_statements()
        for release in releases:
            release.profile_bulk_statements()
    return {release.name: release.prices() for release in releases}


if __name__ == "__main__":
    price_file.main(__doc__, "loops.toml", SOURCES, measure, COVERED)
