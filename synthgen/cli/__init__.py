"""The command line. Commands import what they need when they run, which keeps `--help` quick."""

import gc
import sys

import typer

from synthgen.cli.demo import demo
from synthgen.cli.evaluate import evaluate
from synthgen.cli.export import export
from synthgen.cli.fit import fit
from synthgen.cli.generate import generate
from synthgen.cli.graph import graph
from synthgen.cli.inspect import inspect
from synthgen.cli.stream import stream
from synthgen.cli.verify import verify
from synthgen.errors import SynthgenError

app = typer.Typer(
    help="Learn a market from its history, and write new histories of it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (demo, inspect, graph, fit, generate, verify, evaluate, export, stream):
    app.command()(command)


def main() -> None:
    try:
        app(prog_name="synthgen")
    except (SynthgenError, OSError) as error:
        sys.exit(f"synthgen: {error}")
    except MemoryError:
        sys.exit("synthgen: Out of memory. Use less data or fewer workers, or a larger machine.")
    finally:
        gc.freeze()  # spares the exit a last collection over numba and pandas, a third of a second
