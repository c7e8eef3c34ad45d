"""From one release's recordings to the cycles that each operation costs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import connections
import wide_values
import workloads
from record import Recording, Release
from stacks import CALLS, part_of
from workloads import BUILT_IN, WORKLOADS, Workload

# The LWLock of the backend's own fast-path slots is taken to get a lock and again to drop it.
# Nobody else wants it, so it is priced with the lock and not counted as an `lwlock`.
PRIVATE_LWLOCKS = 2
# Once every row has had a HOT update, each version on a page has a redirect beside it.
LINE_POINTERS_PER_VERSION = 2


def cycles_by_part(recording: Recording) -> dict[str, float]:
    """The bare run's cycles per transaction, divided in the profile's proportions."""
    parts: dict[str, float] = defaultdict(float)
    for side, stacks in recording.stacks.items():
        per_sample = recording.timing.cycles[side] / sum(stacks.values())
        for stack, samples in stacks.items():
            part = part_of(stack)
            if side == "client" and part not in ("scheduler", "client_meta"):
                part = "client_statement"
            parts[part] += samples * per_sample
    return parts


def count_operations(workload: Workload, calls: dict[str, float]) -> dict[str, float]:
    """Operations per transaction: counted calls, and what the script's one-row statements imply."""
    counts = {name: sum(calls.get(f, 0) for f in functions) for name, functions in CALLS.items()}
    selects, inserts = workload.count("SELECT"), workload.count("INSERT")
    updates, utilities = workload.count("UPDATE", "DELETE"), workload.count("BEGIN", "END")
    queries = selects + updates + inserts
    statements = queries + utilities
    counts.update(dict.fromkeys(("client_statement", "socket_receive", "socket_send"), statements))
    counts.update(dict.fromkeys(("commit", "xid_clear", "heavy_lock"), counts["xid_assign"]))
    counts.update(executor_select=selects, executor_update=updates, executor_insert=inserts)
    counts.update(dict.fromkeys(connections.SOURCES, 0))
    counts.update(client_meta=workload.count("\\set"), transaction=1)
    counts["statement_simple" if workload.protocol == "simple" else "statement_extended"] = (
        statements
    )
    if workload.protocol == "extended":
        counts["parse_message"] = statements
    if workload.protocol == "prepared":
        counts["plan_cached"] = queries
    else:
        counts.update(parse=queries, parse_utility=utilities)
        counts.update(plan_scan=selects + updates, plan_insert=inserts)
    counts["relation_lock"] = 2 * (selects + updates) + inserts  # a scan locks its index too
    counts["lwlock"] -= PRIVATE_LWLOCKS * (counts["relation_lock"] + 1)  # 1: the virtual XID
    counts["prune_item"] = LINE_POINTERS_PER_VERSION * counts.pop("pruned_version")
    return defaultdict(float, counts)


@dataclass
class Run:
    """One workload's transaction: its cycles by part, and its operations."""

    recording: Recording
    parts: dict[str, float]
    counts: dict[str, float]

    def work(self) -> float:
        """All its cycles but the scheduler's."""
        return sum(self.parts.values()) - self.parts["scheduler"]


def pooled(runs: Sequence[Run], top: Callable[[Run], float], per: Callable[[Run], float]) -> float:
    """Sum of `top` over sum of `per`, with each run weighing as much as any other."""
    return sum(top(r) / r.work() for r in runs) / sum(per(r) / r.work() for r in runs)


