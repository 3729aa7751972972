import json
from dataclasses import replace
from pathlib import PurePosixPath, PureWindowsPath

import backtrader
import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import synthgen
from synthgen import Model, SynthgenError
from synthgen.dataset.export import FORMATS, export
from synthgen.dataset.names import file_stems
from tests.commands import snapshot

FIELDS = ["open", "high", "low", "close", "volume"]


@pytest.fixture(params=["daily_dataset", "intraday_dataset"])
def dataset(request):
    return request.getfixturevalue(request.param)


def series(dataset, bars=None):
    return dataset.read([1], bars).to_pandas().query("symbol == 'S01'").reset_index(drop=True)


def exported(out, name):
    (path,) = out.glob(f"scenario-*1/{name}")
    return path


@pytest.mark.filterwarnings("ignore:Jupyter", "ignore:Some trades remain open")
def test_backtesting_py_trades_on_it(dataset, tmp_path):
    from backtesting import Backtest, Strategy

    class BuyOnce(Strategy):
        def init(self):
            pass

        def next(self):
            if not self.position:
                self.buy(size=10)

    export(dataset, tmp_path, "backtesting", [1], 200)
    data = pd.read_csv(exported(tmp_path, "S01.csv"), index_col=0, parse_dates=True)
    result, bars = Backtest(data, BuyOnce, cash=1e6).run(), series(dataset, 200)
    assert result["Equity Final [$]"] - 1e6 == pytest.approx(10 * (bars.close.iloc[-1] - bars.open[2]))
    assert list(pd.to_datetime(data.index, utc=True)) == list(pd.to_datetime(bars.timestamp, utc=True))


def test_backtrader_trades_on_it(dataset, tmp_path):
    seen = []

    class BuyOnce(backtrader.Strategy):
        def next(self):
            seen.append([getattr(self.data, name)[0] for name in [*FIELDS, "openinterest"]])
            if len(self) == 1:
                self.buy(size=10)

    export(dataset, tmp_path, "backtrader", [1], 200)
    frame = backtrader.TimeFrame.Minutes if dataset.calendar.intraday else backtrader.TimeFrame.Days
    engine = backtrader.Cerebro()
    engine.adddata(backtrader.feeds.GenericCSVData(dataname=str(exported(tmp_path, "S01.csv")), timeframe=frame))
    engine.addstrategy(BuyOnce)
    engine.broker.setcash(1e6)
    engine.run()
    bars = series(dataset, 200)
    np.testing.assert_array_equal(seen, bars.reindex(columns=[*FIELDS, "open_interest"], fill_value=0))
    assert engine.broker.getvalue() - 1e6 == pytest.approx(10 * (bars.close.iloc[-1] - bars.open[1]))


def test_zipline_gets_days_with_dividends_and_splits(intraday_dataset, tmp_path):
    with pytest.raises(SynthgenError, match="--interval 1D"):
        export(intraday_dataset, tmp_path, "zipline")
    export(intraday_dataset, tmp_path, "zipline", [1], interval="1D")
    days, bars = pd.read_csv(exported(tmp_path, "daily/S01.csv"), index_col="date"), series(intraday_dataset)
    assert list(days.columns) == [*FIELDS, "dividend", "split"]
    assert days.high.to_dict() == bars.groupby(bars.timestamp.dt.strftime("%Y-%m-%d")).high.max().to_dict()
    assert ({*days.dividend}, {*days.split}) == ({0}, {1})


@pytest.mark.parametrize("held_rows", [500, 5000, 10**6])  # part of a scenario, two of them, and all
def test_files_join_up_across_tiles_and_shards(daily_model, tmp_path, small_tiles, monkeypatch, held_rows):
    monkeypatch.setattr("synthgen.dataset.export.HELD_ROWS", held_rows)
    dataset = daily_model.write(tmp_path / "dataset", 8, 550, workers=1, shard_rows=7000)
    export(dataset, tmp_path / "wide", "wide", [0, 1, 5])
    export(dataset, tmp_path / "long", "backtesting", [0, 1, 5])
    wide = pd.read_parquet(exported(tmp_path / "wide", "close.parquet"))
    assert list(wide.columns) == list(dataset.symbols)
    assert wide.S01.to_dict() == series(dataset).set_index("timestamp").close.to_dict()
    assert pd.read_csv(exported(tmp_path / "long", "S01.csv"), index_col=0, parse_dates=True).Close.equals(wide.S01)
    assert [len(pd.read_csv(path)) for path in tmp_path.glob("long/*/*.csv")] == [550] * 12


@pytest.mark.parametrize("layout", FORMATS)
def test_symbols_stay_text(daily_model, tmp_path, layout):
    symbols = ("../../up", "=1+1", "/etc/x", "timestamp")
    model = Model(replace(daily_model.fitted, graph=replace(daily_model.graph, symbols=symbols)))
    out = tmp_path / "out" / "export"
    export(model.write(tmp_path / "dataset", 1, 5, workers=1), out, layout)
    files = snapshot(tmp_path / "out")
    if layout == "wide":
        assert tuple(pd.read_parquet(out / "scenario-0/close.parquet").columns) == symbols
    else:
        stems = json.loads(files.pop("export/symbols.json"))
        assert {PurePosixPath(name).stem for name in files} == {stems[symbol] for symbol in symbols}
        assert not any(b"=" in content for content in files.values())
    assert all(name.startswith("export/scenario-0/") for name in files)


@given(st.lists(st.text(), unique=True))
@example(["", ".", "..", "a", "A", "CON", "prn.x", "-1", "@x", "+x", "C:\\x", "é" * 300, "é" * 301, "%41"])
@settings(deadline=None, derandomize=True)
def test_file_names_are_safe_and_distinct(symbols):
    stems = file_stems(symbols)
    assert len({stem.lower() for stem in stems}) == len(symbols)
    for stem in stems:
        assert PureWindowsPath(stem).name == PurePosixPath(stem).name == stem
        assert stem[0] not in ".=+-@"
        assert stem.split(".")[0].upper() not in ("CON", "PRN")
        assert len(stem.encode()) < 250


def test_usual_symbols_keep_their_names():
    symbols = ["AAPL", "BRK.B", "CL=F", "^GSPC", "BTC-USD", "007"]
    assert file_stems(symbols) == symbols


def test_nothing_is_overwritten_and_a_failure_leaves_nothing(daily_dataset, tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    with pytest.raises(SynthgenError, match="already in use"):
        export(daily_dataset, tmp_path, "wide")
    with pytest.raises(SynthgenError, match="shorter"):
        export(daily_dataset, tmp_path / "out", "wide", interval="1h")
    with pytest.raises(SynthgenError, match="301 bars of a dataset that has 300"):
        export(daily_dataset, tmp_path / "out", "wide", bars=301)
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]


def test_an_export_spoils_no_dataset_and_lies_in_no_encrypted_one(daily_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    synthgen.keygen("keys")
    for name, keys in ("plain", {}), ("signed", {"sign": "keys"}), ("secret", {"encrypt": "keys"}):
        daily_model.write(name, 1, 5, workers=1, **keys)
        with pytest.raises(SynthgenError, match="outside the dataset"):
            synthgen.export(name, f"{name}/csv" if keys else f"{name}/bars/csv", "wide", key="keys")
    assert synthgen.export("plain", "plain/csv", "wide") == 1
