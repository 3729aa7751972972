"""Forecasters: each learns from the past to tell the next bar's return from news and prices."""

from importlib import import_module
from typing import TYPE_CHECKING, Protocol, Self

import numpy as np

from synthgen.errors import SynthgenError, needs

if TYPE_CHECKING:
    from synthgen.news.forecasters.evidence import Evidence

FORECASTERS = {  # each one's module, class and arguments
    "words-svm": ("bags", "BagForecaster", "words", "svm"),
    "words-net": ("bags", "BagForecaster", "words", "net"),
    "events-svm": ("bags", "BagForecaster", "events", "svm"),
    "events-net": ("bags", "BagForecaster", "events", "net"),
    "eb-cnn": ("event_cnn", "EventCNN"),
    "paragraph-lstm": ("lstm", "ParagraphLSTM"),
    "sentiment-lstm": ("lstm", "SentimentLSTM"),
    "sentiment-var": ("var", "SentimentVAR"),
}
MEMORY = 64  # no forecast depends on more bars than these


class Forecaster(Protocol):
    reads_text: bool  # if not, counts, tone and prices are enough, and it can train and run on scenarios

    def fit(self, past: "Evidence") -> Self:
        """Learns from all of `past`, whose series share one model."""

    def predict(self, evidence: "Evidence") -> np.ndarray:
        """(bars, series): the next bar's expected return, from that row and earlier ones. NaN is no forecast."""


def open_forecaster(name: str, seed: int = 0) -> Forecaster:
    if name not in FORECASTERS:
        raise SynthgenError(f"There is no forecaster {name!r}. Choose one of {', '.join(FORECASTERS)}.")
    module, kind, *arguments = FORECASTERS[name]
    with needs("news"):
        return getattr(import_module(f"{__name__}.{module}"), kind)(*arguments, seed=seed)