class Derivation:
    """Prices operations one after another; later ones may subtract earlier ones."""

    def __init__(self, release: Release) -> None:
        self.release = release
        self.runs = {
            name: Run(r, cycles_by_part(r), count_operations(WORKLOADS[name], r.calls))
            for name, r in release.recordings.items()
        }
        self.cycles: dict[str, float] = {}
        self.sources: dict[str, str] = {}
        self.price_calls()
        self.price_transactions()
        self.price_statements()
        self.price_storage()
        self.price_rows()
        self.price_remainders()
        for name, how in connections.SOURCES.items():
            self.set(name, release.connection_cycles[name], how)
        for name, cycles in release.compression_cycles.items():
            self.set(name, cycles, wide_values.SOURCES[name])

    def built_in(
        self, scripts: Sequence[str] = tuple(BUILT_IN), protocols: Sequence[str] = ("prepared",)
    ) -> list[Run]:
        """Prepared by default: planning chills the caches, which is not the other work's fault."""
        return [self.runs[f"{script}/{protocol}"] for script in scripts for protocol in protocols]

    def writing(self) -> list[Run]:
        return self.built_in(("simple-update", "tpcb-like"))

    def priced(self, run: Run, operations: Sequence[str] | None = None) -> float:
        """What `operations` (all priced so far, by default) add up to in one transaction."""
        names = self.cycles if operations is None else operations
        return sum(self.cycles[name] * run.counts[name] for name in names)

    def set(self, name: str, cycles: float, how: str) -> None:
        self.cycles[name], self.sources[name] = cycles, f"measured: {how}"

    def divide(
        self, name: str, runs: Sequence[Run], how: str, part: str = "", less: Sequence[str] = ()
    ) -> None:
        """Prices `name` as a part's cycles, less other operations in that part, per occurrence."""
        cycles = pooled(
            runs, lambda r: r.parts[part or name] - self.priced(r, less), lambda r: r.counts[name]
        )
        self.set(name, cycles, how)

    def price_calls(self) -> None:
        runs, how = self.built_in(), "profile of the built-in scripts, per call"
        for name in ("client_statement", "client_meta", "socket_receive", "socket_send"):
            self.divide(name, runs, "profile of the built-in scripts, per script line")
        for name in ("snapshot", "btree_level", "btree_scan", "heap_fetch"):
            self.divide(name, runs, how)
        self.divide("buffer_lookup", runs, how, "buffer")
        releases = pooled(
            runs, lambda r: r.parts["lwlock"], lambda r: r.recording.calls["LWLockRelease"]
        )
        self.set("lwlock", releases, how)
        for name in ("heap_insert", "heap_update", "wal_record", "wal_copy", "wal_write"):
            self.divide(name, self.writing(), how)
        # These take a few hundred cycles, so they need every sample that there is.
        short = self.writing() + [self.runs[n] for n in ("row-lock", "insert-delete", "evict")]
        for name in ("xid_assign", "xid_clear", "clog_lookup", "clog_set"):
            self.divide(name, short, "profile of short writing transactions, per call")

    def price_transactions(self) -> None:
        plain, xid, crowd = (self.runs[name] for name in ("no-xid", "xid", "xid-among-idle"))
        private = PRIVATE_LWLOCKS * self.cycles["lwlock"]
        heavy = xid.parts["locks"] - plain.parts["locks"]
        self.set("heavy_lock", heavy, "lock manager's profile with an XID lock, less without")
        fast_path = pooled(
            self.built_in(),
            lambda r: r.parts["locks"] - plain.parts["locks"] - self.priced(r, ["heavy_lock"]),
            lambda r: r.counts["relation_lock"],
        )
        how = "lock manager's profile per relation, with the backend's own LWLock"
        self.set("relation_lock", fast_path + private, how)

        how = "profile of select-only, with the virtual XID's lock"
        self.divide("transaction", self.built_in(["select-only"]), how)
        how = "profile of writing transactions, less a reading one's"
        self.divide("commit", self.writing(), how, "transaction", less=["transaction"])
        self.cycles["transaction"] += plain.parts["locks"] + private

        # From 14, a snapshot is reused until some transaction ends: here, once a transaction.
        scans = 1 if float(self.release.name) >= 14 else crowd.counts["snapshot"]
        extra = crowd.parts["snapshot"] - xid.parts["snapshot"]
        how = f"profile with {workloads.IDLE_CONNECTIONS} idle connections, less with none"
        self.set("snapshot_per_backend", extra / scans / workloads.IDLE_CONNECTIONS, how)

    def price_statements(self) -> None:
        planned = self.built_in(protocols=["simple", "extended"])
        how = "profile of the built-in scripts, per statement"
        self.divide("parse_utility", [self.runs["empty"]], "profile of BEGIN and END", "parse")
        self.divide("parse", planned, how, less=["parse_utility"])
        alone = "profile of the history INSERT alone"
        self.divide("plan_insert", [self.runs["insert"]], alone, "plan")
        self.divide("plan_scan", planned, how, "plan", less=["plan_insert"])
        self.divide("plan_cached", self.built_in(), how)
        self.divide("executor_insert", [self.runs["insert/prepared"]], alone, "executor")
        selecting = self.built_in(["select-only"])
        self.divide("executor_select", selecting, "profile of select-only", "executor")
        others = ["executor_select", "executor_insert"]
        self.divide("executor_update", self.writing(), how, "executor", less=others)

    def price_storage(self) -> None:
        evict, wide = self.runs["evict"], self.runs["wide"]
        how = "profile of updates on 8 times shared_buffers, per call"
        self.divide("buffer_read", [evict], how, "buffer", less=["buffer_lookup"])
        self.divide("buffer_write", [evict], how)
        self.divide("page_checksum", [evict], how)

        how = "profile of inserting page-sized rows"
        self.divide("fsm_search", [wide], f"{how}, per call")
        new_page = wide.parts["relation_extend"] + wide.parts["buffer"]
        new_page -= self.priced(wide, ["buffer_lookup"])
        self.set("relation_extend", new_page / wide.counts["relation_extend"], f"{how}, per page")
        wal = ["wal_record", "wal_copy"]
        extra = sum(wide.parts[part] for part in wal) - self.priced(wide, wal)
        self.set("wal_kilobyte", extra * 1024 / workloads.WIDE_BYTES, f"{how}, less small records")

        for name in ("btree_insert", "heap_delete"):
            self.divide(name, [self.runs["insert-delete"]], "profile of one-row INSERT and DELETE")
        few, many = self.runs["few-splits"], self.runs["many-splits"]
        # Both do the same work on the heap, which shows how much slower the machine was for one.
        heap = ("executor", "heap_insert")
        pace = sum(many.parts[p] for p in heap) / sum(few.parts[p] for p in heap)
        extra = many.parts["btree_insert"] - pace * few.parts["btree_insert"]
        splits = many.counts["btree_split"] - few.counts["btree_split"]
        self.set("btree_split", extra / splits, "ascending keys at fillfactor 10, less at 100")
        self.divide("heap_lock", [self.runs["row-lock"]], "profile of SELECT FOR UPDATE")
        how = "profile of simple-update, at two line pointers a row version"
        self.divide("prune_item", self.built_in(["simple-update"]), how, "prune")
        how = "open, read 8 kB and close, timed in a loop"
        self.set("clog_read_page", self.release.page_read_cycles, how)

    def price_rows(self) -> None:
        def per_further_row(*parts: str) -> float:
            many, one = self.runs["range"], self.runs["select-only/prepared"]
            return sum(many.parts[p] - one.parts[p] for p in parts) / (workloads.RANGE_ROWS - 1)

        how = f"profile of a {workloads.RANGE_ROWS}-row index scan, less a one-row scan"
        self.set("row_send", per_further_row("row_send", "socket_send", "client_statement"), how)

        def scanning(name: str) -> float:
            return self.runs[name].parts["executor"] - self.cycles["executor_select"]

        rows, pages = workloads.DENSE_ROWS, workloads.DENSE_PAGES
        page_and_row = scanning("sparse") / workloads.SPARSE_ROWS
        row = (scanning("dense") - pages * page_and_row) / (rows - pages)
        how = "profiles of scans over full pages and over one-row pages"
        self.set("scan_tuple", row, how)
        self.set("scan_page", page_and_row - row, how)
        extra = (scanning("operators") - scanning("dense")) / rows / workloads.EXTRA_OPERATORS
        self.set("operator", extra, "profile of a scan with more additions, less without")
        extra = (scanning("aggregate") - scanning("dense")) / rows
        self.set("aggregate_row", extra, "profile of a scan with sum(), less without")

    def price_remainders(self) -> None:
        def remainder(name: str, protocol: str) -> None:
            runs = self.built_in(protocols=[protocol])
            cycles = pooled(runs, lambda r: r.work() - self.priced(r), lambda r: r.counts[name])
            self.set(name, cycles, f"CPU time of -M {protocol} that no other operation covers")

        remainder("statement_simple", "simple")
        remainder("statement_extended", "prepared")
        remainder("parse_message", "extended")
