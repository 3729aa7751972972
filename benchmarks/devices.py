"""A torch device against the compiled kernel on the same machine and cores, as whole processes.

python benchmarks/devices.py MODEL [--device cuda] [--rows 1e9] [--work FOLDER]

Without a GPU, `--device torch-cpu --rows 1e6` runs the same code.
"""

import argparse
import tempfile
from pathlib import Path

from dry_run import timed
from speed import SYNTHGEN, Figure

from synthgen.models.fitted import FittedModel


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--rows", type=float, default=1e9)
    parser.add_argument("--work", type=Path)
    arguments = parser.parse_args()
    symbols = len(FittedModel.load(arguments.model).symbols)
    for bars in 250, 2520:  # the longer the scenarios, the fewer of them a wave holds
        size, rates = ("--scenarios", max(round(arguments.rows / symbols / bars), 1), "--bars", bars), []
        for device in "cpu", arguments.device:
            with tempfile.TemporaryDirectory(dir=arguments.work) as out:
                manifest, seconds = timed(
                    SYNTHGEN, "generate", arguments.model, "--out", out, *size, "--device", device
                )
            rates.append(manifest["rows"] / seconds)
            print(Figure(f"{bars} bars, {device}: million rows a second", rates[-1] / 1e6))
            print(
                Figure(f"{bars} bars, {device}: joules a million bars", manifest["energy"]["joules_per_million_bars"])
            )
        print(Figure(f"{bars} bars: {arguments.device} over cpu", rates[1] / rates[0]), flush=True)


if __name__ == "__main__":
    main()
