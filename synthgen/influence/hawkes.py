"""A multivariate Hawkes process with exponential kernels, fitted to event times by maximum likelihood.

intensity_i(t) = baseline_i + sum over j, and j's events s < t, of adjacency_ij * decay * exp(-decay * (t - s))
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar

from synthgen.errors import SynthgenError
from synthgen.influence.hawkes_fit import HawkesFit
from synthgen.influence.solvers import SOLVERS, Likelihood, solve, stabilise
from synthgen.influence.timeline import MEMORY, Timeline, checked_events

NODES_TO_CHOOSE_DECAY = 16
LARGEST_MATRIX = 500_000_000  # float32 entries (2 GB): one node's events x nodes x decays, and nodes x nodes x decays


def fit_hawkes(
    events: Sequence[ArrayLike],
    decay: float | Sequence[float] | None = None,
    *,
    end: float | None = None,
    step: float = 0.0,
    solver: str = "em",
    sparsity: float = 0.0,
    allowed: ArrayLike | None = None,
    favoured: ArrayLike | None = None,
    threads: int | None = None,
) -> HawkesFit:
    """Fit one array of event times a node, watched from time 0 to `end` (by default the last event).

    decay: one rate, several, or None for the most likely one.
    step: the spacing of the grid that the times lie on, such as 1 for bar numbers. Tied events never excite each
        other, so on a grid the kernel's mass is spread over the later steps.
    solver: "em", "sgd", or "tick" (least squares; needs the tick extra).
    sparsity: weights within this many standard errors of zero are set to zero, and the others fitted again.
    allowed, favoured: a prior graph, as (nodes, nodes) matrices indexed like the adjacency. Only `allowed` entries
        are fitted; `favoured` holds the number of events credited to each entry beforehand.
    threads: by default one a core, or NUMBA_NUM_THREADS. The result does not depend on it.

    The result is always stable: its spectral radius is under 1.
    """
    times, end = checked_events(events, end)
    nodes = len(times)
    if solver not in (*SOLVERS, "tick"):
        raise SynthgenError(f"There is no solver {solver!r}. Choose em, sgd or tick.")
    if not (step >= 0 and sparsity >= 0):
        raise SynthgenError("step and sparsity cannot be negative. Leave them out, or give 0 or more.")
    if step and not all(np.allclose(own / step, np.round(own / step), rtol=0, atol=1e-3) for own in times):
        raise SynthgenError("Some event times are not multiples of step. Give the grid's true spacing, or no step.")
    if max(nodes, *map(len, times)) * nodes * np.size(1 if decay is None else decay) > LARGEST_MATRIX:
        raise SynthgenError(
            f"Too large: nodes x decays x the larger of nodes and one node's events may be at most {LARGEST_MATRIX:,}. "
            "Fit fewer nodes or a shorter stretch of time."
        )
    mask, credit = _checked_prior(allowed, nodes, 1) > 0, _checked_prior(favoured, nodes, 0)
    decay = _likeliest_decay(times, end, step, mask, credit) if decay is None else decay
    decays = np.atleast_1d(np.asarray(decay, float))
    if not (decays.size and np.all(np.isfinite(decays) & (decays > 0) & (decays * step < MEMORY))):
        raise SynthgenError(f"Each decay must be above 0, and under {MEMORY:g} a step. Leave it out to have it chosen.")

    if solver == "tick":
        if step or sparsity or end > max(own.max(initial=0) for own in times) or not mask.all() or credit.any():
            raise SynthgenError("The tick solver takes no end, step, sparsity or prior graph. Use em or sgd for those.")
        from synthgen.influence.tick_solver import fit_with_tick

        rows = list(fit_with_tick(times, decays, end))
    else:
        timeline = Timeline(times, decays, end, step)
        with ThreadPoolExecutor(threads or numba.config.NUMBA_NUM_THREADS) as pool:  # type: ignore[attr-defined]
            fits = pool.map(lambda i: fit_node(timeline, times[i], mask[i], credit[i], solver, sparsity), range(nodes))
            rows = [weights for weights, _ in fits]

    rates = np.array([len(own) for own in times]) / (end + step)
    weights = np.array(
        [stabilise(row, np.tile(rates, len(decays)), rate) for row, rate in zip(rows, rates, strict=True)]
    )
    adjacency = weights[:, 1:].reshape(nodes, len(decays), nodes).transpose(0, 2, 1)
    if np.ndim(decay):
        return HawkesFit(weights[:, 0], adjacency, decays, step)
    return HawkesFit(weights[:, 0], adjacency[..., 0], float(decays[0]), step)


def fit_node(
    timeline: Timeline,
    own: np.ndarray,
    allowed: np.ndarray,
    credit: np.ndarray,
    solver: str = "em",
    sparsity: float = 0,
) -> tuple[np.ndarray, float]:
    """One node's weights and objective. It needs no other node's result, so nodes can be fitted anywhere."""
    decays = len(timeline.decays)
    exposure = timeline.exposure * np.r_[True, np.tile(allowed, decays)]
    return solve(
        Likelihood(timeline.excitation(own), exposure, np.r_[0, np.tile(credit / decays, decays)]), solver, sparsity
    )


def _checked_prior(matrix: ArrayLike | None, nodes: int, default: float) -> np.ndarray:
    if matrix is None:
        return np.broadcast_to(default, (nodes, nodes))
    values = np.asarray(matrix, float)
    if values.shape != (nodes, nodes) or not np.all(np.isfinite(values) & (values >= 0)):
        raise SynthgenError(f"Give allowed and favoured as {nodes} x {nodes} matrices of numbers that are 0 or more.")
    return values


def _likeliest_decay(times: list[np.ndarray], end: float, step: float, mask: np.ndarray, credit: np.ndarray) -> float:
    """Search, on some of the nodes, from a tenth of the whole watch down to far below the gap between events."""
    sample = np.unique(np.linspace(0, len(times) - 1, NODES_TO_CHOOSE_DECAY).astype(int))

    def loss(log_decay: float) -> float:
        timeline = Timeline(times, np.exp([log_decay]), end, step)
        return -sum(fit_node(timeline, times[i], mask[i], credit[i])[1] for i in sample)

    fastest = 5 / step if step else 1000 * sum(map(len, times)) / end
    grid = np.linspace(np.log(min(10 / end, fastest / 10)), np.log(fastest), 14)
    best = int(np.argmin([loss(point) for point in grid]))
    bounds = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    return float(np.exp(minimize_scalar(loss, bounds=bounds, options={"xatol": 0.02}).x))
