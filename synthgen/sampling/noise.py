"""Each scenario's own random stream."""

import numpy as np

from synthgen.sampling.layout import BLOCK


class Noise:
    """Uniform draws for whole blocks. A scenario's depend on the seed and its number alone, however chunked."""

    def __init__(self, seed: int, scenarios: range, width: int) -> None:
        self.streams = [np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(k,))) for k in scenarios]
        self.width, self.lanes = width, len(scenarios) + -len(scenarios) % BLOCK

    def draw(self, bars: int) -> np.ndarray:
        """(bars, width, lanes)"""
        noise = np.zeros((self.lanes, bars, self.width), np.float32)
        for lane, stream in zip(noise, self.streams, strict=False):
            stream.random(dtype=np.float32, out=lane)
        noise = noise.transpose(1, 2, 0)
        return np.ascontiguousarray(noise) if self.lanes == BLOCK else noise  # only the kernel needs lanes together
