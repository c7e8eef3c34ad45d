#!/usr/bin/env python3
"""Writes catalogue.tsv from real servers: make_catalogue.py BINDIR... > catalogue.tsv

Give the program folder of every release, oldest first, and do not run it as root. Each server runs
in single-user mode in a temporary folder, so nothing listens.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Dict, List, Tuple

CONTEXTS = {
    "internal": "fixed",
    "postmaster": "start",
    "sighup": "reload",
    "backend": "reload",
    "superuser-backend": "reload",
    "superuser": "session",
    "user": "session",
}
# Settings that the server accepts but leaves out of pg_settings.
HIDDEN = {
    "default_with_oids": ["session", "", "off", "bool"],
    "role": ["session", "", "none", "string"],
    "seed": ["session", "", "0", "real", "-1", "1"],
    "session_authorization": ["session", "", "", "string"],
}
# Read-only figures that describe one build or one host.
LOCAL = {
    "huge_pages_status",
    "num_os_semaphores",
    "server_version",
    "server_version_num",
    "shared_memory_size",
    "shared_memory_size_in_huge_pages",
}
# Defaults that the server takes from its host, as an ordinary Linux host gives them.
HOST_DEFAULTS = {"log_timezone": "UTC", "max_stack_depth": "2048", "TimeZone": "UTC"}
# Choices that depend on the libraries a server was built with, as the usual packages have them.
BUILD_CHOICES = {
    "default_toast_compression": ["pglz", "lz4"],
    "wal_compression": ["pglz", "lz4", "zstd", "on", "off"],
}


def read_server(bindir: Path) -> Tuple[str, List[Dict[str, Any]]]:
    """The release's name and its rows of pg_settings."""
    with tempfile.TemporaryDirectory() as folder:
        data, rows, env = Path(folder, "data"), Path(folder, "rows"), {"TZ": "UTC"}
        initdb: List[Any]
        initdb = [bindir / "initdb", "-D", data, "--locale=C", "-E", "UTF8", "-A", "trust", "-N"]
        subprocess.run(initdb, env=env, check=True, stdout=subprocess.DEVNULL)
        query = f"COPY (SELECT row_to_json(s) FROM pg_settings s) TO '{rows}'\n"
        server: List[Any] = [bindir / "postgres", "--single", "-D", data, "postgres"]
        subprocess.run(server, env=env, check=True, input=query.encode(), stdout=subprocess.DEVNULL)
        lines = rows.read_text().replace("\\\\", "\\").splitlines()
        return (data / "PG_VERSION").read_text().strip(), [json.loads(line) for line in lines]


def describe(row: Dict[str, Any]) -> List[str]:
    """A catalogue line's fields, from the context on."""
    is_chosen = row["source"] == "configuration file" or row["context"] == "internal"
    default = (row["setting"] if is_chosen else row["boot_val"]) or ""
    default = HOST_DEFAULTS.get(row["name"], "" if "/" in default else default)
    # Release 9.5 counts these in WAL segments without saying so.
    unit = row["unit"] or ("16MB" if row["name"] in ("min_wal_size", "max_wal_size") else "")
    context = "initdb" if row["name"] == "data_checksums" else CONTEXTS[row["context"]]
    limits = [row["min_val"], row["max_val"]] if row["min_val"] else row["enumvals"] or []
    if row["vartype"] == "enum":
        limits = BUILD_CHOICES.get(row["name"], limits)
    return [context, unit, default, row["vartype"], *limits]


def main(bindirs: List[str]) -> None:
    stretches: Dict[str, List[List[str]]] = {}
    previous = ""
    for bindir in bindirs:
        release, rows = read_server(Path(bindir))
        found = {row["name"].lower(): describe(row) for row in rows if row["name"] not in LOCAL}
        for name, fields in {**HIDDEN, **found}.items():
            known = stretches.setdefault(name, [])
            if known and known[-1][1:] == [previous, *fields]:
                known[-1][1] = release
            else:
                known.append([release, release, *fields])
        previous = release
    print("# name\tfirst\tlast\tcontext\tunit\tdefault\ttype\tlimits or values")
    for name in sorted(stretches):
        for stretch in stretches[name]:
            print(name, *stretch, sep="\t")


if __name__ == "__main__":
    main(sys.argv[1:])
