import numba
import numpy as np
import pytest
from scipy.special import expit

from synthgen.sampling import functions
from synthgen.sampling.lanes import as_lanes
from synthgen.sampling.layout import BLOCK


@pytest.mark.parametrize(
    ("function", "exact", "values", "tolerance"),
    [
        (functions.exp, np.exp, np.linspace(-5, 5, 64 * BLOCK), {"rtol": 1e-5}),
        (functions.log, np.log, np.geomspace(1e-6, 1e6, 64 * BLOCK), {"atol": 3e-6}),
        (functions.tanh, np.tanh, np.linspace(-20, 20, 64 * BLOCK), {"atol": 1e-4}),
        (functions.sigmoid, expit, np.linspace(-20, 20, 64 * BLOCK), {"atol": 1e-4}),
    ],
)
def test_lane_functions_match_numpy(function, exact, values, tolerance):
    @numba.njit
    def apply(array, width):
        lanes = as_lanes(array, width)
        for row in range(len(lanes)):
            lanes[row] = function(lanes[row])

    found = values.astype(np.float32)
    expected = exact(found.astype(float))
    apply(found, (0,) * BLOCK)
    np.testing.assert_allclose(found, expected, **tolerance)
