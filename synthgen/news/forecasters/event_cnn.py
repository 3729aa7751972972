"""EB-CNN: event embeddings from a neural tensor network, read by day, week and month (Ding et al., 2015)."""

import numpy as np
import pandas as pd
import torch
from gensim.models import Word2Vec
from torch import Tensor, nn

from synthgen.errors import SynthgenError
from synthgen.news.forecasters.evidence import Evidence
from synthgen.news.forecasters.sequence import SequenceForecaster
from synthgen.news.text import words
from synthgen.news.training import batches, train

WIDTH = 24  # of words and of events
WEEK, MONTH = 5, 21  # bars
MOST_EVENTS = 30_000  # that the embedding is trained on
PARTS = ["actor", "action", "object"]


class EventCNN(SequenceForecaster):
    bars = MONTH

    def _prepare(self, past: Evidence) -> nn.Module:
        events = past.stories.dropna(subset="action").drop_duplicates("text")
        if len(events) < 10:
            raise SynthgenError("The training news has too few events for eb-cnn. Give more, in English.")
        # Events are sentences too, so that the base forms which they use have vectors.
        sentences = [words(text) for text in (*events.text, *map(" ".join, events[PARTS].fillna("").to_numpy()))]
        skip_gram = Word2Vec(
            sentences, vector_size=WIDTH, min_count=2, sg=1, epochs=passes(len(sentences)), workers=1, seed=self.seed
        )
        vectors = skip_gram.wv.vectors - skip_gram.wv.vectors.mean(0)
        vectors *= WIDTH**0.5 / np.linalg.norm(vectors, axis=1, keepdims=True)
        self.words = dict(zip(skip_gram.wv.index_to_key, vectors, strict=True))
        parts = self._parts(events)[torch.randperm(len(events))[:MOST_EVENTS]]
        self.tensors = _TensorNetwork()
        train(self.tensors, lambda batch: self.tensors.margin_loss(parts[batch]), len(parts), epochs=3)
        self.centre = self._embedded(parts).mean(0)
        return _DayWeekMonth()

    def _vectors(self, evidence: Evidence) -> np.ndarray:
        events = evidence.stories.dropna(subset="action")
        means = pd.DataFrame(self._embedded(self._parts(events)) - self.centre).groupby(events.cell.to_numpy()).mean()
        vectors = np.zeros((evidence.close.size, WIDTH), np.float32)
        vectors[means.index] = means
        return vectors.reshape(*evidence.close.shape, WIDTH)

    def _parts(self, events: pd.DataFrame) -> Tensor:
        """(events, 3, WIDTH): the mean word of each part."""
        codes, phrases = pd.factorize(events[PARTS].fillna("").to_numpy().ravel())
        means = np.zeros((len(phrases), WIDTH), np.float32)
        for mean, phrase in zip(means, phrases, strict=True):
            known = [self.words[word] for word in words(phrase) if word in self.words]
            mean += sum(known) / max(len(known), 1)
        return torch.from_numpy(means[codes].reshape(-1, 3, WIDTH))

    def _embedded(self, parts: Tensor) -> np.ndarray:
        with torch.no_grad():
            return torch.cat([self.tensors(parts[batch]) for batch in batches(np.arange(len(parts)))]).numpy()


def passes(texts: int) -> int:
    """Epochs for word and paragraph vectors: a small corpus needs more."""
    return int(np.clip(100_000 // texts, 3, 40))


class _TensorLayer(nn.Module):
    """tanh(left' T right + W [left; right] + b)"""

    def __init__(self) -> None:
        super().__init__()
        self.tensor, self.linear = nn.Linear(WIDTH**2, WIDTH, bias=False), nn.Linear(2 * WIDTH, WIDTH)

    def forward(self, left: Tensor, right: Tensor) -> Tensor:
        products = (left[:, :, None] * right[:, None]).flatten(1) / WIDTH**0.5
        return torch.tanh(self.tensor(products) + self.linear(torch.cat([left, right], 1)))


class _TensorNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.doing, self.done_to, self.whole = _TensorLayer(), _TensorLayer(), _TensorLayer()
        self.plausibility = nn.Linear(WIDTH, 1)

    def forward(self, parts: Tensor) -> Tensor:
        actor, action, target = parts.unbind(1)
        return self.whole(self.doing(actor, action), self.done_to(action, target))

    def margin_loss(self, parts: Tensor) -> Tensor:
        """An event should outscore itself with one part taken from another event."""
        swapped = nn.functional.one_hot(torch.arange(len(parts)) % 3, 3).bool()[..., None]
        real, corrupt = (self.plausibility(self(x)) for x in (parts, torch.where(swapped, parts.roll(1, 0), parts)))
        return torch.relu(1 - real + corrupt).mean()


class _DayWeekMonth(nn.Module):
    def __init__(self, filters: int = 8) -> None:
        super().__init__()
        self.week, self.month = nn.Conv1d(WIDTH, filters, 3), nn.Conv1d(WIDTH, filters, 3)
        self.head = nn.Sequential(nn.Linear(WIDTH + 2 * filters, 16), nn.Tanh(), nn.Linear(16, 1))

    def forward(self, bars: Tensor) -> Tensor:
        bars = bars.transpose(1, 2)
        week, month = self.week(bars[..., -WEEK:]).amax(2).tanh(), self.month(bars).amax(2).tanh()
        return self.head(torch.cat([bars[..., -1], week, month], 1))
