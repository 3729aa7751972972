import pandas as pd
import pytest

from synthgen import Dataset, SynthgenError, load


@pytest.mark.parametrize(("bars", "shard_rows"), [(550, 14_000), (550, 100_000), (30, 4000)])
@pytest.mark.parametrize(("scenarios", "first"), [([33, 3, 4], 130), ([17], 1), (range(35), None)])
def test_reading_gives_the_chosen_rows(daily_model, tmp_path, small_tiles, bars, shard_rows, scenarios, first):
    first = first and min(first, bars)
    dataset = daily_model.write(tmp_path, 35, bars, 1, workers=1, shard_rows=shard_rows)
    everything = pd.read_parquet(tmp_path / "bars").sort_values(["scenario", "symbol", "timestamp"])
    expected = everything[everything.scenario.isin(scenarios)].groupby(["scenario", "symbol"]).head(first or bars)
    pd.testing.assert_frame_equal(dataset.read(scenarios, first).to_pandas(), expected.reset_index(drop=True))


def test_only_the_shards_needed_are_opened_and_those_are_checked(daily_model, copy):
    (copy / "bars/part-00000.parquet").write_bytes((copy / "bars/part-00001.parquet").read_bytes())
    dataset = Dataset.open(copy)
    assert len(dataset.read([16, 39], 10)) == 2 * 4 * 10
    assert dataset.graph == daily_model.graph
    with pytest.raises(SynthgenError, match=r"part-00000\.parquet has changed"):
        dataset.read([0])


@pytest.mark.parametrize("scenarios", [[40], [-1], [], range(41)])
def test_scenarios_that_are_not_there_are_refused(daily_dataset, scenarios):
    with pytest.raises(SynthgenError, match="0 to 39"):
        daily_dataset.batches(scenarios)


@pytest.mark.parametrize("bars", [0, 301, 2.5])
def test_bars_that_are_not_there_are_refused(daily_dataset, bars):
    with pytest.raises(SynthgenError, match="Ask for 1 to 300"):
        daily_dataset.batches(bars=bars)


def test_columns_are_chosen_by_their_exact_names(daily_dataset):
    assert next(daily_dataset.batches(columns=["close", "symbol"])).schema.names[2:] == ["timestamp", "close"]
    with pytest.raises(SynthgenError, match="no column 'Close'"):
        next(daily_dataset.batches(columns=["Close"]))


def test_a_folder_that_is_no_dataset_is_refused(model_folder, tmp_path):
    with pytest.raises(SynthgenError, match="not a dataset: it is a model"):
        Dataset.open(model_folder)
    with pytest.raises(SynthgenError, match="not a dataset: there is no"):
        Dataset.open(tmp_path / "absent")
    with pytest.raises(SynthgenError, match="no dataset or model"):
        load(tmp_path)


@pytest.mark.parametrize("name", ["daily_model", "intraday_model"])
def test_short_scenarios_are_the_same_in_blocks_of_any_width(name, request, tmp_path):
    model, chosen = request.getfixturevalue(name), [0, 15, 16, 4095, 4096, 4200]
    wide = model.write(tmp_path / "wide", 4201, 3, workers=1)
    narrow = model.write(tmp_path / "narrow", 4201, 3, workers=1, shard_rows=6000)
    assert wide.plan.block == 4096 > narrow.plan.block
    assert wide.read(range(4201)) == narrow.read(range(4201))
    assert wide.read(chosen, 2) == narrow.read(chosen, 2)
