"""Runs many scenarios of the neural market at once, in torch, on any device."""

import atexit
import threading

import numpy as np
import torch

from synthgen.models.step import computing_on, one_thread, step, to_numpy, to_torch
from synthgen.sampling.layout import BLOCK
from synthgen.sampling.parameters import CHANNEL, Clock, Process, State, Stress

PIECE = 32  # bars whose noise and moves are on the device together

# torch's settings and the network's modules belong to the whole process. Nor may it end with a thread inside torch.
_TURN = threading.Lock()
atexit.register(_TURN.acquire)


class TorchRun:
    lanes = BLOCK

    def __init__(self, process: Process, start: State, device: str) -> None:
        self.scales, self.device = process.scales, device
        with _TURN, computing_on(device):
            self.process, self.state = to_torch(process), State(*(x[None] for x in to_torch(start)))

    def advance(self, clock: Clock, noise: np.ndarray, stress: Stress, moves: np.ndarray) -> None:
        for start in range(0, len(stress.jolts), PIECE):
            bars = slice(start, start + PIECE)
            with _TURN, computing_on(self.device), one_thread(), torch.no_grad():
                piece = Clock(*(x[bars] for x in clock)), noise[:, bars], stress._replace(jolts=stress.jolts[bars])
                moves[:, :, bars] = self._draw(*piece)

    def _draw(self, clock: Clock, noise: np.ndarray, stress: Stress) -> np.ndarray:
        scenarios, multiple, drawn = len(noise) * BLOCK, float(stress.multiple), []
        uniform = to_torch(np.ascontiguousarray(noise.transpose(0, 3, 1, 2))).flatten(0, 1).unbind(1)
        units, opens = to_torch(self.scales.units(clock)), to_torch(clock.kind == 1)
        drift, jolts = to_torch(stress.drift) / multiple, to_torch(stress.jolts) / multiple
        self.state = State(*(x.expand(scenarios, *x.shape[1:]) for x in self.state))
        for unit, opening, draws, jolt in zip(units, opens, uniform, jolts, strict=True):
            bar, _, self.state = step(self.process, self.state, unit, opening.expand(scenarios, 1), draws, drift, jolt)
            drawn.append(bar)
        moves = torch.stack(drawn)
        moves[..., :CHANNEL] *= multiple
        return to_numpy(moves.unflatten(1, (-1, BLOCK)).permute(1, 3, 0, 4, 2))
