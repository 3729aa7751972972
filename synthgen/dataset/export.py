"""Write chosen scenarios in the layouts that backtesters read."""

import json
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, groupby
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv as csv
import pyarrow.parquet as pq

from synthgen.dataset.names import file_stems
from synthgen.dataset.plan import BARS
from synthgen.dataset.reader import Dataset, how_many, refuse_unknown
from synthgen.dataset.resample import DAY, Interval, local_times, resample
from synthgen.dataset.tiles import bars_in, by_block, scenarios_in, to_table
from synthgen.errors import SynthgenError
from synthgen.progress import Progress
from synthgen.security.audit import audited
from synthgen.security.keys import DataKey
from synthgen.storage import Folder, writing_to

FIELDS = ("open", "high", "low", "close", "volume")
HELD_ROWS = 2_000_000  # gathered before they are written: a tile holds few bars of each symbol when there are many


@dataclass(frozen=True)
class CsvLayout:
    """A file for each symbol. Each heading names the column that fills it, or is filled with a constant."""

    time: str
    columns: dict[str, str]
    constants: dict[str, int]  # for headings that no column fills
    dates_suffice: bool = True
    subfolder: str = ""

    def write(self, tiles: Iterable[pa.RecordBatch], symbols: tuple[str, ...], intraday: bool, folder: Path) -> None:
        (folder := folder / self.subfolder).mkdir(exist_ok=True)
        for number, tile in enumerate(tiles):
            bars = bars_in(tile)
            columns = {self.time: self._times(tile["timestamp"][:bars], intraday).take(np.arange(len(tile)) % bars)}
            columns |= {heading: tile[name] for heading, name in self.columns.items() if name in tile.schema.names}
            columns |= {
                heading: np.full(len(tile), x) for heading, x in self.constants.items() if heading not in columns
            }
            options = csv.WriteOptions(include_header=False, quoting_style="none")
            csv.write_csv(pa.table(columns), sink := pa.BufferOutputStream(), options)
            text, header = np.frombuffer(sink.getvalue(), np.uint8), f"{','.join(columns)}\n".encode()
            starts = np.flatnonzero(text == ord("\n"))[bars - 1 : -1 : bars] + 1
            for stem, lines in zip(file_stems(symbols), np.split(text, starts), strict=True):
                with (folder / f"{stem}.csv").open("ab") as file:
                    file.writelines([b"" if number else header, lines.data])

    def _times(self, stamps: pa.Array, intraday: bool) -> pa.Array:
        """As text. Intraday stamps that have a zone are written in UTC, which no clock change repeats."""
        moments = stamps.view(pa.int64()).to_numpy() if intraday else local_times(stamps) // DAY * DAY
        timed = pa.timestamp("us" if (moments % 1_000_000).any() else "s")
        kind = pa.date32() if self.dates_suffice and not intraday else timed
        return pa.array(moments, pa.timestamp("us")).cast(kind).cast(pa.string())


def write_wide(tiles: Iterable[pa.RecordBatch], symbols: tuple[str, ...], intraday: bool, folder: Path) -> None:
    """A Parquet file for each field, which pandas reads as one column a symbol on a DatetimeIndex."""
    with ExitStack() as open_files:
        writers: dict[str, pq.ParquetWriter] = {}
        for tile in tiles:
            bars = bars_in(tile)
            times = tile["timestamp"][:bars]
            for field in tile.schema.names[3:]:
                values = tile[field]
                schema = _wide_schema(symbols, values.type, times.type)
                if field not in writers:
                    path = folder / f"{field}.parquet"
                    writer = pq.ParquetWriter(path, schema, compression="zstd", use_dictionary=False)
                    writers[field] = open_files.enter_context(writer)
                series = [values.slice(first, bars) for first in range(0, len(tile), bars)]
                writers[field].write_batch(pa.record_batch([*series, times], schema))


@lru_cache(2)
def _wide_schema(symbols: tuple[str, ...], values: pa.DataType, stamps: pa.DataType) -> pa.Schema:
    times = pd.DatetimeIndex(pa.array([], stamps).to_pandas(), name="timestamp")
    return pa.Schema.from_pandas(pd.DataFrame(0, times, list(symbols), values.to_pandas_dtype()), preserve_index=True)


