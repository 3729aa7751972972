"""tick's least-squares Hawkes learner, as a second opinion."""

import numpy as np

from synthgen.errors import SynthgenError


def fit_with_tick(times: list[np.ndarray], decays: np.ndarray, end: float) -> np.ndarray:
    """One row a node: its baseline, then its weights by decay and source."""
    try:
        from tick.hawkes import HawkesSumExpKern
    except ImportError as error:
        raise SynthgenError("The tick solver is not installed. Run: pip install 'synthgen[tick]'") from error
    unit = end * len(times) / sum(map(len, times))  # tick stops far from the optimum unless rates are near 1
    learner = HawkesSumExpKern(decays * unit, penalty="l2", C=1e6, max_iter=2000, tol=1e-8)
    learner.fit([own / unit for own in times])
    return np.column_stack([learner.baseline / unit, *learner.adjacency.transpose(2, 0, 1)])
