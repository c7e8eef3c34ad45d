"""The command line and the output that the scripts which write models/data/ have in common."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import median

import tomllib

DATA = Path(__file__).resolve().parents[2] / "models/data"
# Known before the arguments are parsed, since the scripts' sizes are constants.
SMOKE = "--smoke" in sys.argv

# Nanoseconds, by release and then by operation. A release may lack an operation.
Prices = Mapping[str, Mapping[str, float]]


def cycles_of(counts: Mapping[str, float], release: str) -> float:
    """Of so many of each operation, at the prices that are on file."""
    text = (DATA / "costs.toml").read_text() + (DATA / "loops.toml").read_text()
    prices = tomllib.loads(text)
    return sum(count * float(prices[name]["cycles"][release]) for name, count in counts.items())


def medians(runs: list[Prices]) -> Prices:
    return {
        release: {name: median(run[release][name] for run in runs) for name in its}
        for release, its in runs[0].items()
    }


def main(
    description: str | None,
    file: str,
    sources: Mapping[str, str],
    measure: Callable[[list[Path]], Prices],
    covered: Mapping[str, Mapping[str, float]] | None = None,
) -> None:
    """Measures on the servers that the command line names, and writes `file` in cycles.

    `sources` says how each operation is measured, and `covered` which others to take off its time.
    """
    parser = argparse.ArgumentParser(description=description, allow_abbrev=False)
    parser.add_argument("--bindir", type=Path, action="extend", nargs="+", required=True)
    parser.add_argument("--smoke", action="store_true", help="measure little, and write nothing")
    parser.add_argument("--ghz", type=float, required=True, help="this machine's clock rate")
    parser.add_argument(
        "--only",
        action="append",
        choices=list(sources),
        metavar="OPERATION",
        help="write this price, and keep the others as they are",
    )
    parser.add_argument("--runs", type=int, default=1, help="write the median of so many runs")
    args = parser.parse_args()
    bindirs = [bindir.resolve() for bindir in args.bindir]
    prices = medians([measure(bindirs) for _ in range(args.runs)])

    header, *blocks = (DATA / file).read_text().strip().split("\n\n")
    tables = {block.partition("\n")[0].strip("[]"): block for block in blocks}
    for name in args.only or sources:
        having = [
            (release, its[name] * args.ghz - cycles_of((covered or {}).get(name, {}), release))
            for release, its in prices.items()
            if name in its
        ]
        if any(price < 0 for _, price in having):
            print(f"{name} is lost in the noise, and keeps its price", file=sys.stderr)
            continue
        cycles = ", ".join(f'"{release}" = {price:.1f}' for release, price in having)
        if cycles:
            source = f'source = "measured: {sources[name]}"'
            tables[name] = f"[{name}]\n{source}\ncycles = {{ {cycles} }}"
    kept = (tables[name] for name in sources if name in tables)
    text = "\n\n".join([header, *kept]) + "\n"
    if args.smoke:
        print(f"{file} would have {len(tomllib.loads(text))} prices")
    else:
        (DATA / file).write_text(text)
