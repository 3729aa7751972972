"""News and prices into an LSTM (Akita, Yoshihara, Matsubara and Uehara, 2016)."""

import zlib

import numpy as np
import torch
from gensim.models.doc2vec import Doc2Vec, TaggedDocument, train_document_dbow, train_document_dm
from torch import Tensor, nn

from synthgen.errors import SynthgenError
from synthgen.news.forecasters.bags import bags_of
from synthgen.news.forecasters.event_cnn import passes
from synthgen.news.forecasters.evidence import Evidence
from synthgen.news.forecasters.sequence import SequenceForecaster
from synthgen.news.text import words

WIDTH = 16  # of each kind of paragraph vector
HIDDEN = 16
INFERENCE_RATES = np.linspace(0.1, 0.01, 5)


class SentimentLSTM(SequenceForecaster):
    """Reads each bar's tone and count."""

    reads_text = False
    bars = 5

    def _prepare(self, past: Evidence) -> nn.Module:
        return _Network(2)

    def _vectors(self, evidence: Evidence) -> np.ndarray:
        return evidence.signals


class ParagraphLSTM(SequenceForecaster):
    """Reads each bar's headlines as one paragraph, by both PV-DM and PV-DBOW."""

    bars = 5

    def _prepare(self, past: Evidence) -> nn.Module:
        paragraphs = [TaggedDocument(terms, [number]) for number, terms in enumerate(_paragraphs(past)[1])]
        settings = {"vector_size": WIDTH, "min_count": 2, "epochs": passes(len(past.stories)), "sample": 0}
        try:
            self.models = [Doc2Vec(paragraphs, dm=dm, workers=1, seed=self.seed, **settings) for dm in (0, 1)]
        except RuntimeError:
            raise SynthgenError("No word occurs twice in the training news. Give more.") from None
        inferred = self._inferred(_paragraphs(past)[1][-2000:])
        self.centre = inferred.mean(0)
        return _Network(2 * WIDTH)

    def _vectors(self, evidence: Evidence) -> np.ndarray:
        cells, paragraphs = _paragraphs(evidence)
        vectors = np.zeros((evidence.close.size, 2 * WIDTH), np.float32)
        vectors[cells] = self._inferred(paragraphs) - self.centre
        return np.concatenate([evidence.signals[..., :1], vectors.reshape(*evidence.close.shape, -1)], -1)

    def _inferred(self, paragraphs: list[list[str]]) -> np.ndarray:
        """Unlike gensim's `infer_vector`, this gives a paragraph the same vector in any order and any process."""
        vectors, unlocked = np.zeros((len(paragraphs), 2, 1, WIDTH), np.float32), np.ones(1, np.float32)
        frozen = {"learn_words": False, "learn_hidden": False, "doctags_lockf": unlocked}
        for pair, terms in zip(vectors, paragraphs, strict=True):
            for vector, model, step in zip(pair, self.models, (train_document_dbow, train_document_dm), strict=True):
                model.random.seed(zlib.crc32(" ".join(terms).encode()))
                for rate in INFERENCE_RATES:
                    step(model, terms, [0], rate, doctag_vectors=vector, **frozen)
        return vectors.reshape(-1, 2 * WIDTH)


def _paragraphs(evidence: Evidence) -> tuple[np.ndarray, list[list[str]]]:
    cells = evidence.stories.cell.unique()
    return cells, bags_of(evidence.stories.cell, evidence.stories.text.map(words), cells)


class _Network(nn.Module):
    """The return, which comes first, and the news are given the same width, so that neither drowns the other."""

    def __init__(self, news: int) -> None:
        super().__init__()
        self.price, self.news = nn.Linear(1, HIDDEN // 2), nn.Linear(news, HIDDEN // 2)
        self.lstm, self.head = nn.LSTM(HIDDEN, HIDDEN, batch_first=True), nn.Linear(HIDDEN, 1)

    def forward(self, bars: Tensor) -> Tensor:
        states, _ = self.lstm(torch.cat([self.price(bars[..., :1]), self.news(bars[..., 1:])], -1))
        return self.head(states[:, -1])
