"""Runs the workloads on a real server and keeps their CPU time, call counts and stacks.

A workload is run three ways, because each instrument disturbs the others: bare for its CPU time,
under `perf record` for how that time divides, and under uprobes for how often things happen.
The bare runs are short and take turns, so that a spell of noise falls on all of them alike.
"""

from __future__ import annotations

import json
import os
import re
import resource
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean

from cluster import BUSY, IDLE, Cluster, new_cluster
from connections import connection_cycles
from probes import count_calls
from stacks import COUNTED_FUNCTIONS, TRANSACTION_MARK
from wide_values import compression_cycles
from workloads import SETTINGS, TABLES, WORKLOADS, Server, Workload

SAMPLES_PER_SECOND = 4_999
STACK_BYTES = 16_384
PILOT_RUNS = 2  # these only find how many transactions fill a bare run


@dataclass(frozen=True)
class Effort:
    rounds: int
    bare_seconds: float
    profile_seconds: float


FULL, SMOKE = Effort(6, 0.35, 1.5), Effort(1, 0.1, 0.3)


@dataclass
class Timing:
    """What one transaction takes with no instrument attached."""

    ghz: float
    cycles: dict[str, float]  # of "server" and "client"
    switches: float

    def total(self) -> float:
        return sum(self.cycles.values())

    @staticmethod
    def of_quieter_half(timings: Sequence[Timing]) -> Timing:
        kept = sorted(timings, key=Timing.total)[: (len(timings) + 1) // 2]
        cycles = {side: fmean(t.cycles[side] for t in kept) for side in kept[0].cycles}
        return Timing(fmean(t.ghz for t in kept), cycles, fmean(t.switches for t in kept))


@dataclass
class Recording:
    timing: Timing
    calls: dict[str, float]  # per transaction
    stacks: dict[str, dict[str, int]]  # side -> "innermost;...;outermost" -> samples


@dataclass
class Release:
    name: str
    version: str
    cpu: str
    page_read_cycles: float
    connection_cycles: dict[str, float]
    compression_cycles: dict[str, float]
    recordings: dict[str, Recording]

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self)))

    @staticmethod
    def load(path: Path) -> Release:
        release = json.loads(path.read_text())
        for name, r in release["recordings"].items():
            release["recordings"][name] = Recording(Timing(**r["timing"]), r["calls"], r["stacks"])
        return Release(**release)


def sample(perf_data: Path, seconds: float) -> None:
    """Profiles our CPU. Following processes instead would add a timer's cost to every switch."""
    (cpu,) = os.sched_getaffinity(0)
    command = ["perf", "record", "-q", "-N", "-B", "-e", "cpu-clock", "-C", str(cpu)]
    command += ["-F", str(SAMPLES_PER_SECOND), "--call-graph", f"dwarf,{STACK_BYTES}"]
    command += ["-m", "64M", "-o", str(perf_data), "sleep", str(seconds)]
    subprocess.check_call(["taskset", "-c", f"0-{cpu}", *command])


def fold(perf_data: Path, sides: dict[int, str]) -> dict[str, dict[str, int]]:
    """The samples of the processes in `sides`, counted by call stack."""
    command = ["perf", "script", "-i", str(perf_data), "--no-inline", "-F", "pid,ip,sym"]
    command += ["--pid", ",".join(map(str, sides))]
    text = subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL)
    stacks: dict[str, Counter[str]] = {side: Counter() for side in sides.values()}
    for sample in text.strip().split("\n\n"):
        pid, *frames = sample.strip().splitlines()
        names = (re.split(r"[.@]", frame.split()[1])[0] for frame in frames)
        stacks[sides[int(pid)]][";".join(names)] += 1
    return {side: dict(samples) for side, samples in stacks.items()}


