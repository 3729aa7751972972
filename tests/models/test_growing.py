import numpy as np
import pytest

from synthgen.errors import SynthgenError
from synthgen.models.fitted import FittedModel
from tests.models.runs import assert_valid, mean_correlation, run


@pytest.mark.parametrize("size", [1, 3, 200])
def test_invented_symbols_make_a_market_like_the_real_one(model, size, tmp_path):
    if model.kind == "hawkes":
        with pytest.raises(SynthgenError, match="cannot invent"):
            model.grown(size)
        return
    model.grown(size, seed=5).save(tmp_path)
    grown = FittedModel.load(tmp_path)
    assert grown.digest == model.grown(size, seed=5).digest != model.grown(size, seed=6).digest
    assert len(set(grown.symbols) - set(model.symbols)) == size
    bars, real = run(grown, 16, 1500), run(model, 16, 1500)
    assert_valid(bars)
    assert np.median(bars.returns.std(2)) == pytest.approx(np.median(real.returns.std(2)), rel=0.25)
    if size == 200:
        assert mean_correlation(bars.returns) == pytest.approx(mean_correlation(real.returns), abs=0.06)
        assert (np.corrcoef(bars.returns[0]) - np.eye(size)).max() < 0.85
        assert len(np.unique(bars.close[0, :, 0])) > 190
        assert len(grown.dynamics.process.network.edge_source) == 100
