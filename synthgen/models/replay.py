"""History as the network sees it: signals, targets, and the state before any bar."""

from collections.abc import Iterator

import torch
from torch import Tensor

from synthgen.models.network import describe, observe, predict
from synthgen.models.standard import Bars, units
from synthgen.models.step import log_scales, signals_of
from synthgen.sampling import parameters as at
from synthgen.sampling.parameters import BODY, CHANNEL, LOWER, SPLIT, UPPER, WICKS, Network, Scales, State

STRIDE = 16  # bars between stored states
ROWS_AT_ONCE = 1 << 17


class Replay:
    """Tensors are (bars, symbols, ...). Targets are NaN where a bar is missing; signals never are."""

    def __init__(self, bars: Bars, scales: Scales) -> None:
        self.unit = torch.from_numpy(units(scales, bars.clock))
        self.opening = torch.from_numpy(bars.clock.kind == 1)[:, None]
        self.present = torch.from_numpy(bars.present)
        self.sizes = torch.from_numpy(bars.sizes()) / self.unit
        self.standard = torch.from_numpy(bars.moves) / self.unit
        self.standard[..., CHANNEL:] = self.sizes[..., CHANNEL:].log() / torch.from_numpy(scales.swing)
        self.move = torch.from_numpy(bars.returns) / self.unit[..., BODY]
        signals = signals_of(torch.from_numpy(scales.beta), self.standard, self.move, self.opening)
        usual = signals.nanmean(0).nan_to_num()
        # A missing bar is taken to be as unusual as the rest of the market's, with no return.
        stand_in = usual + (signals - usual).nanmean(1, keepdim=True).nan_to_num()
        stand_in[..., : at.SIZES].clamp_(min=0)
        stand_in[..., at.RETURN] = 0
        self.signals = torch.where(signals.isnan(), stand_in, signals)

        averages, stored = usual[:, None].repeat(1, len(at.DECAYS), 1), []
        for t, bar in enumerate(self.signals):
            if t % STRIDE == 0:
                stored.append(averages)
            averages = observe(averages, bar)
        self.stored, self.last_averages = torch.stack(stored), averages

    def __len__(self) -> int:
        return len(self.signals)

    def averages(self, times: Tensor) -> Tensor:
        """The averages before each of `times`, (bars, windows): runs that start at multiples of STRIDE."""
        averages = [self.stored[times[0] // STRIDE]]
        for signals in self.signals[times[:-1]]:
            averages.append(observe(averages[-1], signals))
        return torch.stack(averages)

    @torch.no_grad()
    def run(self, network: Network) -> tuple[Tensor, State]:
        """The network's outputs before every bar, and its state after the last."""
        hidden = cell = torch.zeros(1, self.signals.shape[1], at.HIDDEN)
        outputs = []
        for features in self._features():
            output, hidden, cell = predict(network, features, hidden, cell)
            outputs.append(output[:, 0])
        return torch.cat(outputs), State(self.last_averages, hidden[0], cell[0])

    def _features(self) -> Iterator[Tensor]:
        starts = torch.arange(0, len(self), STRIDE)
        for some in starts.split(max(ROWS_AT_ONCE // STRIDE // self.signals.shape[1], 1)):
            times = (some + torch.arange(STRIDE)[:, None]).clamp(max=len(self) - 1)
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
