"""Which part of the work a sampled call stack belongs to, and which calls count each operation."""

from __future__ import annotations

import re
from functools import cache

# A stack belongs to the part of its innermost frame that is named here, so parts are disjoint:
# the LWLock taken inside a buffer lookup inside an index scan is "lwlock" and nothing else.
PARTS = {
    "scheduler": r"(__)?schedule|try_to_wake_up|__wake_up\w*",
    "fresh_memory": r"post_alloc_hook",  # a virtual machine's first touch of a page: not priced
    "client_meta": r"executeMetaCommand|evaluateExpr|putVariable\w*",
    "socket_receive": r"secure_read",
    "socket_send": r"secure_write|socket_flush",
    "parse": r"pg_parse_query|raw_parser|(pg_analyze_and_rewrite|parse_analyze|pg_rewrite)\w*",
    "plan": r"pg_plan_query|standard_planner",
    "plan_cached": r"GetCachedPlan|ReleaseCachedPlan",
    "executor": r"(standard_)?Executor(Start|Run|Finish|End)",
    "transaction": r"StartTransaction|CommitTransaction",
    "locks": r"Lock(Acquire|Release)\w*|(Lock|Unlock)Relation(Oid|Id)|XactLockTableInsert",
    "snapshot": r"GetSnapshotData",
    "xid_assign": r"AssignTransactionId|GetNewTransactionId",
    "xid_clear": r"ProcArrayEndTransaction",
    "lwlock": r"LWLock\w+|(Conditional)?LockBuffer",
    "buffer": r"(Start|Wait)?ReadBuffer\w*|Release(AndRead)?Buffer|UnpinBuffer\w*",
    "buffer_write": r"FlushBuffer",
    "page_checksum": r"pg_checksum_page",
    "relation_extend": r"md(zero)?extend|ExtendBufferedRel\w*",
    "fsm_search": r"(RecordAnd)?GetPageWithFreeSpace|fsm_\w+",
    "btree_level": r"_bt_search|_bt_binsrch",
    "btree_scan": r"index_(beginscan|rescan|endscan|getnext|fetch_heap)\w*|btgettuple",
    "btree_insert": r"ExecInsertIndexTuples|btinsert",
    "heap_fetch": r"heap_hot_search_buffer",
    "heap_insert": r"heap_insert",
    "heap_update": r"heap_update",
    "heap_delete": r"heap_delete",
    "heap_lock": r"heap_lock_tuple",
    "prune": r"heap_page_prune(_and_freeze)?|PageRepairFragmentation",
    "wal_record": r"XLog(Insert|BeginInsert|Register\w+)",
    "wal_copy": r"XLogInsertRecord",
    "wal_write": r"XLogFlush|XLogWrite",
    "clog_lookup": r"TransactionIdGetStatus",
    "clog_set": r"TransactionIdSet(Tree|Page)Status\w*",
    "row_send": r"printtup",
}
OTHER = "other"
# A wake-up runs with interrupts off, so its samples land on the instruction that turns them on.
WAKE_UP = re.compile(r"_raw_spin_unlock_irqrestore;(sock_def_readable|unix_write_space)")

TRANSACTION_MARK = "ProcArrayEndTransaction"
# Where releases differ in a function's name, each has only one of those listed.
CALLS = {
    "snapshot": ("GetSnapshotData",),
    "xid_assign": ("GetNewTransactionId",),
    "lwlock": ("LWLockRelease",),
    "buffer_lookup": ("BufTableLookup",),
    "buffer_read": ("StrategyGetBuffer",),
    "buffer_write": ("smgrwrite", "smgrwritev"),
    "page_checksum": ("pg_checksum_page",),
    "relation_extend": ("mdextend", "mdzeroextend"),
    "fsm_search": ("GetPageWithFreeSpace", "RecordAndGetPageWithFreeSpace"),
    "btree_level": ("_bt_binsrch",),
    "btree_scan": ("_bt_first",),
    "btree_insert": ("_bt_doinsert",),
    "btree_split": ("PageRestoreTempPage",),  # _bt_split itself is inlined
    "heap_fetch": ("HeapTupleSatisfiesMVCC", "HeapTupleSatisfiesVisibility"),
    "heap_insert": ("heap_insert",),
    "heap_update": ("heap_update",),
    "heap_delete": ("heap_delete",),
    "heap_lock": ("heap_lock_tuple",),
    "pruned_version": ("HeapTupleSatisfiesVacuum", "HeapTupleSatisfiesVacuumHorizon"),
    "wal_record": ("XLogInsert",),
    "wal_copy": ("XLogInsert",),
    "wal_write": ("XLogWrite",),
    "clog_lookup": ("TransactionIdGetStatus",),
    "clog_set": ("TransactionIdSetTreeStatus",),
    "row_send": ("printtup",),
}
COUNTED_FUNCTIONS = {TRANSACTION_MARK}.union(*CALLS.values())


@cache
def part_of_function(function: str) -> str | None:
    return next((part for part, names in PARTS.items() if re.fullmatch(names, function)), None)


def part_of(stack: str) -> str:
    if WAKE_UP.match(stack):
        return "scheduler"
    return next(filter(None, map(part_of_function, stack.split(";"))), OTHER)
