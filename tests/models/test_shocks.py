import numpy as np

from synthgen.models.shocks import fit_shocks
from synthgen.sampling.parameters import BODY


def test_shocks_keep_nothing_of_the_order_of_history():
    rng = np.random.default_rng(0)
    market = rng.normal(size=500)
    values = market[:, None, None] + rng.normal(size=(500, 4, 5))
    values[..., 2], values[..., 3] = np.abs(values[..., 2]), np.tanh(values[..., 3])
    shocks = fit_shocks(values.astype(np.float32), np.zeros((500, 4), np.float32), rng)
    factor = shocks.common[:, BODY, 0]
    assert abs(np.corrcoef(factor, market)[0, 1]) < 0.2
    assert (np.diff(shocks.own[..., -1]) >= 0).all()
    assert (np.diff(shocks.common[:, -1, -1]) >= 0).all()
