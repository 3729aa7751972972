"""Every target's trial, over all windows of time.

Over several windows, the trials advance in rounds. In each, a piece sums the scores of a block of targets over a span
of windows, and the sums decide which source each target is given next.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from itertools import islice
from operator import add
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from synthgen.influence.factors import NetMarket
from synthgen.influence.granger import Regression, Rows, Scores
from synthgen.influence.pieces import Spread, cut, target_blocks
from synthgen.influence.trial import Evidence, Trial, regroup

MOST_SPANS = 128
STRETCHES_A_SPAN = 16


def weigh_candidates(markets: Sequence[NetMarket], candidates: list[np.ndarray], spread: Spread) -> list[Evidence]:
    trials = [Trial(target, Rows.all_of(sources)) for target, sources in enumerate(candidates)]
    if len(markets) == 1:
        blocks = spread(partial(_hold_trials, markets), [trials[block] for block in target_blocks(len(trials))])
        return [evidence for block in blocks for evidence in block]

    def gather(trials: list[Trial], look: Callable[..., Any], join: Callable[..., Any]) -> Iterator[tuple[Trial, Any]]:
        """Each trial that some window can test, with the join of what `look` sees in those windows."""
        blocks = [trials[block] for block in target_blocks(len(trials))]
        spans = cut(len(markets), -(-len(markets) // MOST_SPANS))
        work = partial(_look_over, markets, look, join)
        pieces = iter(spread(work, [(block, span) for block in blocks for span in spans]))
        for block in blocks:
            for trial, *seen in zip(block, *islice(pieces, len(spans)), strict=True):
                if seen := [part for part in seen if part is not None]:
                    yield trial, join(seen)

    opened = []
    for trial, scores in gather(trials, _scores, _sum):
        trial.open(scores, trial.rows.promising(scores.z))
        opened.append(trial)
    while unsettled := [trial for trial in opened if trial.waiting.any()]:
        for trial, scores in gather(unsettled, _scores, _sum):
            trial.resume(scores)
    heard = gather([trial for trial in opened if trial.findings], Trial.stretches, _chain)
    return [evidence for trial, stretches in heard for evidence in trial.evidence(stretches)]


def _hold_trials(markets: Sequence[NetMarket], trials: list[Trial]) -> list[Evidence]:
    """With one window, a trial runs to its end while its regression is at hand."""
    market, evidence = markets[0], []
    with threadpool_limits(1):  # the matrices are small, and threads would mostly wait for each other
        for trial in trials:
            if first := Regression.of(market, trial.target, trial.rows, shortlist=True):
                trial.rows, regression = first.rows, first
                trial.open(first.scores())
                while trial.waiting.any():
                    regression = regression.given(trial.given[-1])
                    trial.resume(regression.scores())
                evidence += trial.evidence(trial.stretches(first))
    return evidence


def _look_over(
    markets: Sequence[NetMarket], look: Callable[..., Any], join: Callable[..., Any], piece: tuple[list[Trial], slice]
) -> list[Any]:
    trials, span = piece
    seen: list[list[Any]] = [[] for _ in trials]
    with threadpool_limits(1):
        for market in markets[span]:
            for trial, parts in zip(trials, seen, strict=True):
                if regression := Regression.of(market, trial.target, trial.rows):
                    parts.append(look(trial, regression))
    return [join(parts) if parts else None for parts in seen]


def _scores(trial: Trial, regression: Regression) -> Scores:
    return reduce(Regression.given, trial.given, regression).scores()


def _sum(parts: list[Scores]) -> Scores:
    return reduce(add, parts)


def _chain(parts: list[np.ndarray]) -> np.ndarray:
    return np.array([regroup(own, STRETCHES_A_SPAN) for own in np.concatenate(parts, axis=1)])
