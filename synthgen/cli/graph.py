"""synthgen graph"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from synthgen.cli import reading
from synthgen.cli.pruning import Prune
from synthgen.errors import SynthgenError

if TYPE_CHECKING:
    import pandas as pd

    from synthgen.influence.graph import InfluenceGraph
    from synthgen.influence.windows import Window


def _output(text: str, **settings: Any) -> Any:
    return typer.Option(help=text, rich_help_panel="More output", **settings)


def graph(
    inputs: reading.Inputs,
    out: Annotated[Path, typer.Option(metavar="EDGES.csv", dir_okay=False, help="Where to write the kept edges.")],
    verdicts: Annotated[Path | None, _output("Why each edge was kept or dropped.", metavar="FILE.csv")] = None,
    roles: Annotated[Path | None, _output("Leaders, followers and communities.", metavar="FILE.csv")] = None,
    graphml: Annotated[Path | None, _output("The graph as GraphML.", metavar="FILE")] = None,
    contagion: Annotated[str | None, _output("Print the strongest paths from this symbol.", metavar="SYMBOL")] = None,
    windows: Annotated[Path | None, _output("A new folder for rolling graphs and changes.csv.", metavar="DIR")] = None,
    window_bars: Annotated[int, _output("The length of a window.", metavar="BARS")] = 1000,
    window_step: Annotated[int | None, _output("Between windows; half of one if unset.", metavar="BARS")] = None,
    *,
    pruning: Prune,
    how: reading.Options,
) -> None:
    """Find which symbols move which, and write the edges that survive pruning."""
    from synthgen.influence import analysis, explain_graph, export
    from synthgen.influence.windows import rolling_graphs
    from synthgen.market import read_history
    from synthgen.storage import writing_to

    check_outputs([out, verdicts, roles, graphml, windows], [*inputs, *pruning.files])
    if windows and windows.exists() and any(windows.iterdir()):
        raise SynthgenError(f"{windows} is not empty, and old windows would mix with the new. Name a new folder.")
    history = read_history(inputs, how)
    options = pruning.options(history.symbols, how)
    rolling = rolling_graphs(history, window_bars, window_step, options) if windows else []
    found, judged = explain_graph(history, options, raw=verdicts is not None)
    paths = analysis.contagion_paths(found, contagion) if contagion else None
    ranking = analysis.roles(found)

    with writing_to(out.parent):
        for table, path in ((judged, verdicts), (ranking, roles)):
            if path:
                export.write_table(table, path)
        if graphml:
            export.write_graphml(found, graphml)
        if windows:
            _write_windows(rolling, windows)
        export.write_table(found.to_frame(), out)
    for note in history.notes:
        typer.echo(f"Note: {note}")
    typer.echo(f"{out}: {_describe(found, judged, ranking)}")
    if windows:
        typer.echo(f"{windows}: {len(rolling):,} windows and changes.csv.")
    if paths is not None:
        lines = [f"{row.strength:9.3g}  {' -> '.join(row.path)}" for row in paths.head(10).itertuples()]
        typer.echo("\n".join(lines) or f"{contagion} moves no other symbol.")


def check_outputs(outputs: Sequence[Path | None], inputs: Sequence[str | Path]) -> None:
    from synthgen.storage import Folder

    taken = {Path(path).resolve() for path in inputs}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise SynthgenError(f"{path} is already an input or another output. Name another file.")
        taken.add(path.resolve())
        Folder.at(path.parent).refuse_unwritable()


def _write_windows(windows: "list[Window]", folder: Path) -> None:
    import numpy as np

    from synthgen.influence.export import write_table
    from synthgen.influence.windows import changes

    for window in windows:
        last = str(np.datetime_as_string(window.last, "auto")).replace(":", "")
        write_table(window.graph.to_frame(), folder / f"{last}.csv")
    write_table(changes(windows), folder / "changes.csv")


def _describe(found: "InfluenceGraph", judged: "pd.DataFrame", ranking: "pd.DataFrame") -> str:
    lines = [f"{len(found.source):,} edges between {len(found.symbols):,} symbols."]
    kept = judged.verdict == "kept"
    for title, labels in ("They move", judged.channel[kept]), ("Dropped", judged.verdict[~kept]):
        if len(labels):
            lines.append(f"{title}: {', '.join(f'{label} ({n:,})' for label, n in labels.value_counts().items())}.")
    for title, symbols in (
        ("Leaders", ranking.symbol[ranking.net > 0]),
        ("Followers", ranking.symbol[ranking.net < 0][::-1]),
    ):
        if len(symbols):
            lines.append(f"{title}: {', '.join(symbols.head(5))}.")
    return "\n".join(lines)
