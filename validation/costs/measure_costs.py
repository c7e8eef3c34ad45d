"""Measure what each operation costs real PostgreSQL, and write models/data/costs.toml.

Prints, as Markdown, how well the costs add up to the measured transactions.
Needs Linux, root (for uprobes), perf, binutils and a C compiler. docs/costs.md has the method.
"""

from __future__ import annotations

import argparse
import signal
import statistics
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from derive import Derivation
from record import FULL, SMOKE, Release, record_releases
from workloads import BUILT_IN, PROTOCOLS

COSTS = Path(__file__).resolve().parents[2] / "models/data/costs.toml"
# One-row workloads that none of the per-statement costs is taken from.
HELD_OUT = ("row-lock", "insert-delete", "evict")


def toml_lines(derivations: Sequence[Derivation]) -> Iterator[str]:
    versions = ", ".join(d.release.version for d in derivations)
    yield "# CPU cycles per operation, kernel time included and the scheduler's left out."
    yield "# Written by `just costs`; docs/costs.md says what each operation covers."
    yield f"# PostgreSQL {versions}, on {derivations[0].release.cpu}."
    sources = {name: source for d in derivations for name, source in d.sources.items()}
    for name, source in sorted(sources.items()):
        having = (d for d in derivations if name in d.cycles)
        cycles = (f'"{d.release.name}" = {round(d.cycles[name])}' for d in having)
        yield f'\n[{name}]\nsource = "{source}"\ncycles = {{ {", ".join(cycles)} }}'


def report_lines(derivations: Sequence[Derivation]) -> Iterator[str]:
    yield "| Workload | " + " | ".join(d.release.name for d in derivations) + " |"
    yield "|---" * (len(derivations) + 1) + "|"
    for name in [f"{script}/{p}" for script in BUILT_IN for p in PROTOCOLS] + list(HELD_OUT):
        pairs = [(d.runs[name].work(), d.priced(d.runs[name])) for d in derivations]
        cells = (f"{real / 1000:.0f} ({priced / real - 1:+.0%})" for real, priced in pairs)
        yield f"| {name} | {' | '.join(cells)} |"
    yield ""
    for d in derivations:
        runs = d.built_in()
        switch = statistics.median(r.parts["scheduler"] / r.recording.timing.switches for r in runs)
        tpcb = d.runs["tpcb-like/prepared"].recording.timing
        yield (
            f"{d.release.name}: {switch:.0f} scheduler cycles per switch; tpcb-like/prepared does "
            f"{tpcb.ghz * 1e9 / tpcb.total():.0f} transactions per CPU-second at {tpcb.ghz:.2f} GHz"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--bindir", type=Path, action="append", help="a release's programs")
    source.add_argument("--recorded", type=Path, nargs="+", help="files that --keep wrote")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="store the recordings here")
    parser.add_argument("--smoke", action="store_true", help="short runs, and write no costs")
    args = parser.parse_args()
    for number in (signal.SIGTERM, signal.SIGHUP):  # unwind, to stop the server
        signal.signal(number, lambda n, _: sys.exit(128 + n))

    if args.recorded:
        releases = [Release.load(path) for path in args.recorded]
    else:
        bindirs = [bindir.resolve() for bindir in args.bindir]
        releases = record_releases(bindirs, SMOKE if args.smoke else FULL)
    if args.keep:
        args.keep.mkdir(parents=True, exist_ok=True)
        for release in releases:
            release.save(args.keep / f"{release.name}.json")
    derivations = [Derivation(release) for release in releases]
    print("\n".join(report_lines(derivations)))
    if args.smoke:
        return
    for d in derivations:
        if lost := [name for name, cycles in d.cycles.items() if round(cycles) < 1]:
            sys.exit(f"{d.release.name}: noise swamped {', '.join(lost)}; try a quieter machine")
    COSTS.write_text("\n".join(toml_lines(derivations)) + "\n")


if __name__ == "__main__":
    main()
