"""Time what the WARM patch and EXPLAIN ANALYZE add to a scan, and write models/data/warm.toml.

No server has the patch, so warm.c does its steps inside an unpatched one. Needs Linux, a C
compiler and the server's headers.
"""

from __future__ import annotations

import subprocess
from pathlib import Path

import price_file
from cluster import Cluster, new_cluster

HERE = Path(__file__).resolve().parent
ROWS = 20_000
TABLE = f"""CREATE TABLE sample AS SELECT n || repeat('k', 100) AS key,
repeat(md5(n::text), 12) rest
FROM generate_series(1, {ROWS}) n"""
STEPS = ["warm_key_copy", "warm_chain_walk", "warm_recheck"]
SOURCES = dict.fromkeys(STEPS, "that step alone in a loop, inside a backend, on a 104-byte key")
SOURCES["explain_row"] = "a scan under EXPLAIN ANALYZE, less one with TIMING OFF"


def load_module(cluster: Cluster) -> None:
    headers = cluster.run("pg_config", "--includedir-server").strip()
    module = cluster.home / "warm.so"
    # A server built against an old C library asks for a header that has since been merged away.
    (cluster.home / "xlocale.h").touch()
    flags = ["-O2", "-shared", "-fPIC", "-fno-strict-aliasing", "-isystem", headers]
    flags += ["-idirafter", str(cluster.home)]
    subprocess.check_call(["cc", *flags, HERE / "warm.c", "-o", module])
    signature = "time_step(regclass, regclass, int) RETURNS float8"
    cluster.sql(f"CREATE FUNCTION {signature} AS '{module}' LANGUAGE C")


def scan_nanoseconds(cluster: Cluster, timing: str) -> float:
    """For each row, in the quickest of many scans."""
    scans = ["-c", f"EXPLAIN (ANALYZE, TIMING {timing}) SELECT * FROM sample"] * 50
    lines = cluster.run("psql", "-XqAt", *scans).splitlines()
    return min(float(it.split()[2]) for it in lines if it.startswith("Execution")) * 1e6 / ROWS


def measure(bindir: Path) -> tuple[str, dict[str, float]]:
    with new_cluster(bindir) as cluster, cluster.serving({"max_parallel_workers_per_gather": "0"}):
        for statement in (TABLE, "CREATE INDEX sample_key ON sample (key)", "VACUUM sample"):
            cluster.sql(statement)
        load_module(cluster)
        base, *steps = (
            float(cluster.sql(f"SELECT time_step('sample', 'sample_key', {step})"))
            for step in range(1 + len(STEPS))
        )
        prices = {name: time - base for name, time in zip(STEPS, steps, strict=True)}
        prices["explain_row"] = scan_nanoseconds(cluster, "on") - scan_nanoseconds(cluster, "off")
        return cluster.release, prices


if __name__ == "__main__":
    price_file.main(__doc__, "warm.toml", SOURCES, lambda bindirs: dict(map(measure, bindirs)))