class Recorder:
    """Instruments for one running cluster."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.loops = cluster.home / "loops"
        source = Path(__file__).with_name("loops.c")
        subprocess.check_call(["cc", "-O2", "-o", self.loops, source])

    def ghz(self) -> float:
        return 1 / float(subprocess.check_output([self.loops, "cycle"]))

    def describe(self) -> Release:
        """The installation and the machine, with no recordings yet."""
        cluster, segment = self.cluster, Path("data/segment")  # as deep a path as an SLRU's
        (cluster.home / segment).write_bytes(bytes(32 * 8192))
        nanos = float(subprocess.check_output([self.loops, "page", segment], cwd=cluster.home))
        cpu = re.findall(r"Model name: +(.*)", subprocess.check_output(["lscpu"], text=True))[0]
        ghz = self.ghz()
        connection = connection_cycles(cluster, ghz)
        packing = compression_cycles(cluster, ghz)
        return Release(cluster.release, cluster.version, cpu, nanos * ghz, connection, packing, {})

    def prepare(self, workload: Workload) -> list[str]:
        """Empties the tables that only grow, and returns pgbench's flags."""
        self.cluster.sql("TRUNCATE keyed, packed, loose, wide, pgbench_history")
        script = self.cluster.home / "script.sql"
        script.write_text(workload.script())
        return ["-n", "-M", workload.protocol, "-f", str(script)]

    def ended_backend_seconds(self) -> float:
        time.sleep(0.03)  # for the postmaster to reap the last backend
        fields = Path(f"/proc/{self.cluster.server_pid}/stat").read_text().split()
        return (int(fields[15]) + int(fields[16])) / os.sysconf("SC_CLK_TCK")

    def bare_runs(self, workload: Workload, seconds: float) -> Iterator[Timing]:
        """Runs of about `seconds` of CPU time, each sized by the one before."""
        transactions = 20
        while True:
            args, ghz = self.prepare(workload), self.ghz()
            server = self.ended_backend_seconds()
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            self.cluster.run("pgbench", *args, "-t", str(transactions))
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            spent = {
                "server": self.ended_backend_seconds() - server,
                "client": after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime,
            }
            cycles = {side: s * ghz * 1e9 / transactions for side, s in spent.items()}
            # Whenever pgbench waits, the backend takes the CPU and later gives it back.
            yield Timing(ghz, cycles, 2 * (after.ru_nvcsw - before.ru_nvcsw) / transactions)
            transactions = 1 + int(transactions * seconds / sum(spent.values()))

    def record(self, workload: Workload, timing: Timing, seconds: float) -> Recording:
        cluster, perf_data = self.cluster, self.cluster.home / "perf.data"
        cluster.await_backends(BUSY, 0)
        with cluster.background("pgbench", [*self.prepare(workload), "-T", "600"]) as pgbench:
            (backend,) = cluster.await_backends(BUSY, 1)
            sample(perf_data, seconds)
            calls = count_calls(cluster.bindir / "postgres", backend, COUNTED_FUNCTIONS, 0.5)
        per_transaction = {name: count / calls[TRANSACTION_MARK] for name, count in calls.items()}
        stacks = fold(perf_data, {backend: "server", pgbench.pid: "client"})
        perf_data.unlink()
        return Recording(timing, per_transaction, stacks)


@contextmanager
def recording_on(bindir: Path, server: Server) -> Iterator[Recorder]:
    with new_cluster(bindir) as cluster, ExitStack() as running:
        settings = SETTINGS | {"shared_buffers": server.shared_buffers}
        if float(cluster.release) >= 11:
            settings["jit"] = "off"
        running.enter_context(cluster.serving(settings))
        cluster.run("pgbench", "-i", "-q", stderr=subprocess.DEVNULL)
        cluster.sql(TABLES)
        cluster.sql("VACUUM ANALYZE")
        if server.idle_connections:
            (cluster.home / "idle.sql").write_text("\\sleep 2000 s\n")
            args = ["-n", "-f", "idle.sql", "-c", str(server.idle_connections), "-t", "10"]
            running.enter_context(cluster.background("pgbench", args))
            cluster.await_backends(IDLE, server.idle_connections)
        yield Recorder(cluster)


def record_releases(bindirs: Sequence[Path], effort: Effort) -> list[Release]:
    """Every workload on every installation, with all their processes on one CPU."""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    # A woken batch process does not preempt its waker, so both sides really wait for each message.
    os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    os.setpriority(os.PRIO_PROCESS, 0, -10)  # or other programs would run between the two sides
    with ExitStack() as running:
        recorders = {
            (bindir, server): running.enter_context(recording_on(bindir, server))
            for bindir in bindirs
            for server in {workload.server for workload in WORKLOADS.values()}
        }
        bare_runs = {
            (bindir, name): recorders[bindir, w.server].bare_runs(w, effort.bare_seconds)
            for name, w in WORKLOADS.items()
            for bindir in bindirs
        }
        rounds = []
        for number in range(PILOT_RUNS + effort.rounds):
            print(f"timing round {number + 1}", file=sys.stderr)
            rounds.append({key: next(runs) for key, runs in bare_runs.items()})

        releases = {bindir: recorders[bindir, Server()].describe() for bindir in bindirs}
        for bindir, name in bare_runs:
            release, workload = releases[bindir], WORKLOADS[name]
            print(f"profiling {name} on {release.version}", file=sys.stderr)
            timing = Timing.of_quieter_half([r[bindir, name] for r in rounds[PILOT_RUNS:]])
            recorder = recorders[bindir, workload.server]
            release.recordings[name] = recorder.record(workload, timing, effort.profile_seconds)
        return list(releases.values())