_PLAIN = {field: field for field in FIELDS}
FORMATS: dict[str, Callable[[Iterable[pa.RecordBatch], tuple[str, ...], bool, Path], None]] = {
    "backtesting": CsvLayout("Date", {field.title(): field for field in FIELDS}, {}).write,
    "backtrader": CsvLayout(
        "datetime", _PLAIN | {"openinterest": "open_interest"}, {"openinterest": 0}, dates_suffice=False
    ).write,
    "zipline": CsvLayout("date", _PLAIN, {"dividend": 0, "split": 1}, subfolder="daily").write,
    "wide": write_wide,
}


def export(
    dataset: Dataset | str | Path,
    out: str | Path,
    format: str,
    scenarios: Sequence[int] = (0,),
    bars: int | None = None,
    interval: str | None = None,
    *,
    key: DataKey | str | Path | None = None,
    progress: Progress | None = None,
) -> int:
    """Fill `out` with a folder for each scenario, and return their number. They appear only once all are whole."""
    with audited("export", dataset.folder if isinstance(dataset, Dataset) else dataset):
        dataset = dataset if isinstance(dataset, Dataset) else Dataset.open(dataset, key)
        refuse_unknown("format", [format], list(FORMATS))
        longer = Interval.parse(interval, dataset.calendar) if interval else None
        intraday = longer.intraday if longer else dataset.calendar.intraday
        if format == "zipline" and (intraday or (longer and longer.microseconds != DAY)):
            raise SynthgenError("The zipline format holds daily bars. Use --interval 1D.")
        blocks = [block for _, block in by_block(scenarios, dataset.plan.block, dataset.scenarios)]
        tiles = _single_scenarios(dataset, blocks, how_many(bars, dataset.bars, "bars"), longer)
        symbols, count, digits = dataset.symbols, sum(map(len, blocks)), len(str(dataset.scenarios - 1))
        with _filling(_destination(out, dataset)) as partial:
            for done, (scenario, own) in enumerate(groupby(tiles, lambda tile: tile["scenario"][0].as_py()), 1):
                (folder := partial / f"scenario-{scenario:0{digits}}").mkdir()
                FORMATS[format](own, symbols, intraday, folder)
                if progress:
                    progress("Exporting", done, count)
            if format != "wide":
                names = dict(zip(symbols, file_stems(symbols), strict=True))
                (partial / "symbols.json").write_text(json.dumps(names, indent=1) + "\n")
    return count


def _single_scenarios(
    dataset: Dataset, blocks: list[list[int]], bars: int, interval: Interval | None
) -> Iterator[pa.RecordBatch]:
    """Tiles of one scenario each, in order. Scenarios that fit in memory together are decoded once."""
    together = max(HELD_ROWS // (bars * dataset.plan.symbols), 1)
    for block in blocks:
        for first in range(0, len(block), together):
            tiles = dataset.batches(block[first : first + together], bars)
            for tile in _gathered(resample(tiles, interval) if interval else tiles):
                rows = len(tile) // len(scenarios_in(tile))
                yield from (tile.slice(start, rows) for start in range(0, len(tile), rows))


def _gathered(tiles: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """One block's tiles, joined in time until they pass HELD_ROWS."""
    held: list[pa.RecordBatch] = []
    for tile in chain(tiles, [None]):
        if tile is None or sum(map(len, held)) > HELD_ROWS:
            yield from to_table(held).to_batches()
            held.clear()
        held.append(tile)


def _destination(given: str | Path, dataset: Dataset) -> Path:
    """Not where the export would spoil the dataset, or travel plain inside an encrypted one."""
    out, home = Folder.at(given).on_disk(), dataset.folder.local
    guarded = ["."] if dataset.encrypted or "signature" in dataset.manifest else [BARS, *dataset.tables, "index"]
    if home and any(out.resolve().is_relative_to((home / name).resolve()) for name in guarded):
        raise SynthgenError(f"{out} lies among the files of {home}. Name a folder outside the dataset.")
    return out


@contextmanager
def _filling(out: Path) -> Iterator[Path]:
    """A hidden folder, whose content moves to `out` if the block ends well."""
    with writing_to(out):
        if out.exists() and (not out.is_dir() or any(out.iterdir())):
            raise SynthgenError(f"{out} is already in use. Name a new or empty folder.")
        out.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".synthgen-", dir=out if out.exists() else out.parent) as scratch:
            (partial := Path(scratch, "export")).mkdir()
            yield partial
            if out.exists():  # an empty one may be a mount point, a link or the working folder
                for path in list(partial.iterdir()):
                    path.rename(out / path.name)
            else:
                partial.rename(out)
