#!/usr/bin/env python3
"""Runs each case on a real PostgreSQL, and rewrites that release's lines of pages.tsv.

Usage: refresh_setups.py PSQL [CONNECTION FLAGS].
The cluster must have the C locale and no autovacuum.
Each case gets a new database, `pgsim_setup`, which is dropped afterwards.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
CASE = re.compile(r"^-- case(?: \(from (\d+)\))?: (.*)\n", re.MULTILINE)
PAGES = """
SELECT relname || '=' || pg_relation_size(oid) / 8192 FROM pg_class
WHERE oid >= 16384 AND relkind IN ('r', 'i') AND relname !~ '^pg_toast' ORDER BY relname
"""


def psql(database: str, sql: str, folder: str = ".") -> subprocess.CompletedProcess[str]:
    command = [*sys.argv[1:], "-XAtq", "-v", "ON_ERROR_STOP=1", "-d", database]
    return subprocess.run(command, input=sql, cwd=folder, capture_output=True, text=True)


def answer(name: str, sql: str, folder: str) -> str:
    psql("postgres", "CREATE DATABASE pgsim_setup").check_returncode()
    ran = psql("pgsim_setup", sql, folder)
    pages = psql("pgsim_setup", PAGES).stdout.split()
    psql("postgres", "DROP DATABASE pgsim_setup").check_returncode()
    if bool(ran.returncode) != name.startswith("fails"):
        sys.exit(f"{name}: {ran.stderr or 'it did not fail'}")
    return "ERROR" if ran.returncode else " ".join(pages)


def main() -> None:
    number = int(psql("postgres", "SHOW server_version_num").stdout)
    major = number // 10000
    release = str(major) if major >= 10 else f"{major}.{number // 100 % 100}"
    answers = HERE / "pages.tsv"
    lines = [it for it in answers.read_text().splitlines() if it.split("\t")[1] != release]
    with tempfile.TemporaryDirectory() as folder:
        rows = (f"{row},{'x' * (1 + row * 37 % 200)}\n" for row in range(1, 6001))
        Path(folder, "rows.csv").write_text("".join(rows))
        for file in ("loads.sql", "definitions.sql"):
            parts = CASE.split((HERE / file).read_text())[1:]
            for first, name, sql in zip(parts[::3], parts[1::3], parts[2::3]):
                if major >= int(first or 0):
                    lines.append(f"{name}\t{release}\t{answer(name, sql, folder)}")
    answers.write_text("".join(line + "\n" for line in sorted(lines)))


if __name__ == "__main__":
    main()
