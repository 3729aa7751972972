"""Read in pieces and cleaned in groups, history comes out as the local engine reads it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthgen.errors import SynthgenError
from synthgen.influence.events import KINDS, detect_events
from synthgen.influence.signals import measure_signals
from synthgen.market import ReadOptions, read_history
from synthgen.market.files.places import File
from synthgen.market.notes import Notes
from synthgen.pipeline.large_files import text_pieces
from synthgen.pipeline.runs import Shelf
from synthgen.pipeline.store import Store
from synthgen.storage import Folder
from tests.markets import simulated_bars
from tests.pipeline.inputs import SMALL, assert_same_history, by_time, counts, dirty_market, events_of


def a_file_a_symbol(frame, folder):
    for symbol, rows in frame.groupby("symbol"):
        rows.drop(columns="symbol").to_csv(folder / f"{symbol}.csv", index=False)
    (folder / "notes.txt").write_text("Exported on Monday\n")


def files_with_padded_weekends(frame, folder):
    for symbol, rows in frame.drop_duplicates(["symbol", "timestamp"]).groupby("symbol"):
        rows.set_index("timestamp").sort_index().asfreq("D", "ffill").to_parquet(folder / f"{symbol}.parquet")


def a_file_a_day(frame, folder):
    for day, rows in frame[frame.timestamp < "2000-05"].groupby("timestamp"):
        rows.to_parquet(folder / f"{day:%Y-%m-%d}.parquet", index=False)


def a_folder_a_symbol(frame, folder):
    frame.assign(year=frame.timestamp.dt.year).to_parquet(folder, partition_cols=["symbol", "year"], index=False)


def one_parquet_file(frame, folder):
    by_time(frame).to_parquet(folder / "all.parquet", row_group_size=1000, index=False)


def a_panel_that_starts_empty(frame, folder):
    blank = pd.DataFrame({"symbol": "S00", "timestamp": pd.bdate_range(end="1999-12-31", periods=2500, unit="us")})
    pd.concat([blank, frame]).to_parquet(folder / "all.parquet", row_group_size=1000, index=False)


def one_european_file(frame, folder):
    rows = by_time(frame).to_csv(sep=";", decimal=",", date_format="%d/%m/%Y", index=False, lineterminator="\r\n")
    (folder / "all.csv").write_text(f"Kurse\n\n{rows}\n\nQuelle: Börse\n", "utf-8-sig")


def one_packed_file(frame, folder):
    frame.to_csv(folder / "all.csv.gz", index=False)


def one_wide_file(frame, folder):
    frame.pivot_table("close", "timestamp", "symbol").to_csv(folder / "closes.csv")


@pytest.mark.parametrize(
    "save",
    [
        *(a_file_a_symbol, files_with_padded_weekends, a_file_a_day, a_folder_a_symbol),
        *(one_parquet_file, a_panel_that_starts_empty, one_european_file, one_packed_file, one_wide_file),
    ],
)
def test_every_layout_gives_the_local_history(tmp_path, save):
    (source := tmp_path / "in").mkdir()
    save(dirty_market(), source)
    market, expected = events_of(source, tmp_path / "events"), read_history(source)
    assert len(market.parts) == len(expected.symbols)
    assert_same_history(market.history(slice(None)), expected)
    assert counts(market.notes) == counts(expected.notes)


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_piece_reads_dates_as_the_whole_file_does(tmp_path, kind):
    """Most pieces here hold no day past the twelfth, and one symbol alone has open interest."""
    frame = by_time(simulated_bars(symbols=5, bars=78 * 14, interval="5min", seed=2))
    frame = frame.assign(
        timestamp=frame.timestamp.dt.strftime("%d/%m/%Y %H:%M"), open_interest=(frame.symbol == "S03") * 500
    )
    stray = frame.head(1).assign(timestamp="05/01/2021 04:00")
    getattr(pd.concat([frame, stray]), f"to_{kind}")(source := tmp_path / f"bars.{kind}", index=False)
    options = ReadOptions(timezone="America/New_York")
    assert_same_history(
        events_of(source, tmp_path / "out", options).history(slice(None)), read_history(source, options)
    )


def test_wide_text_is_read_in_pieces(tmp_path):
    dirty_market().to_csv(source := tmp_path / "bars.csv", index=False, encoding="utf-16")
    options = ReadOptions(encoding="utf-16")
    assert_same_history(
        events_of(source, tmp_path / "out", options).history(slice(None)), read_history(source, options)
    )


@settings(max_examples=15, derandomize=True, deadline=None)
@given(parts=st.integers(1, 9), piece_bytes=st.integers(200, 3000), rows=st.integers(1, 260), end=st.booleans())
def test_every_line_is_in_one_piece(tmp_path_factory, parts, piece_bytes, rows, end):
    path = tmp_path_factory.mktemp("lines") / "bars.csv"
    path.write_text("date,close\n" + "\n".join(f"2020-01-01,{row}" for row in range(rows)) + "\n" * end)
    readers = (text_pieces(File.at(path), part, parts, piece_bytes, "utf-8", Notes()) for part in range(parts))
    closes = [int(close) for sheets in readers for sheet in list(sheets)[1:] for close in sheet.columns[1].to_pylist()]
    assert closes == list(range(rows))


def test_a_cell_with_line_breaks_is_never_cut_into_rows(tmp_path):
    note = '"' + "2020-01-01,5,old\n" * 500 + '"'
    (tmp_path / "A.csv").write_text("date,close,note\n" + "2021-01-04,1,x\n" * 5000 + f"2021-01-05,2,{note}\n")
    with pytest.raises(SynthgenError, match="line break inside quotes"):
        list(text_pieces(File.at(str(tmp_path / "A.csv")), 0, 1, 4000, "utf-8", Notes()))


def test_the_files_hold_the_local_events_and_no_task_holds_the_market(tmp_path, monkeypatch):
    by_time(dirty_market()).to_parquet(source := tmp_path / "bars.parquet", index=False)
    held, read = [], Shelf.read
    monkeypatch.setattr(Shelf, "read", lambda *args: held.append(bars := read(*args)) or bars)
    market = events_of(source, tmp_path / "events")
    assert max(len(bars.rows) for bars in held if bars) < 1.5 * SMALL.run_rows < len(dirty_market()) / 2

    history = read_history(source)
    assert any("Splits found and adjusted: 2" in note for note in market.notes)
    table = pd.read_parquet(tmp_path / "events/bars").sort_values(["symbol", "timestamp"])
    fired = detect_events(measure_signals(history)).fired.transpose(0, 2, 1)[history.present.T]
    assert fired.any(axis=0).all()
    np.testing.assert_array_equal(table[list(KINDS)], fired)
    assert_same_history(market.history(slice(300, 310)), history[300:310])
    assert not (tmp_path / "events/runs").exists()


def test_events_are_kept_until_the_input_changes(tmp_path):
    """They lie in the folder that is read, and are not taken for input."""
    frame, source, out = simulated_bars(2, 120), tmp_path / "bars.csv", tmp_path / "events"
    frame.to_csv(source, index=False)
    part = out / events_of(tmp_path, out).parts[0].name
    written = part.stat().st_mtime_ns
    assert events_of(tmp_path, out).symbols == ("S00", "S01")
    assert part.stat().st_mtime_ns == written
    frame[frame.symbol == "S01"].to_csv(source, index=False)
    assert events_of(tmp_path, out).symbols == ("S01",)
    assert set(pd.read_parquet(out / "bars").symbol) == {"S01"}


def test_input_and_output_may_be_in_s3(tmp_path, s3):
    Folder.at(s3).write("in/bars.csv", dirty_market().to_csv(index=False).encode())
    market = events_of(f"{s3}/in", f"{s3}/events", sizes=replace(SMALL, group_cells=3000, fan=8))
    assert_same_history(market.history(slice(None)), read_history(f"{s3}/in"))
    assert not list(Folder.at(s3).files("events/runs"))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text.replace("2002-03-04", "2002-33-04"), "cannot read '2002-33-04'"),
        (lambda text: "name,age\n" + "Ann,41\n" * 9000, "bars.csv: "),
        (lambda text: "", "bars.csv"),
    ],
)
def test_bad_input_is_refused_as_it_is_locally(tmp_path, damage, message):
    (source := tmp_path / "bars.csv").write_text(damage(dirty_market().to_csv(index=False)))
    with pytest.raises(SynthgenError, match=message):
        events_of(source, tmp_path / "events")


def test_a_folder_of_other_files_or_in_use_is_left_alone(tmp_path, monkeypatch):
    simulated_bars(2, 120).to_csv(source := tmp_path / "bars.csv", index=False)
    with pytest.raises(SynthgenError, match="already holds other files"):
        events_of(source, tmp_path)
    assert list(tmp_path.iterdir()) == [source]
    monkeypatch.setenv("PMI_SIZE", "2"), monkeypatch.setenv("PMI_RANK", "1")  # as under mpiexec
    with Store(Folder.at(tmp_path / "out")).claimed(), pytest.raises(SynthgenError, match=r"Another run.*engine mpi"):
        events_of(source, tmp_path / "out")
