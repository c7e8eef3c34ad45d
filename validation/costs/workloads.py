"""The pgbench runs that the costs are taken from. Each script is one transaction."""

from __future__ import annotations

from dataclasses import dataclass

PROTOCOLS = ("simple", "extended", "prepared")
ACCOUNTS = 2_000  # of scale 1's accounts, so that the pages in use stay in the CPU's caches
IDLE_CONNECTIONS = 400
DENSE_ROWS, DENSE_PAGES = 20_000, 89
SPARSE_ROWS = 200  # one to a page
RANGE_ROWS = 500
EXTRA_OPERATORS = 8
WIDE_BYTES = 7_000

SETTINGS = {
    "fsync": "off",
    "autovacuum": "off",
    "max_connections": str(IDLE_CONNECTIONS + 20),
    "max_wal_size": "8GB",
    "checkpoint_timeout": "1h",
    "bgwriter_lru_maxpages": "0",
    "max_parallel_workers_per_gather": "0",
    "work_mem": "16MB",
    # Plain index scans wherever there is an index, as on tables of a realistic size.
    "enable_seqscan": "off",
    "enable_bitmapscan": "off",
    "enable_indexonlyscan": "off",
}

TABLES = f"""
CREATE TABLE dense AS SELECT (random() * 1e8)::int a, 1 b FROM generate_series(1, {DENSE_ROWS});
CREATE TABLE sparse (a int, pad char(500)) WITH (fillfactor = 10);
INSERT INTO sparse SELECT n, '' FROM generate_series(1, {SPARSE_ROWS}) n;
CREATE TABLE keyed (k int);
CREATE INDEX ON keyed (k);
CREATE TABLE packed (k serial PRIMARY KEY WITH (fillfactor = 100));
CREATE TABLE loose (k serial PRIMARY KEY WITH (fillfactor = 10));
CREATE TABLE wide (pad text);
ALTER TABLE wide ALTER pad SET STORAGE PLAIN;
"""

AID = f"\\set aid random(1, {ACCOUNTS})"
OTHER_VARIABLES = (
    "\\set bid random(1, 1 * :scale)",
    "\\set tid random(1, 10 * :scale)",
    "\\set delta random(-5000, 5000)",
)
KEY = "\\set k random(1, 1000000000)"
SELECT = "SELECT abalance FROM pgbench_accounts WHERE aid = :aid"
UPDATE = "UPDATE pgbench_accounts SET abalance = abalance + :delta WHERE aid = :aid"
TELLER = "UPDATE pgbench_tellers SET tbalance = tbalance + :delta WHERE tid = :tid"
BRANCH = "UPDATE pgbench_branches SET bbalance = bbalance + :delta WHERE bid = :bid"
HISTORY = (
    "INSERT INTO pgbench_history (tid, bid, aid, delta, mtime)"
    " VALUES (:tid, :bid, :aid, :delta, CURRENT_TIMESTAMP)"
)


@dataclass(frozen=True)
class Server:
    """Workloads that ask for the same one share a cluster."""

    idle_connections: int = 0
    shared_buffers: str = "128MB"


@dataclass(frozen=True)
class Workload:
    lines: tuple[str, ...]
    protocol: str = "prepared"
    server: Server = Server()

    def script(self) -> str:
        return "".join(line + ("\n" if line[0] == "\\" else ";\n") for line in self.lines)

    def count(self, *prefixes: str) -> int:
        """How many lines start with one of `prefixes`."""
        return sum(line.startswith(prefixes) for line in self.lines)


def block(*statements: str) -> tuple[str, ...]:
    return (AID, *OTHER_VARIABLES, "BEGIN", *statements, "END")


BUILT_IN = {
    "select-only": (AID, SELECT),
    "simple-update": block(UPDATE, SELECT, HISTORY),
    "tpcb-like": block(UPDATE, SELECT, TELLER, BRANCH, HISTORY),
}

WORKLOADS = {
    **{f"{name}/{p}": Workload(lines, p) for name, lines in BUILT_IN.items() for p in PROTOCOLS},
    "empty": Workload(("BEGIN", "END"), "simple"),
    "insert": Workload(block(HISTORY), "simple"),
    "insert/prepared": Workload(block(HISTORY)),
    "no-xid": Workload(("SELECT pg_backend_pid()",)),
    "xid": Workload(("SELECT txid_current()",)),
    "xid-among-idle": Workload(("SELECT txid_current()",), server=Server(IDLE_CONNECTIONS)),
    "row-lock": Workload((AID, f"{SELECT} FOR UPDATE")),
    "insert-delete": Workload(
        (KEY, "BEGIN", "INSERT INTO keyed VALUES (:k)", "DELETE FROM keyed WHERE k = :k", "END")
    ),
    "few-splits": Workload(("INSERT INTO packed SELECT FROM generate_series(1, 100)",)),
    "many-splits": Workload(("INSERT INTO loose SELECT FROM generate_series(1, 100)",)),
    "wide": Workload((f"INSERT INTO wide VALUES (repeat('x', {WIDE_BYTES}))",)),
    "range": Workload((f"SELECT abalance FROM pgbench_accounts WHERE aid <= {RANGE_ROWS}",)),
    "dense": Workload(("SELECT a FROM dense WHERE a < 0",)),
    "sparse": Workload(("SELECT a FROM sparse WHERE a < 0",)),
    "operators": Workload((f"SELECT a FROM dense WHERE a{' + b' * EXTRA_OPERATORS} < 0",)),
    "aggregate": Workload(("SELECT sum(a) FROM dense WHERE a >= 0",)),
    "evict": Workload(
        ("\\set aid random(1, 30000)", OTHER_VARIABLES[2], UPDATE),
        server=Server(shared_buffers="512kB"),
    ),
}
