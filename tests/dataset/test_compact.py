from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import synthgen
from synthgen import Controls, SynthgenError
from synthgen.dataset.compact import with_prices


def test_it_reads_as_the_plain_layout_and_is_smaller(daily_model, daily_dataset, tmp_path):
    compact = daily_model.write(tmp_path, 40, 300, 1, workers=1, layout="compact", shard_rows=20_000)
    plain = synthgen.load(daily_dataset.folder)
    pd.testing.assert_frame_equal(synthgen.load(tmp_path), plain, check_exact=True)
    assert next(compact.batches([3], columns=["close"])).equals(next(daily_dataset.batches([3], columns=["close"])))
    stored = pd.read_parquet(tmp_path / "bars")
    np.testing.assert_allclose(stored.close_ticks * stored.tick, plain.close, rtol=1e-15)
    assert compact.manifest["bytes"] < 0.8 * daily_dataset.manifest["bytes"]
    with pytest.raises(SynthgenError, match="layout is compact there and plain here"):
        daily_model.write(tmp_path, 40, 300, 1, shard_rows=20_000)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.sampled_from([(1, 100), (5, 100), (25, 100), (3125, 1e5), (1, 1e8), (5, 1)]), st.floats(-0.9, 9))
def test_prices_come_back_exactly_as_the_tick_scales(daily_model, tick, drift):
    fitted, controls = daily_model.fitted, Controls(drift=drift)
    ticks, scale = np.tile(np.array(tick, float), (4, 1)), tick[0] / tick[1] / 0.01
    model = replace(fitted, quotes=fitted.quotes._replace(tick=ticks, close=fitted.quotes.close * scale))
    plain, compact = (next(model.batches(range(2), 1500, 0, controls, in_ticks=x)) for x in (False, True))
    assert with_prices(compact).equals(plain)
