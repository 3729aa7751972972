"""Learn a market from its history, and write new histories of it.

model = synthgen.fit(bars)
scenarios = model.generate(scenarios=100, bars=252, seed=1)
scores = synthgen.evaluate(bars, scenarios)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from synthgen.api.backtesting import run_backtest, run_experiment
    from synthgen.api.fitting import fit
    from synthgen.api.functions import evaluate, keygen, load
    from synthgen.api.model import Model
    from synthgen.api.querying import query
    from synthgen.dataset.export import export
    from synthgen.dataset.reader import Dataset
    from synthgen.dataset.verify import verify
    from synthgen.errors import SynthgenError
    from synthgen.market.options import ReadOptions
    from synthgen.sampling.controls import Controls, Shock

__all__ = [
    "Controls",
    "Dataset",
    "Model",
    "ReadOptions",
    "Shock",
    "SynthgenError",
    "evaluate",
    "export",
    "fit",
    "keygen",
    "load",
    "query",
    "run_backtest",
    "run_experiment",
    "verify",
]
_MODULES = {  # each loads on first use, which keeps the command line quick to start
    "Controls": "sampling.controls",
    "Dataset": "dataset.reader",
    "Model": "api.model",
    "ReadOptions": "market.options",
    "Shock": "sampling.controls",
    "SynthgenError": "errors",
    "evaluate": "api.functions",
    "export": "dataset.export",
    "fit": "api.fitting",
    "keygen": "api.functions",
    "load": "api.functions",
    "query": "api.querying",
    "run_backtest": "api.backtesting",
    "run_experiment": "api.backtesting",
    "verify": "dataset.verify",
}


def __getattr__(name: str) -> Any:
    if name in ("evaluation", "influence", "market"):
        return import_module(f"{__name__}.{name}")
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
