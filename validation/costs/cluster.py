"""A throwaway PostgreSQL cluster: a temporary folder, a private socket, always removed."""

from __future__ import annotations

import os
import pwd
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

BACKENDS = "SELECT pid FROM pg_stat_activity WHERE application_name = 'pgbench'"
# Neither an idle connection nor the one that pgbench opens and closes at its start has a query.
BUSY, IDLE = f"{BACKENDS} AND query <> ''", f"{BACKENDS} AND query = ''"


def server_identity() -> dict[str, Any]:
    """Subprocess options that drop root, which PostgreSQL refuses to run as."""
    if os.geteuid() != 0:
        return {}
    user = pwd.getpwnam("postgres")
    return {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}


class Cluster:
    """One installation's programs, pointed at the socket in `home`."""

    def __init__(self, bindir: Path, home: Path) -> None:
        self.bindir, self.home = bindir, home
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("PG")}
        self.env.update(PGHOST=str(home), PGUSER="postgres", PGDATA=str(home / "data"), LC_ALL="C")
        self.server_pid = 0
        self.version = self.run("postgres", "--version").split()[2]
        major, _, minor = self.version.partition(".")
        self.release = f"9.{minor[0]}" if major == "9" else major

    def run(self, program: str, *args: str, **options: Any) -> str:
        command = [str(self.bindir / program), *args]
        return str(subprocess.check_output(command, env=self.env, text=True, **options))

    def sql(self, statement: str) -> str:
        return self.run("psql", "-XqAt", "-v", "ON_ERROR_STOP=1", "-c", statement).strip()

    def await_backends(self, which: str, count: int) -> list[int]:
        """Waits until pgbench has `count` backends that are `BUSY` or `IDLE`, and lists them."""
        deadline = time.monotonic() + 60
        while len(backends := self.sql(which).split()) != count:
            if time.monotonic() > deadline:
                raise RuntimeError((self.home / "pgbench.log").read_text())
            time.sleep(0.05)
        return [int(pid) for pid in backends]

    @contextmanager
    def background(
        self, program: str, args: Sequence[str], stop: int = signal.SIGTERM, **options: Any
    ) -> Iterator[subprocess.Popen[bytes]]:
        """Runs a program for the length of a `with` block."""
        command = [str(self.bindir / program), *args]
        with open(self.home / f"{program}.log", "w") as log:
            process = subprocess.Popen(
                command, env=self.env, cwd=self.home, stdout=log, stderr=log, **options
            )
        try:
            yield process
        finally:
            process.send_signal(stop)
            process.wait()

    @contextmanager
    def serving(self, settings: Mapping[str, str]) -> Iterator[None]:
        args = ["-k", str(self.home), "--listen_addresses="]
        args += [f"--{name}={value}" for name, value in settings.items()]
        with self.background("postgres", args, signal.SIGQUIT, **server_identity()) as server:
            while subprocess.call([self.bindir / "pg_isready", "-q"], env=self.env):
                if server.poll() is not None:
                    raise RuntimeError((self.home / "postgres.log").read_text())
                time.sleep(0.05)
            self.server_pid = server.pid
            yield


@contextmanager
def new_cluster(bindir: Path) -> Iterator[Cluster]:
    """An initialised cluster with data checksums, not yet started."""
    with tempfile.TemporaryDirectory(prefix="pgsim-costs-") as home:
        owner = server_identity()
        if owner:
            os.chown(home, owner["user"], owner["group"])
        cluster = Cluster(bindir, Path(home))
        flags = ["--locale=C", "-E", "UTF8", "-U", "postgres", "-A", "trust", "-N", "-k"]
        cluster.run("initdb", *flags, cwd=home, **owner)
        yield cluster
