"""Seeds and dictionaries for the fuzz targets, made from the project's own files."""

import json
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Callable, NamedTuple

ROOT = Path(__file__).resolve().parent.parent
# Between the files of one input.
NEXT_FILE = "\f"


def texts(*patterns: str) -> Iterator[str]:
    for pattern in patterns:
        for path in sorted(ROOT.glob(pattern)):
            yield path.read_text(encoding="utf-8", errors="replace")


def examples(language: str) -> Iterator[str]:
    """The manual's code blocks."""
    for page in texts("README.md", "docs/**/*.md"):
        yield from re.findall(rf"^```{language}\n(.*?)^```", page, re.M | re.S)


def literals(*patterns: str) -> Iterator[str]:
    """The strings in Rust sources."""
    for source in texts(*patterns):
        for text in re.findall(r'(?<!\')"((?:[^"\\]|\\.)*)"', source, re.S):
            text = re.sub(r"\\\n\s*", "", text)
            yield re.sub(r"\\(.)", lambda it: {"n": "\n", "t": "\t"}.get(it[1], it[1]), text)


def bench() -> Iterator[str]:
    for path in sorted(ROOT.glob("validation/*/*/case.json")):
        case = json.loads(path.read_text(encoding="utf-8"))
        init = ["--init=" + " ".join(case["init"])] if "init" in case else []
        scripts = [it for it in sorted(path.parent.glob("*.sql")) if it.name != "setup.sql"]
        line = shlex.join(["--postgres", case["postgres"], *init, *case["args"]])
        yield NEXT_FILE.join([line, *(it.read_text(encoding="utf-8") for it in scripts[:1])])
    for page in texts("README.md", "docs/**/*.md"):
        yield from re.findall(r"pgsim bench ([^`\n]+)", page)
    yield from literals("workload/tests/readers/command_line.rs")
    yield from (f"-f a.sql{NEXT_FILE}{it}" for it in literals("workload/tests/readers/scripts.rs"))


def sql() -> Iterator[str]:
    for text in texts("validation/*/*/*.sql"):
        yield from re.sub(r"^\\.*", "", text, flags=re.M).split(";\n")
    yield from literals("workload/tests/sql/*.rs")


def psql() -> Iterator[str]:
    yield from (text for text in texts("validation/*/*/setup.sql") if "\\" in text)
    yield from examples("sql")
    yield from literals("workload/tests/readers/setups.rs", "workload/tests/readers/robustness.rs")


def copy() -> Iterator[str]:
    for text in texts("validation/*/*/*.sql"):
        for rows in re.findall(r"FROM stdin;\n((?:.*\n){1,2})", text):
            yield f";\n{rows}"
            yield "CSV HEADER;\n" + rows.replace("\t", ",")
    for text in literals("workload/tests/sql/copy.rs"):
        yield f"(FORMAT csv, DELIMITER ';', ESCAPE '\\', NULL 'x');\n{text}"
    for text in texts("models/tests/expressions/*.*"):
        yield from (f";\n{value}\n" for value in re.findall(r"'([^'\n]+)'::", text))


def conf() -> Iterator[str]:
    yield from texts("validation/*/*/*.conf")
    yield from literals("workload/tests/readers/settings.rs")
    for line in next(texts("workload/src/conf/catalogue.tsv")).splitlines()[1::8]:
        fields = line.split("\t")
        yield f"{fields[0]} = '{''.join(fields[5:6])}'\n"


def experiment() -> Iterator[str]:
    yield from texts("experiments/bundled/*.toml", "experiments/tests/samples/experiment*")
    for text in [*examples("toml"), *literals("experiments/tests/files.rs")]:
        start = "" if "bench" in text else 'bench = "-S -P 1"\n'
        yield start + text
    yield (
        'bench = "-S"\nsweep.pgbench.clients = [1, 2]\nsweep.postgres = [17, 18]\n'
        '[[plot]]\ny = "tps"\npoints = [{ file = "a.csv" }]\n'
        f"{NEXT_FILE}pgbench.clients,postgres,tps\n1,17,963.5\n2,18,1800\n"
    )


def profile() -> Iterator[str]:
    for text in texts("models/data/machines/*.toml", "experiments/tests/samples/profile*"):
        yield from text.split("\n\n")
    yield from (text for text in examples("toml") if "hardware" in text)


def results() -> Iterator[str]:
    for text in texts("experiments/tests/samples/*.json"):
        stored = json.loads(text)
        yield json.dumps(stored)
        yield json.dumps({**stored, "shard": {"index": 1, "count": 1}})
        yield '{"generator":"pgsim","format":1}\n' + json.dumps(stored["runs"][0]) + "\n"


class Target(NamedTuple):
    seeds: Callable[[], Iterator[str]]
    # The reader's sources, whose strings are its dictionary.
    sources: str
    longest_input: int

    def dictionary(self) -> str:
        strings = literals(*self.sources.split())
        words = {word for text in strings if text.count(" ") < 4 for word in [text, *text.split()]}
        words |= {"NaN", "inf", "1e308", "2147483648", "9223372036854775807", NEXT_FILE, "é"}
        short = (word.encode() for word in sorted(words) if 0 < len(word) < 32)
        return "".join('"' + "".join(f"\\x{byte:02x}" for byte in it) + '"\n' for it in short)


TARGETS = {
    "bench": Target(bench, "workload/src/bench/*.rs workload/src/script/*.rs", 2048),
    "sql": Target(sql, "workload/src/sql/**/*.rs", 1024),
    "psql": Target(psql, "workload/src/psql/*.rs workload/tests/readers/setups.rs", 1024),
    "copy": Target(copy, "workload/src/sql/utility/copy.rs models/src/postgres/datum/*.rs", 512),
    "conf": Target(conf, "workload/src/conf/*.rs", 512),
    "experiment": Target(experiment, "experiments/src/file/*.rs experiments/src/*.rs", 4096),
    "profile": Target(profile, "models/src/params/*.rs models/src/hardware/profile.rs", 2048),
    "results": Target(results, "experiments/src/*.rs", 65536),
}
