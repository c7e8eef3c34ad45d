"""Builds the fuzz targets, and runs each for so much CPU time, whatever it finds on the way."""

import argparse
import hashlib
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from seeds import ROOT, TARGETS

WORK = ROOT / "target" / "fuzz"
# Those of `cargo fuzz --sanitizer none`, which stable Rust has too. pgsim has no unsafe code.
COVERAGE = ["level=4", "inline-8bit-counters", "pc-table", "trace-compares"]
RUSTFLAGS = ["-Cpasses=sancov-module", *(f"-Cllvm-args=-sanitizer-coverage-{c}" for c in COVERAGE)]
# An input that takes longer or more is a finding.
LIMITS = ["-timeout=20", "-rss_limit_mb=1024"]


def build() -> Path:
    """Returns the folder of the programs."""
    # So that the dependencies are the versions that pgsim ships with.
    shutil.copy(ROOT / "Cargo.lock", ROOT / "fuzz")
    # With a target named, build scripts and macros go without the flags.
    host = subprocess.check_output(["rustc", "--print", "host-tuple"], text=True).strip()
    command = ["cargo", "build", "--examples", "--target", host, "--target-dir", str(WORK)]
    environment = {**os.environ, "RUSTFLAGS": " ".join(RUSTFLAGS), "CARGO_INCREMENTAL": "0"}
    subprocess.run(command, cwd=ROOT / "fuzz", env=environment, check=True)
    return WORK / host / "debug" / "examples"


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seeded_corpus(name: str) -> Path:
    """Adds the target's seeds to what earlier runs have kept, and returns their folder."""
    target, corpus = TARGETS[name], WORK / name / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for seed in (text.encode()[: target.longest_input] for text in target.seeds()):
        (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    return corpus


def replay(names: list[str]) -> bool:
    """Says whether every input of the corpus passes."""
    subprocess.run(["cargo", "build", "--workspace", "--bins", "--examples"], cwd=ROOT, check=True)
    program = ROOT / "target/debug/examples/replay"
    return not sum(abs(subprocess.call([program, name, seeded_corpus(name)])) for name in names)


def fuzz(program: Path, seconds: int) -> bool:
    """Prints what came of it, and says whether nothing was found."""
    target, corpus = TARGETS[program.name], seeded_corpus(program.name)
    folder = corpus.parent
    (folder / "dictionary").write_text(target.dictionary())
    command = [str(program), "corpus", "-dict=dictionary", "-print_final_stats=1", *LIMITS]
    command += [f"-max_len={target.longest_input}", "-len_control=0", "-report_slow_units=20"]

    began, executions, findings = cpu_seconds(), 0, Counter[str]()
    while (left := seconds - (cpu_seconds() - began)) > 0:
        with tempfile.TemporaryDirectory() as scratch:
            run = subprocess.run(
                [*command, f"-max_total_time={max(int(left), 20)}"],
                cwd=folder,
                env={**os.environ, "TMPDIR": scratch},
                capture_output=True,
            )
        output = run.stderr.decode(errors="replace")
        with open(folder / "log", "a", encoding="utf-8") as log:
            log.write(output)
        executions += sum(map(int, re.findall(r"number_of_executed_units: (\d+)", output)))
        if run.returncode != 0:
            cause = re.search(r"panicked at \S+|SUMMARY: .*", output)
            findings[cause[0] if cause else f"exit status {run.returncode}"] += 1
            # A seed that fails would stop every later start.
            for name in re.findall(r"written to \./\w+-(\w+)", output):
                (corpus / name).unlink(missing_ok=True)

    print(f"{program.name}: {cpu_seconds() - began:.0f} CPU-seconds, {executions:,} executions")
    for finding, count in findings.most_common():
        print(f"  {count} times, with the inputs in {folder}: {finding}")
    sys.stdout.flush()
    return not findings


def main() -> int:
    parser = argparse.ArgumentParser(prog="just fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"of {', '.join(TARGETS)} (default: all)")
    parser.add_argument("--seconds", type=int, default=600, help="of CPU time for each target")
    parser.add_argument("--programs", type=Path, help="a folder of targets that are built already")
    parser.add_argument(
        "--replay", action="store_true", help="only run the corpus once, without libFuzzer"
    )
    arguments = parser.parse_args()
    for unknown in set(arguments.targets) - set(TARGETS):
        parser.error(f"there is no target {unknown}")
    names = arguments.targets or list(TARGETS)
    if arguments.replay:
        return 0 if replay(names) else 1
    programs = (arguments.programs or build()).resolve()
    clean = [fuzz(programs / name, arguments.seconds) for name in names]
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
