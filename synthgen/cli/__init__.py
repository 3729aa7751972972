"""The command line. Commands import what they need when they run, which keeps `--help` quick."""

import gc
import re
import sys
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from importlib import import_module
from itertools import pairwise, starmap
from pathlib import Path
from typing import Annotated, Any

import typer

from synthgen.cli.groups import with_groups
from synthgen.errors import SynthgenError

COMMANDS = (
    *("demo", "inspect", "graph", "fit", "generate", "verify", "evaluate", "export", "stream"),
    *("backtest", "experiment", "query", "news", "keygen", "token", "serve"),
)
AUDITED = {  # the argument that names what each command works on
    "fit": "inputs",
    "generate": "out",
    "verify": "folder",
    "evaluate": "folder",
    "export": "folder",
    "stream": "source",
    "backtest": "inputs",
    "experiment": "inputs",
    "query": "folder",
}


def _audit(command: str, arguments: dict[str, Any]) -> AbstractContextManager[Any]:
    if command not in AUDITED:
        return nullcontext()
    from synthgen.api.inputs import describe
    from synthgen.security.audit import audited

    return audited(command, describe(arguments[AUDITED[command]]), arguments=sys.argv[2:])


app = typer.Typer(
    help="Learn a market from its history, and write new histories of it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for name in COMMANDS:
    command = getattr(import_module(f"{__name__}.{name}"), name)
    if isinstance(command, typer.Typer):
        app.add_typer(command, name=name)
    else:
        app.command()(with_groups(command, partial(_audit, name)))


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"synthgen {version('synthgen')}")
        raise typer.Exit


@app.callback()
def _general(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None: ...


def _as_meant(before: str, argument: str) -> str:
    """A shell leaves `--out=~/run` as it is, and a variable that is not set must not mean the current folder."""
    option = match[0] if (match := re.match(r"--[\w-]+=", argument)) else ""
    if not (value := argument.removeprefix(option)):
        raise SynthgenError(f"The value after {option or before} is empty. Is a variable not set?")
    return option + (f"{Path.home()}{value[1:]}" if value.startswith("~/") else value)


def main(app: typer.Typer = app, prog_name: str = "synthgen") -> None:
    try:
        app([*starmap(_as_meant, pairwise([prog_name, *sys.argv[1:]]))], prog_name=prog_name)
    except (SynthgenError, OSError) as error:
        sys.exit(f"synthgen: {error}")
    except MemoryError:
        sys.exit("synthgen: Out of memory. Use less data or fewer workers, or a larger machine.")
    finally:
        gc.freeze()  # spares the exit a last collection over numba and pandas, a third of a second
