"""Text scorers: each gives a text a sentiment from -1 to 1."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

DEFAULT = "rules"
CHARSCNN_FILE = "charscnn.safetensors"
_LABELS = {
    **dict.fromkeys(("negative", "very negative", "neg", "bearish", "bad", "1 star", "-1", "-1.0"), -1.0),
    **dict.fromkeys(("neutral", "neu", "3 stars", "0", "0.0"), 0.0),
    **dict.fromkeys(("positive", "very positive", "pos", "bullish", "good", "5 stars", "1", "1.0"), 1.0),
    **{"2 stars": -0.5, "4 stars": 0.5},
}


class Scorer(Protocol):
    def score(self, texts: Sequence[str]) -> np.ndarray:
        """One number a text, from -1 (bad news) to 1 (good news)."""


def open_scorer(name: str | Path = DEFAULT) -> Scorer:
    """`rules`, the folder of a trained CharSCNN, or the name or folder of a Hugging Face classifier."""
    if name == DEFAULT:
        from synthgen.news.scorers.rules import RuleScorer

        return RuleScorer()
    if Path(name, CHARSCNN_FILE).is_file():
        from synthgen.news.scorers.charscnn import CharSCNN

        return CharSCNN.load(Path(name))
    from synthgen.news.scorers.huggingface import HuggingFaceScorer

    return HuggingFaceScorer(str(name))


def label_values(labels: Sequence[str]) -> list[float] | None:
    """Each label from -1 to 1; None unless all are known, and some are good and some bad."""
    values = [_LABELS.get(label.strip().lower(), np.nan) for label in labels]
    return values if values and np.min(values) < 0 < np.max(values) else None
