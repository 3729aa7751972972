"""A vector autoregression on returns, tone and the amount of news."""

from typing import Self

import numpy as np
from statsmodels.tsa.vector_ar.var_model import VAR

from synthgen.errors import SynthgenError
from synthgen.news.forecasters.direction import FEWEST
from synthgen.news.forecasters.evidence import Evidence

MOST_LAGS = 5


class SentimentVAR:
    """One regression for all series, with as many lags as Akaike's criterion asks for."""

    reads_text = False

    def __init__(self, seed: int = 0) -> None:
        """It draws nothing, so the seed is unused."""

    def fit(self, past: Evidence) -> Self:
        # The series are put end to end, which mixes two of them in a few rows of each.
        rows = past.signals.transpose(1, 0, 2)[np.isfinite(past.returns / past.usual_size).T].astype(float)
        if len(rows) < FEWEST or not rows[:, :2].std(0).all():
            raise SynthgenError(f"sentiment-var needs {FEWEST} bars in which prices and tone vary. Give more news.")
        self.varying = np.ptp(rows, axis=0) > 0
        model = VAR(rows[:, self.varying])
        fitted = model.fit(max(model.select_order(MOST_LAGS).aic, 1))
        self.intercept, self.slopes = fitted.intercept[0], fitted.coefs[:, 0]
        return self

    def predict(self, evidence: Evidence) -> np.ndarray:
        expected, signals = np.full(evidence.close.shape, self.intercept), evidence.signals[..., self.varying]
        for lag, slopes in enumerate(self.slopes[: len(evidence)]):
            expected[lag:] += signals[: len(evidence) - lag] @ slopes
        return expected * evidence.usual_size
