#!/usr/bin/env python3
"""Asks a real PostgreSQL 18 for the answers in answers.tsv and tuples.tsv, and rewrites them.

Usage: refresh.py PSQL [CONNECTION FLAGS]. The database must have the C locale and pageinspect.
To add a case, add a line that holds only its SQL.
"""

import subprocess
import sys
from pathlib import Path
from typing import Callable

PRELUDE = r"""
SET client_min_messages = error;
SET timezone = 'UTC';
CREATE TYPE pg_temp.mood AS ENUM ('sad', 'fine', 'glad');
CREATE EXTENSION IF NOT EXISTS pageinspect;
\pset null NULL
"""

TUPLE = """
CREATE TEMP TABLE t ({columns}) AS SELECT {row};
SELECT lp_len, t_hoff, encode(t_data, 'hex') FROM heap_page_items(get_raw_page('t', 0));
CREATE INDEX i ON t ({columns});
SELECT itemlen FROM bt_page_items('i', 1);
"""


def ask(sql: str) -> list[str]:
    """The fields that psql prints, or `ERROR` and the SQLSTATE."""
    command = [*sys.argv[1:], "-XqAt", "-F\t", "-vON_ERROR_STOP=1", "-vVERBOSITY=sqlstate"]
    done = subprocess.run(command, input=PRELUDE + sql, capture_output=True, text=True, check=False)
    if done.returncode == 3:
        return ["ERROR", done.stderr.split()[-1]]
    done.check_returncode()
    return done.stdout.removesuffix("\n").replace("\n", "\t").split("\t")


def answer(select: str) -> list[str]:
    return ask(
        f"SELECT pg_typeof(x), quote_nullable(CASE WHEN x IS NOT NULL THEN concat(x) END)"
        f" FROM (SELECT {select}) AS s (x);"
    )


def layout(row: str) -> list[str]:
    width = ask(f"SELECT {row};")
    return ask(TUPLE.format(row=row, columns=", ".join(f"c{n}" for n in range(len(width)))))


def refresh(name: str, measure: Callable[[str], list[str]]) -> None:
    path = Path(__file__).with_name(name)
    lines = []
    for line in path.read_text(encoding="utf-8").splitlines():
        sql = line.split("\t")[0]
        lines.append(line if line.startswith("#") else "\t".join([sql, *measure(sql)]))
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    refresh("answers.tsv", answer)
    refresh("tuples.tsv", layout)
