"""What a model keeps in order to draw fundamentals and ESG scores, and its saved form."""

from collections.abc import Mapping
from typing import NamedTuple, TypeVar

import numpy as np
import safetensors.numpy

from synthgen.errors import SynthgenError

FACTS, ACCOUNTS, RATINGS = "knowledge-graph.ttl", "knowledge-accounts.safetensors", "knowledge-ratings.safetensors"

AMOUNTS = (
    "revenue", "cost_of_revenue", "gross_profit", "operating_expenses", "operating_income", "interest_and_tax",
    "net_income", "operating_cash_flow", "total_assets", "total_liabilities", "total_equity", "net_payout",
    "shares_outstanding", "earnings_per_share",
)  # fmt: skip
SCORES = ("environment_score", "social_score", "governance_score", "total_score")

# Four margins on revenue, the log of assets over revenue, and equity over assets. Then two changes, in logs.
GROSS, OPERATING, NET, CASH, INTENSITY, SOLVENCY, GROWTH, ISSUANCE = range(8)
RATIOS = GROWTH


class Accounts(NamedTuple):
    """For N companies. Months are counted from 1970, and a period is named by the first month after it."""

    symbol: np.ndarray  # (N,): the company's place among the model's symbols
    month: np.ndarray  # (N,): of its last real report
    delay: np.ndarray  # (N,): days from a period's end to its report
    revenue: np.ndarray  # (N,): the log of the last real one, without its season
    shares: np.ndarray  # (N,): their log, on the basis of the adjusted prices
    multiple: np.ndarray  # (N,): the usual log of market value over a period's revenue
    usual: np.ndarray  # (N, RATIOS)
    last: np.ndarray  # (N, RATIOS)
    scale: np.ndarray  # (N, RATIOS + 2): of its surprises
    season: np.ndarray  # (N, 12): added to log revenue
    months: np.ndarray  # (1,): in a period
    issuance: np.ndarray  # (1,): the usual change of log shares
    persistence: np.ndarray  # (RATIOS,)
    response: np.ndarray  # (RATIOS + 1,): to the period's log return
    surprises: np.ndarray  # (any, RATIOS + 2): drawn a row at a time
    shown: np.ndarray  # (AMOUNTS,): 1 for the columns that are written


class Ratings(NamedTuple):
    """For N companies, P scores and L levels of controversy. A score is `floor + span * sin(angle) ** 2`."""

    symbol: np.ndarray  # (N,)
    usual: np.ndarray  # (N, P): the sector's angle, with no controversy
    last: np.ndarray  # (N, P): the company's own, less the usual one and its controversy's part
    scale: np.ndarray  # (N, P): of a quarter's surprises
    level: np.ndarray  # (N,): of controversy
    rise: np.ndarray  # (N, L): the chance in a quarter of going up a level
    fall: np.ndarray  # (N, L)
    penalty: np.ndarray  # (P,): the angle added by each level
    floor: np.ndarray  # (P,)
    span: np.ndarray  # (P,)
    persistence: np.ndarray  # (P,): over a quarter
    score: np.ndarray  # (P,): its place in SCORES
    summed: np.ndarray  # (1,): 1 if the total is the sum of the others
    response: np.ndarray  # (1,): of log scores to the log return
    surprises: np.ndarray  # (any, P)


Parameters = TypeVar("Parameters", Accounts, Ratings)
_WHOLE = {"symbol", "month", "delay", "months", "shown", "level", "score", "summed"}


def pack(parameters: Accounts | Ratings) -> bytes:
    return safetensors.numpy.save(_typed(parameters._asdict()))


def unpack(kind: type[Parameters], content: bytes, symbols: int) -> Parameters:
    """A model may come from anywhere, so all that the compiled steps take on trust is checked."""
    try:
        parameters = kind(**_typed(safetensors.numpy.load(content)))
        shapes, ranges = _limits(parameters)
        for name, array in parameters._asdict().items():
            low, high = (ranges | {"symbol": (0, symbols - 1)}).get(name, (-1e12, 1e12))
            if array.shape != shapes[name] or not array.size or not ((low <= array) & (array <= high)).all():
                raise ValueError(f"{name} does not fit")
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise SynthgenError(f"The model's {kind.__name__.lower()} are damaged ({error}). Fit it again.") from error
    return parameters


def _typed(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name: np.array(x, np.int64 if name in _WHOLE else float, order="C", ndmin=1) for name, x in arrays.items()}


def _limits(given: Accounts | Ratings) -> tuple[dict[str, tuple[int, ...]], dict[str, tuple[float, float]]]:
    count, pool = len(given.symbol), len(given.surprises)
    shapes: dict[str, tuple[int, ...]]
    if isinstance(given, Accounts):
        shapes = {"symbol month delay revenue shares multiple": (count,), "usual last": (count, RATIOS)}
        shapes |= {"scale": (count, RATIOS + 2), "season": (count, 12), "months issuance": (1,)}
        shapes |= {"persistence": (RATIOS,), "response": (RATIOS + 1,), "surprises": (pool, RATIOS + 2)}
        shapes |= {"shown": (len(AMOUNTS),)}
        ranges = {"months": (1, 12), "delay": (1, 366), "month": (-3000, 100_000)}
    else:
        scores, levels = len(given.score), given.rise.shape[-1]
        shapes = {"symbol level": (count,), "usual last scale": (count, scores), "rise fall": (count, levels)}
        shapes |= {"penalty floor span persistence score": (scores,), "summed response": (1,)}
        shapes |= {"surprises": (pool, scores)}
        ranges = {"level": (0, levels - 1), "score": (0, len(SCORES) - 1)}
    return {name: shape for names, shape in shapes.items() for name in names.split()}, {**ranges, "persistence": (0, 1)}
