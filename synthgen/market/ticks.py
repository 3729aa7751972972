"""A symbol's price step, from its recent traded prices."""

import numba
import numpy as np

CENT = 0.01
_DECIMAL = [float(f"{lead}e{power}") for power in range(-12, 4) for lead in (1, 2, 2.5, 5)]
_STEPS = np.array(sorted({*_DECIMAL, *(2.0**-power for power in range(3, 9))}, reverse=True))


def find_tick(prices: np.ndarray) -> float:
    """From (fields, bars) of prices with the close last, NaN where there are none."""
    # The last few bars of adjusted history are still the traded ones.
    seen = max(_coarsest_step(prices, _STEPS, 0.75, 4), _coarsest_step(prices[:, -20:], _STEPS, 0.95, 12))
    level = float(np.median(np.abs(prices[-1, -20:]))) or 1.0
    if (
        seen >= CENT or seen > 5e-7 * level or (seen == 1e-8 and level < 1)
    ):  # anything finer is the rounding of adjusted prices
        return seen
    moves = np.abs(np.diff(prices[-1]))
    usual_move = np.median(moves[moves > 0]) if moves.any() else np.inf
    return float(10.0 ** min(-2, np.floor(np.log10(min(usual_move, level / 1000 if level < 1 else CENT)))))


@numba.njit(cache=True, nogil=True)
def _coarsest_step(prices: np.ndarray, steps: np.ndarray, share: float, fewest: int) -> float:
    """The largest step that this share of the prices lie on, or zero. Too few distinct prices show none."""
    values = np.abs(prices.copy().ravel())
    values = values[values > 0]
    if len(np.unique(values)) < fewest:
        return 0.0
    noise = 1.3e-7 * values + 5.1e-7 * (values > CENT)  # of float32, printed with six decimals
    for step in steps[steps <= min(np.median(values), values.max() - values.min()) * 1.001]:
        misses = 0
        for place, value in enumerate(values):
            misses += abs(value - step * np.rint(value / step)) > min(noise[place], step / 8)
            if misses > (1 - share) * len(values):
                break
        else:
            return step
    return 0.0
