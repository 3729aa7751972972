"""How a run is cut into blocks of scenarios and chunks of bars."""

SAMPLER_VERSION = 4  # raised whenever the same model and seed would give other bars
BLOCK = 16  # scenarios that run together, one in each SIMD lane
CHUNK_ROWS = 1 << 20
SHORT_BLOCK_ROWS, WIDEST_BLOCK = 1 << 16, 4096
FEW_SCENARIOS, LONG_SCENARIO_ROWS = 3, 1 << 20


def block_scenarios(scenario_rows: int, most_rows: int) -> int:
    """Scenarios in one batch: short ones are gathered until they outweigh what a batch costs in Python."""
    return max(min(min(most_rows, SHORT_BLOCK_ROWS) // scenario_rows, WIDEST_BLOCK) // BLOCK, 1) * BLOCK


def chunk_bars(symbols: int) -> int:
    """Bars in one batch: about a million rows for a full block."""
    return max(CHUNK_ROWS // (BLOCK * symbols), 1)


def lanes_for(scenarios: int, scenario_rows: int) -> int:
    """Few scenarios are quicker one by one, with the same result. Only long ones repay compiling the kernel for it."""
    return 1 if scenarios <= FEW_SCENARIOS and scenario_rows >= LONG_SCENARIO_ROWS else BLOCK
