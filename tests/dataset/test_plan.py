import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthgen.dataset.plan import SHARD_ROWS, Plan
from synthgen.errors import SynthgenError
from synthgen.sampling.layout import BLOCK, chunk_bars


def usual_plan(scenarios, bars, symbols):
    return Plan(scenarios, bars, symbols, BLOCK, chunk_bars(symbols))


@st.composite
def plans(draw):
    scenarios, bars, symbols, chunk = (draw(st.integers(1, most)) for most in (70, 60, 5, 25))
    shard_rows = BLOCK * symbols * chunk + draw(st.integers(0, 6000))
    return Plan(scenarios, bars, symbols, BLOCK, chunk, shard_rows, page_shards=draw(st.integers(1, 12)))


@given(plans())
@settings(derandomize=True, deadline=None)
def test_tiles_fill_the_shards_in_order_with_no_gap(plan):
    filled = {}
    for block in range(-(-plan.scenarios // BLOCK)):
        for bar in range(0, plan.bars, plan.chunk_bars):
            shard, rows = plan.locate(block, bar)
            assert shard >= max(filled, default=0)
            assert rows.start == filled.get(shard, 0)
            filled[shard] = rows.stop
    assert filled == {shard: plan.rows_in(shard) for shard in range(plan.shards)}
    assert sum(filled.values()) == plan.rows
    assert max(filled.values()) <= plan.shard_rows
    paths = [plan.path(shard) for shard in range(plan.shards)]
    assert paths == sorted(set(paths))


@pytest.mark.parametrize("shape", [(256, 16_000, 24), (440, 4576, 50), (100_000, 252, 5)])
def test_ordinary_jobs_have_many_tasks(shape):
    assert 16 <= usual_plan(*shape).tasks <= 1024


def test_long_scenarios_are_split_in_time():
    plan = usual_plan(BLOCK, 1_000_000, 24)
    assert plan.tasks == 1
    assert SHARD_ROWS / 2 < plan.rows_in(0) <= SHARD_ROWS


def test_petabytes_are_planned_without_listing():
    plan = usual_plan(50_000_000, 20_000, 500)
    assert plan.shards > 30_000_000
    assert plan.path(0) < plan.path(99_999) < plan.path(plan.shards - 1)
    assert plan.path(10_000) == "bars/page=0001/part-00010000.parquet"


@pytest.mark.parametrize("shape", [(0, 10, 4), (2**31, 10, 4), (10, 0, 4)])
def test_impossible_sizes_are_refused(shape):
    with pytest.raises(SynthgenError, match="Ask for"):
        usual_plan(*shape)


def test_shards_smaller_than_a_tile_are_refused():
    with pytest.raises(SynthgenError, match="at least 320"):
        Plan(8, 10, 4, 8, 100, shard_rows=319)
