"""synthgen demo"""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from synthgen.cli import drawing
from synthgen.cli.display import describe_fit, describe_run, progress_bars
from synthgen.errors import SynthgenError

if TYPE_CHECKING:
    from synthgen.market.history import History
    from synthgen.models.fitted import FittedModel

ROWS = 1_000_000


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, or an earlier demo's.")] = Path("demo"),
    effort: drawing.Effort = 0.5,
) -> None:
    """Run the whole job on real sample prices: fit, generate a million bars, verify and report."""
    from synthgen.dataset.claim import MODEL, refuse_occupied
    from synthgen.dataset.job import Job
    from synthgen.dataset.plan import ceil_div
    from synthgen.dataset.verify import verify
    from synthgen.dataset.writer import write_dataset
    from synthgen.engines import open_engine
    from synthgen.market import read_history
    from synthgen.market.sample import sample_path
    from synthgen.sampling.layout import BLOCK
    from synthgen.storage import Folder

    if not (out / MODEL).exists():
        refuse_occupied(Folder.at(out))
    Folder.at(out).refuse_unwritable()
    history = read_history(sample_path())
    typer.echo(f"Sample: {len(history.times):,} days of {', '.join(history.symbols)}.")
    model = fit_once(history, out, effort)

    started, bars = time.perf_counter(), len(history.times)
    job = Job.of(model, BLOCK * ceil_div(ROWS, BLOCK * bars * len(history.symbols)), bars, seed=1)
    with progress_bars() as progress:
        dataset, new_rows = write_dataset(job, out, open_engine(), progress)
        verify(out, progress=progress)
    typer.echo(f"{describe_run(dataset, new_rows, time.perf_counter() - started)}\nEvery checksum holds.")

    from synthgen.evaluation import evaluate

    evaluation = evaluate(history, dataset)
    report = evaluation.write_report(out / "reports" / "report.html")
    typer.echo(f"{evaluation.verdict}\nBars: {out / 'bars'}\nReport: {report}")


def fit_once(history: "History", out: Path, effort: float) -> "FittedModel":
    """Fit the sample, unless an earlier demo in this folder has."""
    import synthgen
    from synthgen.dataset.claim import MODEL
    from synthgen.models.fitted import FittedModel

    if (out / MODEL).exists():
        saved = FittedModel.load(out / MODEL)
        if saved.symbols != history.symbols:
            raise SynthgenError(f"{out / MODEL} is a model of another market. Name a new or empty folder.")
        return saved
    with progress_bars() as progress:
        model = synthgen.fit(history, effort=effort, progress=progress)
    model.save(out / MODEL)
    typer.echo(describe_fit(model))
    return model.fitted
