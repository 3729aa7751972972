"""A bar's news as a bag of words or of event features (Ding, Zhang, Liu and Duan, 2014)."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.neural_network import MLPClassifier
from sklearn.svm import LinearSVC

from synthgen.errors import SynthgenError
from synthgen.news.forecasters.direction import DirectionForecaster
from synthgen.news.forecasters.evidence import Evidence
from synthgen.news.text import words

MOST_FEATURES = 5_000


class BagForecaster(DirectionForecaster):
    """TF-IDF of "words" or "events", into a linear "svm" or a "net" of two hidden layers."""

    def __init__(self, features: str, learner: str, seed: int = 0) -> None:
        super().__init__(seed)
        self.features, self.learner = features, learner
        self.weigher = TfidfVectorizer(analyzer=list, min_df=2, max_features=MOST_FEATURES, sublinear_tf=True)

    def _learn(self, past: Evidence, cells: np.ndarray, rose: np.ndarray) -> None:
        bags = self._bags(past, cells)
        try:
            weights = self.weigher.fit_transform(bags)
        except ValueError:
            raise SynthgenError(
                f"No {self.features} occur twice in the training news. Give more, in English."
            ) from None
        self.classifier: Any
        if self.learner == "svm":
            svm = LinearSVC(dual=False, random_state=self.seed)
            self.classifier = GridSearchCV(svm, {"C": [0.003, 0.03, 0.3]}, cv=TimeSeriesSplit(2))
        else:
            self.classifier = MLPClassifier(
                (32, 16), alpha=0.01, batch_size=min(len(cells) // 16, 256), learning_rate_init=0.003,
                early_stopping=True, validation_fraction=0.2, n_iter_no_change=4, random_state=self.seed,
            )  # fmt: skip
        self.classifier.fit(weights, rose)

    def _lean(self, evidence: Evidence, cells: np.ndarray) -> np.ndarray:
        weights = self.weigher.transform(self._bags(evidence, cells))
        if self.learner == "svm":  # the squared hinge makes its margin an estimate of this
            return self.classifier.decision_function(weights).clip(-1, 1)
        return 2 * self.classifier.predict_proba(weights)[:, 1] - 1

    def _bags(self, evidence: Evidence, cells: np.ndarray) -> list[list[str]]:
        stories = evidence.stories
        return bags_of(stories.cell, stories.text.map(words) if self.features == "words" else _features(stories), cells)


def bags_of(owners: pd.Series, terms: Any, cells: np.ndarray) -> list[list[str]]:
    """The terms of all the stories of each cell."""
    bags: dict[int, list[str]] = {cell: [] for cell in cells.tolist()}
    for cell, some in zip(owners.tolist(), terms, strict=True):
        bags.get(cell, []).extend(some)
    return list(bags.values())


def _features(stories: pd.DataFrame) -> list[list[str]]:
    """Each part of an event, the action with each neighbour, and the whole. The class stands in for a rare verb."""
    rows = stories[["actor", "action", "object", "action_class"]].fillna("").to_numpy().tolist()
    return [
        [f"{a}||", f"|{p}|", f"||{o}", f"|{kind}|", f"{a}|{kind}|", f"|{kind}|{o}", f"{a}|{kind}|{o}"] if p else []
        for a, p, o, kind in (map(str.lower, row) for row in rows)
    ]
