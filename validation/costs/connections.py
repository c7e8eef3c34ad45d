"""What a connection costs a real server, as under `pgbench -C`.

It speaks the protocol itself, so that opening, the first statement and closing are timed apart.
The times are CPU times, which other programs on the machine disturb least.
"""

from __future__ import annotations

import os
import socket
import statistics
import struct
import time
from pathlib import Path

from cluster import Cluster

CONNECTIONS = 300
STATEMENT = b"SELECT abalance FROM pgbench_accounts WHERE aid = 1\0"
READY = b"Z\0\0\0\5I"
KEY_DATA = b"K\0\0\0\x0c"
PROTOCOL_VERSION = 3 << 16
SOURCES = {
    "connect": "CPU time of the postmaster, and of a new backend until it is ready",
    "cold_session": "CPU time of a connection's first SELECT, less its second",
    "disconnect": "CPU time of a backend after its last statement",
}


def framed(body: bytes) -> bytes:
    return struct.pack("!I", len(body) + 4) + body


def ask(server: socket.socket, message: bytes) -> bytes:
    """Sends `message`, and returns the answer once the server is ready for the next."""
    server.sendall(message)
    answer = b""
    while not answer.endswith(READY):
        if not (more := server.recv(65536)):
            raise RuntimeError(f"the server hung up after {answer!r}")
        answer += more
    return answer


def cpu_seconds(pid: int) -> float:
    time.sleep(0.003)  # the figure is brought up to date when the process goes to sleep
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def reaped_seconds(pid: int) -> float:
    """The CPU time of all the children that have ended."""
    time.sleep(0.1)
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def visit(cluster: Cluster) -> list[float]:
    """A backend's CPU time when it is ready, and after each of two statements."""
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(str(cluster.home / ".s.PGSQL.5432"))
        greeting = ask(server, framed(struct.pack("!I", PROTOCOL_VERSION) + b"user\0postgres\0\0"))
        (backend,) = struct.unpack_from("!I", greeting, greeting.index(KEY_DATA) + len(KEY_DATA))
        readings = [cpu_seconds(backend)]
        for _ in range(2):
            ask(server, b"Q" + framed(STATEMENT))
            readings.append(cpu_seconds(backend))
        server.sendall(b"X" + framed(b""))
    return readings


def connection_cycles(cluster: Cluster, ghz: float) -> dict[str, float]:
    """The mean of each operation in `SOURCES`."""
    server = cluster.server_pid
    reaped, own = reaped_seconds(server), cpu_seconds(server)
    visits = [visit(cluster) for _ in range(CONNECTIONS)]
    life = (reaped_seconds(server) - reaped) / CONNECTIONS
    fork = (cpu_seconds(server) - own) / CONNECTIONS
    ready, first, second = map(statistics.fmean, zip(*visits, strict=True))
    seconds = (fork + ready, (first - ready) - (second - first), life - second)
    return {name: each * ghz * 1e9 for name, each in zip(SOURCES, seconds, strict=True)}
