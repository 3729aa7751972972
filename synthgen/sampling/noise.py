"""Each scenario's own random stream."""

import numpy as np

from synthgen.sampling.layout import BLOCK


class Noise:
    """Uniform draws for one block. A scenario's depend on the seed and its number alone, however they are chunked."""

    def __init__(self, seed: int, scenarios: range, width: int) -> None:
        self.streams = [np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(k,))) for k in scenarios]
        self.width = width

    def draw(self, bars: int) -> np.ndarray:
        """(bars, width, BLOCK)"""
        noise = np.zeros((BLOCK, bars, self.width), np.float32)
        for lane, stream in zip(noise, self.streams, strict=False):
            stream.random(dtype=np.float32, out=lane)
        return np.ascontiguousarray(noise.transpose(1, 2, 0))
