"""Dry runs against the real runs that follow them, as whole processes. Run it on an idle machine.

python benchmarks/dry_run.py MODEL... [--rows 40e6] [--work FOLDER] [--options="--engine spark"]

Exits 1 if bytes are out by more than 10% or time by more than 30%.
"""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from speed import SYNTHGEN, Figure, output

from synthgen.models.fitted import FittedModel


def shapes(rows: float, symbols: int) -> Iterator[tuple[int, int]]:
    """Scenarios and bars: a small job, a usual one, short scenarios and long ones."""
    yield 20, 250
    yield max(round(rows / symbols / 2520), 1), 2520
    yield round(rows / 4 / symbols / 20), 20
    yield 16, round(rows / 2 / symbols / 16)


def timed(*command: object) -> tuple[dict, float]:
    started = time.perf_counter()
    return json.loads(output(*command, "--json")), time.perf_counter() - started


def compare(model: Path, rows: float, work: Path | None, options: list[str]) -> Iterator[Figure]:
    for scenarios, bars in shapes(rows, len(FittedModel.load(model).symbols)):
        with tempfile.TemporaryDirectory(dir=work) as out:
            command = SYNTHGEN, "generate", model, "--out", out, "--scenarios", scenarios, "--bars", bars, *options
            (guess, _), (manifest, seconds) = timed(*command, "--dry-run"), timed(*command)
        name, energy = f"{model.name[:20]} {scenarios} x {bars}", manifest["energy"]
        yield Figure(f"{name}: bytes", guess["bytes"] / manifest["bytes"], 0.9, 1.1)
        yield Figure(f"{name}: time (of {seconds:.1f} s)", guess["seconds"] / seconds, 0.7, 1.3)
        yield Figure(f"{name}: energy", guess["kwh"] / energy["kwh"])
        yield Figure(f"{name}: share metered", energy["attributed_share"], at_least=0.9)
    with tempfile.TemporaryDirectory(dir=work) as out:
        huge = SYNTHGEN, "generate", model, "--out", out, "--size", "5PB", "--bars", 200_000, "--dry-run", *options
        yield Figure(f"{model.name[:20]}: seconds to answer for 5 PB", timed(*huge)[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--rows", type=float, default=40e6, help="of the largest run")
    parser.add_argument("--work", type=Path)
    parser.add_argument("--options", type=str.split, default=[], help="for generate")
    arguments, met = parser.parse_args(), True
    for model in arguments.models:
        for figure in compare(model, arguments.rows, arguments.work, arguments.options):
            print(figure, flush=True)
            met &= figure.met
    sys.exit(not met)


if __name__ == "__main__":
    main()
