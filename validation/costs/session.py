"""One backend that stays connected, and what the kernel says each statement cost it."""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from cluster import Cluster
from record import fold
from stacks import part_of

END = "end of the answer"
SETTINGS = {
    "autovacuum": "off",
    "checkpoint_timeout": "1h",
    "fsync": "off",
    "full_page_writes": "off",
    "max_parallel_workers_per_gather": "0",
    "max_wal_size": "10GB",
    "shared_buffers": "1GB",
    "work_mem": "1GB",
}


class Spent(NamedTuple):
    nanos: float
    faults: float


def so_far(pid: int) -> Spent:
    process = Path(f"/proc/{pid}")
    while (status := (process / "stat").read_text().rpartition(")")[2].split())[0] == "R":
        os.sched_yield()  # Its time is booked when it goes to sleep.
    return Spent(int((process / "schedstat").read_text().split()[0]), int(status[7]))


class Session:
    def __init__(self, psql: subprocess.Popen[str]) -> None:
        self.psql = psql
        self.pid = int(self.sql("SELECT pg_backend_pid()"))

    def sql(self, statement: str) -> str:
        assert self.psql.stdin and self.psql.stdout
        print(f"{statement};\n\\echo {END}", file=self.psql.stdin, flush=True)
        lines = []
        while (line := self.psql.stdout.readline()) != f"{END}\n":
            if not line:
                raise RuntimeError(f"psql ended at: {statement}")
            lines.append(line)
        return "".join(lines).strip()

    def spent(self, statement: str) -> Spent:
        before = so_far(self.pid)
        self.sql(statement)
        after = so_far(self.pid)
        return Spent(after.nanos - before.nanos, after.faults - before.faults)

    def shares(self, statement: str) -> Counter[str]:
        """How a statement's samples divide among the parts of `stacks.py`."""
        with tempfile.TemporaryDirectory() as folder:
            data = Path(folder) / "perf.data"
            command = ["perf", "record", "-q", "-N", "-B", "-e", "cpu-clock", "-F", "9999"]
            command += ["--call-graph", "dwarf,8192", "-m", "32M", "-o", str(data)]
            command += ["-p", str(self.pid), "sh", "-c", "echo; read end"]
            pipe = subprocess.PIPE
            with subprocess.Popen(command, stdin=pipe, stdout=pipe) as perf:
                assert perf.stdout
                perf.stdout.readline()
                self.sql(statement)
                perf.communicate(b"\n")
            parts: Counter[str] = Counter()
            for stack, samples in fold(data, {self.pid: "server"})["server"].items():
                parts[part_of(stack)] += samples
        return parts


@contextmanager
def connected(cluster: Cluster) -> Iterator[Session]:
    command = [str(cluster.bindir / "psql"), "-XqAt", "-v", "ON_ERROR_STOP=1"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, env=cluster.env, stdin=pipe, stdout=pipe, text=True) as psql:
        yield Session(psql)
