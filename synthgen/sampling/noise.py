"""Each scenario's own random stream."""

import numpy as np

from synthgen.market.memory import filled, pooled

FLOATS_A_COUNT = 8  # Philox makes 256 bits from each value of its counter


class Noise:
    """Uniform draws. A scenario's depend on the seed and its number alone, however chunked.

    The seed is Philox's key, and the scenario a word of its counter. Setting that is far quicker than seeding anew.
    """

    def __init__(self, seed: int, scenarios: range, width: int, lanes: int) -> None:
        self.scenarios, self.width, self.lanes = scenarios, width, lanes
        self._generator, self._drawn = np.random.Generator(np.random.Philox(key=seed)), 0
        self._unused = self._generator.bit_generator.state

    def draw(self, bars: int) -> np.ndarray:
        """(groups, bars, width, lanes). Lanes past the last scenario hold zeros."""
        count, skipped = divmod(self._drawn, FLOATS_A_COUNT)
        self._drawn += bars * self.width
        groups = -(-len(self.scenarios) // self.lanes)
        floats = pooled((groups * self.lanes, skipped + bars * self.width), np.float32)
        floats[len(self.scenarios) :] = 0
        for lane, scenario in zip(floats, self.scenarios, strict=False):
            self._unused["state"]["counter"] = count, 0, scenario, 0
            self._generator.bit_generator.state = self._unused
            self._generator.random(dtype=np.float32, out=lane)
        by_lane = floats[:, skipped:].reshape(groups, self.lanes, bars, self.width).transpose(0, 2, 3, 1)
        return filled(by_lane.shape, by_lane, np.float32)
