"""The command line and the output that the scripts which write models/data/ have in common."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

DATA = Path(__file__).resolve().parents[2] / "models/data"

# Nanoseconds, by release and then by operation. A release may lack an operation.
Prices = Mapping[str, Mapping[str, float]]


def main(
    description: str | None,
    file: str,
    sources: Mapping[str, str],
    measure: Callable[[list[Path]], Prices],
) -> None:
    """Measures on the servers that the command line names, and writes `file` in cycles.

    `sources` says how each operation is measured.
    """
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--bindir", type=Path, action="append", required=True)
    parser.add_argument("--ghz", type=float, required=True, help="this machine's clock rate")
    parser.add_argument(
        "--only",
        action="append",
        choices=list(sources),
        metavar="OPERATION",
        help="write this price, and keep the others as they are",
    )
    args = parser.parse_args()
    prices = measure([bindir.resolve() for bindir in args.bindir])

    header, *blocks = (DATA / file).read_text().strip().split("\n\n")
    tables = {block.partition("\n")[0].strip("[]"): block for block in blocks}
    for name in args.only or sources:
        having = [(release, its[name]) for release, its in prices.items() if name in its]
        if any(nanos < 0 for _, nanos in having):
            print(f"{name} is lost in the noise, and keeps its price", file=sys.stderr)
            continue
        cycles = ", ".join(f'"{release}" = {nanos * args.ghz:.1f}' for release, nanos in having)
        if cycles:
            source = f'source = "measured: {sources[name]}"'
            tables[name] = f"[{name}]\n{source}\ncycles = {{ {cycles} }}"
    kept = (tables[name] for name in sources if name in tables)
    (DATA / file).write_text("\n\n".join([header, *kept]) + "\n")
