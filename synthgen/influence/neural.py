"""A neural Hawkes process on bars. Unlike the exponential kernel, it lets an event make others less likely."""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np
import torch
from torch import nn

from synthgen.errors import SynthgenError
from synthgen.influence.events import KINDS, Events
from synthgen.influence.graph import InfluenceGraph

MOST_SYMBOLS = 200  # attention joins every pair
FEWEST_BARS = 500
UNITS = 12
GAIN_SCALE = 3  # lets each pair's own gain learn as fast as the shared weights do
STRETCH, RUN_IN, BATCH = 96, 32, 8  # bars in a training sample, those of them left unscored, samples in a step
CHUNK = 512  # bars scored at a time
CHECK_EVERY = 25  # steps


class NeuralHawkes(nn.Module):
    """One LSTM, shared by all symbols, remembers each one's events; each symbol attends to the others' memories.

    intensity_i = softplus(baseline_i + read(memory_i, sum over j of attention_ij * gain_ij * memory_j))
    """

    def __init__(self, rates: np.ndarray) -> None:
        super().__init__()
        symbols = len(rates)
        self.baseline = nn.Parameter(torch.tensor(np.log(rates), dtype=torch.float32))
        self.lstm = nn.LSTM(len(KINDS), UNITS)
        self.query, self.key = nn.Linear(UNITS, 4), nn.Linear(UNITS, 4)
        self.affinity = nn.Parameter(torch.zeros(symbols, symbols))
        self.gain = nn.Parameter(torch.zeros(symbols, symbols))  # below -1 / GAIN_SCALE, a source inhibits
        self.read = nn.Sequential(nn.Linear(2 * UNITS, 2 * UNITS), nn.Tanh(), nn.Linear(2 * UNITS, len(KINDS)))

    def forward(self, fired: torch.Tensor) -> torch.Tensor:
        """(bars, samples, symbols, kinds) events to their intensities, each from earlier bars alone."""
        earlier = torch.cat([torch.zeros_like(fired[:1]), fired[:-1]])
        memories = self.lstm(earlier.flatten(1, 2))[0].unflatten(1, fired.shape[1:3])
        return torch.cat([self._attend(memory) for memory in memories.split(CHUNK)])

    def _attend(self, memory: torch.Tensor) -> torch.Tensor:
        scores = self.query(memory) @ self.key(memory).mT + self.affinity - 1e4 * torch.eye(len(self.gain))
        heard = (scores.softmax(dim=-1) * (1 + GAIN_SCALE * self.gain)) @ memory
        return nn.functional.softplus(self.baseline + self.read(torch.cat([memory, heard], dim=-1)))

    def intensity(self, fired: np.ndarray) -> np.ndarray:
        """Shaped like these (symbols, kinds, bars) events."""
        with torch.no_grad():
            return self(_by_bar(fired)[:, None])[:, 0].permute(1, 2, 0).numpy()

    def effects(self, events: Events) -> np.ndarray:
        """[target, source]: the target's events that each event of the source adds. Negative where it inhibits."""
        expected, columns = self.intensity(events.fired), []
        for source in range(len(events.fired)):
            silenced = events.fired.copy()
            silenced[source] = False
            added = (expected - self.intensity(silenced)) * events.watched[:, None]
            columns.append(added.sum(axis=(1, 2)) / max(events.fired[source].sum(), 1))
        return np.column_stack(columns)

    def graph(self, events: Events, symbols: Sequence[str], threshold: float = 0.05) -> InfluenceGraph:
        """The edges whose effect, of either sign, exceeds `threshold`, weighted by its size. They are not pruned."""
        sizes = np.abs(self.effects(events)) * (1 - np.eye(len(symbols)))
        target, source = np.nonzero(sizes > threshold)
        return InfluenceGraph(tuple(symbols), source, target, sizes[target, source], np.ones(len(source)))


def fit_neural_hawkes(events: Events, seed: int = 0, steps: int = 400) -> NeuralHawkes:
    """Maximise the likelihood of the first 85% of the bars, and keep the weights that do best on the rest."""
    symbols, _, bars = events.fired.shape
    if symbols > MOST_SYMBOLS or bars < FEWEST_BARS:
        raise SynthgenError(
            f"A neural Hawkes process takes at most {MOST_SYMBOLS} symbols and at least {FEWEST_BARS} bars, "
            f"not {symbols:,} and {bars:,}. Give fewer symbols or a longer history."
        )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        model = NeuralHawkes((events.fired.sum(axis=2) + 0.5) / (events.watched.sum(axis=1)[:, None] + 10))
    rng, split = np.random.default_rng(seed), int(0.85 * bars)
    fired, watched, check = _by_bar(events.fired), _by_bar(events.watched[:, None]), events[split - RUN_IN :]
    optimiser = torch.optim.Adam(model.parameters(), lr=0.02)
    best, best_score = model, -np.inf
    for step in range(1, steps + 1):
        rows = torch.tensor(np.arange(STRETCH)[:, None] + rng.integers(split - STRETCH, size=BATCH))
        intensity = model(fired[rows])
        loss = ((intensity - fired[rows] * intensity.clamp(min=1e-9).log()) * watched[rows])[RUN_IN:].mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.param_groups[0]["lr"] = 0.02 * (1.02 - step / steps)
        optimiser.step()
        if step % CHECK_EVERY == 0:
            score = check.log_likelihood(model.intensity(check.fired))[RUN_IN:].sum()
            if score > best_score:
                best, best_score = deepcopy(model), score
    return best


def _by_bar(flags: np.ndarray) -> torch.Tensor:
    return torch.tensor(flags, dtype=torch.float32).permute(2, 0, 1)
