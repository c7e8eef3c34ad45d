"""Fit figures of a machine to a study's baseline, and print them.

Only the claims that are marked as fitted are run, so no prediction can sway the result. The search
is Levenberg and Marquardt's, for the least squared logarithmic error. A figure that the baseline
does not decide stays near where it started.
"""

from __future__ import annotations

import argparse
import json
import math
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

Vector = list[float]
# The change of a logarithm by which slopes are found. Short runs are too rough for a smaller one.
PROBE = 0.15
DAMPINGS = (0.002, 0.02, 0.2)


class Figure(NamedTuple):
    name: str
    start: float
    unit: str

    @staticmethod
    def parse(text: str) -> Figure:
        match = re.fullmatch(r"([\w.]+)=([\d.]+)(\w*)", text)
        if not match:
            raise argparse.ArgumentTypeError("write a figure as in hardware.wake_latency=2us")
        return Figure(match[1], float(match[2]), match[3])

    def moved(self, logarithm: float) -> str:
        """A chance moves by its odds, so that it stays below 1."""
        value = self.start * math.exp(logarithm)
        if self.name == "hardware.cas_retry":
            value /= value + 1 - self.start
        return f"{self.name}={float(f'{value:.3g}'):g}{self.unit}"


def dot(left: Vector, right: Vector) -> float:
    return sum(a * b for a, b in zip(left, right, strict=True))


def step(slopes: list[Vector], errors: Vector, damping: float) -> Vector:
    """Solves the damped normal equations, one unknown at a time."""
    moves, left = [0.0] * len(slopes), errors
    for which, slope in list(enumerate(slopes)) * 500:
        change = -(dot(slope, left) + damping * moves[which]) / (dot(slope, slope) + damping)
        moves[which] += change
        left = [error + change * it for error, it in zip(left, slope, strict=True)]
    return moves


def fit(errors_at: Callable[[Vector], Vector], unknowns: int, rounds: int) -> Vector:
    point = [0.0] * unknowns
    errors = errors_at(point)
    for _ in range(rounds):
        slopes = []
        for which in range(unknowns):
            probed = errors_at([it + PROBE * (at == which) for at, it in enumerate(point)])
            slopes.append([(a - b) / PROBE for a, b in zip(probed, errors, strict=True)])
        for damping in DAMPINGS:
            tried = [a + b for a, b in zip(point, step(slopes, errors, damping), strict=True)]
            try:
                found = errors_at(tried)
            except subprocess.CalledProcessError:
                continue  # The step took a figure out of its range, so try a shorter one.
            if dot(found, found) < dot(errors, errors):
                point, errors = tried, found
                break
        else:
            break
    return point


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("claims", type=Path, help="the study's file")
    parser.add_argument("figures", type=Figure.parse, nargs="+", metavar="NAME=START")
    parser.add_argument("--pgsim", default="pgsim")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()

    def assignments(point: Vector) -> list[str]:
        return [figure.moved(it) for figure, it in zip(args.figures, point, strict=True)]

    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(args.claims.parent, folder, dirs_exist_ok=True)
        head, *claims = args.claims.read_text().split("[[claim]]")
        fitted = [claim for claim in claims if "\nfitted = true" in claim]
        baseline = Path(folder) / args.claims.name
        baseline.write_text("[[claim]]".join([head, *fitted]))

        def errors_at(point: Vector) -> Vector:
            command = [args.pgsim, "validate", str(baseline), "--json", "--jobs=1"]
            command += [f"--set={it}" for it in assignments(point)]
            rows = json.loads(subprocess.check_output(command))["claims"]
            errors = [math.log(row["simulated"] / row["measured"]) for row in rows]
            spread = math.sqrt(dot(errors, errors) / len(errors))
            print(f"{spread:.1%}", *assignments(point), flush=True)
            return errors

        print("Best:", *assignments(fit(errors_at, len(args.figures), args.rounds)))


if __name__ == "__main__":
    main()
