"""History as the network sees it: signals, targets, and the state before any bar."""

from collections.abc import Iterator
from itertools import accumulate

import torch
from torch import Tensor

from synthgen.models.network import describe, observe, predict
from synthgen.models.standard import Bars
from synthgen.models.step import hedged, log_scales, signals_of
from synthgen.sampling import parameters as at
from synthgen.sampling.parameters import BODY, CHANNEL, LOWER, SPLIT, UPPER, WICKS, Network, Scales, State

STRIDE = 16  # bars between stored states
ROWS_AT_ONCE = 1 << 17


def _filled(signals: Tensor) -> Tensor:
    """A missing bar is taken to be as unusual as the rest of the market's, with no return."""
    usual = signals.nanmean(0).nan_to_num()
    stand_in = usual + (signals - usual).nanmean(1, keepdim=True).nan_to_num()
    stand_in[..., : at.SIZES].clamp_(min=0)
    stand_in[..., at.RETURN : at.RETURN + 1] = 0
    return torch.where(signals.isnan(), stand_in, signals)


def _averages(signals: Tensor) -> Iterator[Tensor]:
    """Before each bar, and after the last."""
    return accumulate(signals, observe, initial=signals.mean(0)[:, None].repeat(1, len(at.DECAYS), 1))


class Replay:
    """Tensors are (bars, symbols, ...). Targets are NaN where a bar is missing; signals never are."""

    def __init__(self, bars: Bars, scales: Scales) -> None:
        self.unit = torch.as_tensor(scales.units(bars.clock))
        self.opening = torch.as_tensor(bars.clock.kind == 1)[:, None]
        self.present = torch.as_tensor(bars.present)
        self.rows = int(self.present.sum())
        self.sizes = torch.as_tensor(bars.sizes()) / self.unit
        self.standard = torch.as_tensor(bars.moves) / self.unit
        self.standard[..., CHANNEL:] = self.sizes[..., CHANNEL:].log() / torch.as_tensor(scales.swing)
        self.move = torch.as_tensor(bars.returns) / self.unit[..., BODY]
        signals = signals_of(self.standard, self.move, self.opening)
        usual_sizes = torch.stack([before[:, at.USUAL, 0] for before in _averages(_filled(signals[..., :1]))])
        self.signals = _filled(hedged(signals, usual_sizes[:-1], torch.as_tensor(scales.beta)))
        kept = (x for t, x in enumerate(_averages(self.signals)) if t % STRIDE == 0 or t == len(self))
        self.stored = torch.stack([*kept])

    def __len__(self) -> int:
        return len(self.signals)

    def windows(self, length: int, count: int, stop: int) -> Tensor:
        """(length, count): the times of random stretches that end before `stop`."""
        return STRIDE * torch.randint((stop - length) // STRIDE + 1, (count,)) + torch.arange(length)[:, None]

    def averages(self, times: Tensor) -> Tensor:
        """The averages before each of `times`, (bars, windows): runs that start at multiples of STRIDE."""
        return torch.stack([*accumulate(self.signals[times[:-1]], observe, initial=self.stored[times[0] // STRIDE])])

    @torch.no_grad()
    def run(self, network: Network) -> tuple[Tensor, State]:
        """The network's outputs before every bar, and its state after the last."""
        hidden = cell = self.signals.new_zeros(1, self.signals.shape[1], at.HIDDEN)
        outputs = []
        for features in self._features():
            output, hidden, cell = predict(network, features, hidden, cell)
            outputs.append(output[:, 0])
        return torch.cat(outputs), State(self.stored[-1], hidden[0], cell[0])

    def _features(self) -> Iterator[Tensor]:
        starts = torch.arange(0, len(self), STRIDE, device=self.signals.device)
        for some in starts.split(max(ROWS_AT_ONCE // STRIDE // self.signals.shape[1], 1)):
            times = (some + torch.arange(STRIDE, device=some.device)[:, None]).clamp(max=len(self) - 1)
            yield describe(self.averages(times)).transpose(0, 1).flatten(0, 1)[: len(self) - int(some[0]), None]

    def shocks(self, outputs: Tensor) -> Tensor:
        """(bars, symbols, fields): the surprises that would have made history, given the network's outputs."""
        values = self.standard.clone()
        values[..., BODY] -= outputs[..., at.MEAN] * (values[..., BODY] != 0)
        values[..., WICKS] = self.sizes[..., WICKS]
        values[..., CHANNEL:] -= outputs[..., at.EXPECTED :: 2]
        values /= log_scales(outputs, self.opening).exp()
        upper, lower = self.standard[..., UPPER], self.standard[..., LOWER]
        values[..., SPLIT] = (upper - lower) / (upper + lower)
        return values
