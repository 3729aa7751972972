"""run_backtest and run_experiment."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from synthgen.api.inputs import Bars, as_history
from synthgen.api.model import Model
from synthgen.backtest.catalogue import Grid, Named, choose
from synthgen.backtest.market import Market
from synthgen.backtest.result import Backtest
from synthgen.backtest.runner import Bench
from synthgen.backtest.scenarios import Scenarios
from synthgen.backtest.simulator import Trading
from synthgen.backtest.study import study
from synthgen.dataset.job import Job
from synthgen.dataset.manifest import holds_dataset
from synthgen.dataset.reader import Dataset, open_either
from synthgen.engines import Engine, open_engine
from synthgen.errors import SynthgenError
from synthgen.market.options import ReadOptions
from synthgen.models.fitted import FittedModel
from synthgen.models.saving import holds_model
from synthgen.progress import Progress, silent
from synthgen.sampling.controls import Controls
from synthgen.storage import Folder

if TYPE_CHECKING:
    from synthgen.backtest.experiment.findings import Findings
    from synthgen.knowledge.columns import Source
    from synthgen.security.keys import DataKey

SCENARIOS, BARS = 256, 2520  # drawn from a model, unless asked otherwise


def run_backtest(
    source: "Bars | Dataset | Model",
    strategy: Named | Sequence[Named] = "buy-and-hold",
    *,
    real: "Bars | None" = None,
    parameters: Grid | None = None,
    search: bool = False,
    cost_bps: float = Trading.cost_bps,
    slippage: float = Trading.slippage,
    delay: int = Trading.delay,
    warm_up: int = 0,
    scenarios: int | None = None,
    bars: int | None = None,
    seed: int = 0,
    controls: Controls | None = None,
    fundamentals: "Source | None" = None,
    esg: "Source | None" = None,
    news: "Source | None" = None,
    companies: "Source | None" = None,
    engine: str | Engine = "local",
    workers: int | None = None,
    key: "DataKey | str | Path | None" = None,
    options: ReadOptions | None = None,
    progress: Progress | None = None,
) -> Backtest:
    """Run strategies on real bars, on a dataset's scenarios, or on scenarios drawn from a model and never written.

    A strategy is a built-in name, "file.py:function", or a function of a `Past`. `real` sets history beside the
    scenarios. A list in `parameters` tries each of its values, and `search` tries the built-in grids.
    """
    strategies, notes = choose(strategy, parameters, search), list[str]()
    trading, drawn = Trading(cost_bps, slippage, delay), _open(source, key)
    if not isinstance(drawn, FittedModel) and (seed or controls not in (None, Controls())):
        raise SynthgenError(
            "A seed and stress apply only to scenarios drawn from a model. Give one, or leave them out."
        )
    if drawn is None:
        if real is not None or scenarios is not None or bars is not None:
            raise SynthgenError(
                "--real, --scenarios and --bars need scenarios. Give a dataset or a model as the input."
            )
        real = source
    elif real is not None and _open(real, key):
        raise SynthgenError("--real names a dataset or a model. Give it the real bars.")
    given = {"fundamentals": fundamentals, "esg": esg, "news": news, "companies": companies}
    tables, market = {name: table for name, table in given.items() if table is not None}, None
    if real is not None:
        from synthgen.backtest.real import Beside

        beside, reads_text = Beside(**tables, options=options), any(x.reads_text for x in strategies)
        market = beside.market(as_history(real, options), drawn.symbols if drawn else (), reads_text, notes)
    elif tables:
        raise SynthgenError(f"--{next(iter(tables))} goes with real bars. For scenarios, give it to fit.")
    chosen = Scenarios.of(drawn, scenarios, bars) if isinstance(drawn, Dataset) else None
    if isinstance(drawn, FittedModel):
        length = bars if bars is not None else BARS if market is None else len(market)
        chosen = Scenarios.of(Job.of(drawn, SCENARIOS if scenarios is None else scenarios, length, seed, controls))
    lengths = [len(market)] if market else []
    bench = Bench.of(strategies, trading, warm_up, min(lengths + ([chosen.bars] if chosen else [])))
    return study(bench, market, chosen, _engine(engine, workers), progress or silent, notes)


def run_experiment(
    history: Bars,
    folder: str | Path,
    *,
    engine: str | Engine = "local",
    workers: int | None = None,
    options: ReadOptions | None = None,
    progress: Progress | None = None,
    **choices: Any,
) -> "Findings":
    """Walk forward through history, and measure whether strategies gain from being tuned on synthetic data too.

    `choices` are the fields of `Protocol`. Each fold is kept in `folder`, and a second call carries on from there.
    """
    from synthgen.backtest.experiment.findings import Findings
    from synthgen.backtest.experiment.protocol import Protocol
    from synthgen.backtest.experiment.walk import walk

    protocol, place = Protocol(**choices), Folder.at(folder)
    place.refuse_unwritable()
    market = protocol.universe(as_history(history, options))
    folds = walk(market, protocol, place, _engine(engine, workers), progress or silent)
    findings = Findings.of(folds, Market.of(market).bars_per_year, protocol.describe(market))
    place.write_json("findings.json", findings.to_dict())
    return findings


def _open(source: Any, key: "DataKey | str | Path | None") -> Dataset | FittedModel | None:
    """The dataset or model that `source` is or names, or None for real bars."""
    if isinstance(source, Dataset | Model):
        return source.fitted if isinstance(source, Model) else source
    places = source if isinstance(source, list | tuple) else [source]
    for folder in (Folder.at(place) for place in places if isinstance(place, str | Path)):
        if (not folder.local or folder.local.is_dir()) and (holds_dataset(folder) or holds_model(folder)):
            if len(places) > 1:
                raise SynthgenError(
                    f"{folder} holds scenarios, so it must be the only input. Give history with --real."
                )
            return open_either(folder, key)
    return None


def _engine(engine: str | Engine, workers: int | None) -> Engine:
    return open_engine(engine, workers) if isinstance(engine, str) else engine
