"""A stranger's model has a right checksum, whatever its arrays hold."""

from dataclasses import replace

import numpy as np
import pytest

from synthgen import SynthgenError
from synthgen.influence.graph import InfluenceGraph
from synthgen.market.days import Holidays, Period
from synthgen.models.fitted import FittedModel
from synthgen.models.validation import validate
from tests.security.user import run

FREE = {("common", 3, 0), ("bars", 2, 0), ("own", 3, 1), ("loadings", 2, 1)}  # name, axes, an axis of any length


@pytest.fixture(params=["daily_model", "intraday_model"])
def model(request):
    return request.getfixturevalue(request.param).fitted


def changes(nest, change, name=""):
    """The nest with each of its arrays changed in turn, and that array's name."""
    if isinstance(nest, np.ndarray):
        if (changed := change(nest, name)) is not None:
            yield name, changed
        return
    for field in nest._fields:
        for leaf, changed in changes(getattr(nest, field), change, field):
            yield leaf, nest._replace(**{field: changed})


def with_last(value):
    def change(array, _):
        if array.size and (array.dtype.kind == "i") == isinstance(value, int):
            array = array.copy()
            array.flat[-1] = value
            return array
        return None

    return change


def longer(axis):
    def change(array, name):
        if axis < array.ndim and (name, array.ndim, axis) not in FREE:
            return np.pad(array, [(0, int(k == axis)) for k in range(array.ndim)])
        return None

    return change


CHANGES = {
    **{f"axis {axis} longer": longer(axis) for axis in range(4)},
    "empty": lambda array, _: array[:0] if len(array) else None,
    "another axis": lambda array, _: array[None],
    "another type": lambda array, _: array.astype(np.int8),
    "not a number": with_last(np.nan),
    "infinite": with_last(np.inf),
    "negative index": with_last(-1),
    "index too large": with_last(2**62),
}


@pytest.mark.parametrize("change", CHANGES)
def test_every_array_is_checked(model, change):
    validate(model)
    tried = 0
    for part in "quotes", "growth", "dynamics":
        for name, changed in changes(getattr(model, part), CHANGES[change]):
            with pytest.raises(ValueError, match=part):
                validate(replace(model, **{part: changed}))
                pytest.fail(f"{part}: {name} passed")
            tried += 1
    assert tried


@pytest.mark.parametrize(
    ("name", "value"),
    [("loadings", 1.0), ("baseline", -1.0), ("rate", 3.0), ("memory", -1.0), ("spans", 0), ("close", -1.0)],
)
def test_values_that_would_send_a_kernel_astray(intraday_model, tmp_path, name, value):
    model, part = intraday_model.fitted, "quotes" if name == "close" else "dynamics"
    changed = dict(changes(getattr(model, part), with_last(value)))[name]
    replace(model, **{part: changed}).save(tmp_path / "model")
    with pytest.raises(SynthgenError, match=f"damaged.*{name}"):
        run("generate", tmp_path / "model", "--out", tmp_path / "out", "--scenarios", 1, "--bars", 5)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "calendar",
    [
        {"zone": "dateutil/../../outside"},
        {"clock": "/outside"},
        {"step": 0},
        {"step": 1.5},
        {"times": ()},
        {"times": (5, 1)},
        {"week": ((0, 0),) * 7},
        {"week": ((0, 10**9),) * 7},
        {"week": ((0, 1),) * 6},
        {"holidays": Holidays(1, 10**12, ())},
        {"holidays": Holidays(2020, 2021, ((0, 0, 0),))},
        {"period": Period("day", 0, 0)},
    ],
)
def test_an_odd_calendar(model, tmp_path, calendar):
    replace(model, calendar=replace(model.calendar, **calendar)).save(tmp_path)
    with pytest.raises(SynthgenError, match=r"damaged.*calendar"):
        FittedModel.load(tmp_path)


def test_an_odd_graph_or_name(model, tmp_path):
    symbols = model.symbols
    for fields in (
        {"graph": InfluenceGraph(symbols, [0], [len(symbols)], [1], [1])},
        {"graph": InfluenceGraph(symbols, [-1], [0], [1], [1])},
        {"graph": InfluenceGraph(symbols, [0], [1], [], [1])},
        {"graph": InfluenceGraph.empty(symbols[1:])},
        {"graph": InfluenceGraph.empty([symbols[1], *symbols[1:]])},
        {"graph": InfluenceGraph.empty([7, *symbols[1:]])},
        {"channels": ("close", *model.channels[1:])},
        {"last_time": np.datetime64("NaT")},
    ):
        replace(model, **fields).save(tmp_path)
        with pytest.raises(SynthgenError, match="damaged"):
            FittedModel.load(tmp_path)


def test_a_link_out_of_the_folder_is_not_followed(model, tmp_path):
    model.save(folder := tmp_path / "model")
    (folder / "arrays.safetensors").rename(tmp_path / "outside")
    (folder / "arrays.safetensors").symlink_to("../outside")
    with pytest.raises(SynthgenError, match="leads outside"):
        FittedModel.load(folder)
