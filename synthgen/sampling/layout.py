"""How a run is cut into blocks of scenarios and chunks of bars."""

SAMPLER_VERSION = 2  # raised whenever the same model and seed would give other bars
BLOCK = 16  # scenarios that run together, one in each SIMD lane
CHUNK_ROWS = 1 << 20


def chunk_bars(symbols: int) -> int:
    """Bars in one batch: about a million rows for a full block."""
    return max(CHUNK_ROWS // (BLOCK * symbols), 1)
