"""Asks a real PostgreSQL 18 for the answers in answers.tsv, and rewrites it.

Usage: refresh_queries.py PSQL [CONNECTION FLAGS]. The database must be empty and have the C locale.
To add a case, add a line that holds only its SQL.
"""

import re
import subprocess
import sys
from pathlib import Path

SCAN = re.compile(
    r"(?:Seq|Bitmap Heap|Tid) Scan on \w+|Index (?:Only )?Scan (?:Backward )?using \w+"
)
END = "-- answered --"


def answer(statement: str, output: str) -> str:
    if error := re.search(r"ERROR:  (\w+)", output):
        return f"ERROR {error[1]}"
    if statement.startswith("EXPLAIN"):
        return ";".join(SCAN.findall(output))
    return ";".join(output.strip("\n").splitlines())


def main() -> None:
    path = Path(__file__).with_name("answers.tsv")
    lines = [line.split("\t")[0] for line in path.read_text(encoding="utf-8").splitlines()]
    script = "".join(f"{'' if line[0] == '#' else line};\n\\echo {END}\n" for line in lines)
    command = [*sys.argv[1:], "-XqAt", "-F,", "-Pnull=NULL", "-vVERBOSITY=sqlstate"]
    printed = subprocess.check_output(command, input=script, stderr=subprocess.STDOUT, text=True)
    rows = (f"{line}\t{answer(line, text)}" for line, text in zip(lines, printed.split(END)))
    path.write_text("".join(row.rstrip("\t") + "\n" for row in rows), encoding="utf-8")


if __name__ == "__main__":
    main()
