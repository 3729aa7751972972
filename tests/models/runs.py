from types import SimpleNamespace

import numpy as np
import pyarrow as pa

from synthgen.sampling.controls import Controls


def run(model, scenarios, bars, seed=1, **controls):
    """Each column as a (scenarios, symbols, bars) array, with the log `returns` between closes."""
    table = pa.Table.from_batches(model.batches(range(scenarios), bars, seed, Controls(**controls)))
    order = np.lexsort((table["symbol"].combine_chunks().indices.to_numpy(), table["scenario"].to_numpy()))
    columns = {
        name: table[name].to_numpy()[order].reshape(scenarios, len(model.symbols), bars)
        for name in table.column_names[2:]
    }
    with np.errstate(invalid="ignore", divide="ignore"):
        return SimpleNamespace(**columns, returns=np.diff(np.log(columns["close"])))


def mean_correlation(returns):
    pairs = np.triu_indices(returns.shape[1], 1)
    return np.mean([np.corrcoef(scenario)[pairs] for scenario in returns])


def assert_valid(bars):
    assert np.isfinite(bars.high).all()
    assert (bars.low <= np.minimum(bars.open, bars.close)).all()
    assert (bars.high >= np.maximum(bars.open, bars.close)).all()
    assert (bars.volume >= 0).all()
    assert (np.diff(bars.timestamp) > np.timedelta64(0, "us")).all()
