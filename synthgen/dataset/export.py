"""Write chosen scenarios in the layouts that backtesters read."""

import json
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv as csv
import pyarrow.parquet as pq

from synthgen.dataset.names import file_stems
from synthgen.dataset.reader import Dataset
from synthgen.dataset.resample import DAY, Interval, local_times, resample
from synthgen.dataset.tiles import bars_in, by_block
from synthgen.dataset.verify import Progress
from synthgen.errors import SynthgenError
from synthgen.storage import writing_to

FIELDS = ("open", "high", "low", "close", "volume")


@dataclass(frozen=True)
class CsvLayout:
    """A file for each symbol. Each heading names the column that fills it, or is filled with a constant."""

    time: str
    columns: dict[str, str]
    constants: dict[str, int]  # for headings that no column fills
    dates_suffice: bool = True
    subfolder: str = ""

    def write(self, tiles: Iterable[pa.RecordBatch], symbols: Sequence[str], intraday: bool, folder: Path) -> None:
        paths = [folder / self.subfolder / f"{stem}.csv" for stem in file_stems(symbols)]
        paths[0].parent.mkdir(exist_ok=True)
        for number, tile in enumerate(tiles):
            bars = bars_in(tile)
            times = self._times(tile["timestamp"][:bars], intraday)
            options = csv.WriteOptions(include_header=number == 0, quoting_style="none", quoting_header="none")
            for symbol, path in enumerate(paths):
                series = tile.slice(symbol * bars, bars)
                given = {heading: series[name] for heading, name in self.columns.items() if name in series.schema.names}
                rest = {heading: np.full(bars, x) for heading, x in self.constants.items() if heading not in given}
                with path.open("ab") as file:
                    csv.write_csv(pa.table({self.time: times} | given | rest), file, options)

    def _times(self, stamps: pa.Array, intraday: bool) -> pa.Array:
        """Intraday stamps that have a zone are written in UTC, which no clock change repeats."""
        moments = stamps.view(pa.int64()).to_numpy() if intraday else local_times(stamps) // DAY * DAY
        times = pa.array(moments, pa.timestamp("us"))
        if not intraday and self.dates_suffice:
            return times.cast(pa.date32())
        return times if (moments % 1_000_000).any() else times.cast(pa.timestamp("s"))


def write_wide(tiles: Iterable[pa.RecordBatch], symbols: Sequence[str], intraday: bool, folder: Path) -> None:
    """A Parquet file for each field, which pandas reads as one column a symbol on a DatetimeIndex."""
    with ExitStack() as open_files:
        writers: dict[str, pq.ParquetWriter] = {}
        for tile in tiles:
            bars = bars_in(tile)
            times = pd.DatetimeIndex(tile["timestamp"][:bars].to_pandas(), name="timestamp")
            for field in tile.schema.names[3:]:
                frame = pd.DataFrame(tile[field].to_numpy().reshape(-1, bars).T, times, list(symbols))
                table = pa.Table.from_pandas(frame, preserve_index=True)
                if field not in writers:
                    writer = pq.ParquetWriter(folder / f"{field}.parquet", table.schema, compression="zstd")
                    writers[field] = open_files.enter_context(writer)
                writers[field].write_table(table)


_PLAIN = {field: field for field in FIELDS}
FORMATS: dict[str, Callable[[Iterable[pa.RecordBatch], Sequence[str], bool, Path], None]] = {
    "backtesting": CsvLayout("Date", {field.title(): field for field in FIELDS}, {}).write,
    "backtrader": CsvLayout(
        "datetime", _PLAIN | {"openinterest": "open_interest"}, {"openinterest": 0}, dates_suffice=False
    ).write,
    "zipline": CsvLayout("date", _PLAIN, {"dividend": 0, "split": 1}, subfolder="daily").write,
    "wide": write_wide,
}


def export(
    dataset: Dataset,
    out: Path,
    layout: str,
    scenarios: Sequence[int] = (0,),
    bars: int | None = None,
    interval: Interval | None = None,
    progress: Progress | None = None,
) -> int:
    """Fill `out` with a folder for each scenario, and return their number. They appear only once all are whole."""
    if layout not in FORMATS:
        raise SynthgenError(f"There is no format named {layout!r}. Choose from {', '.join(FORMATS)}.")
    intraday = interval.intraday if interval else dataset.calendar.intraday
    if layout == "zipline" and (intraday or (interval and interval.microseconds != DAY)):
        raise SynthgenError("The zipline format holds daily bars. Use --interval 1D.")
    chosen = [number for _, block in by_block(scenarios, dataset.plan.block, dataset.scenarios) for number in block]
    with writing_to(out):
        if out.exists() and (not out.is_dir() or any(out.iterdir())):
            raise SynthgenError(f"{out} is already in use. Name a new or empty folder.")
        out.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".synthgen-", dir=out if out.exists() else out.parent) as scratch:
            partial = Path(scratch, "export")
            for done, scenario in enumerate(chosen, 1):
                folder = partial / f"scenario-{scenario:0{len(str(dataset.scenarios - 1))}}"
                folder.mkdir(parents=True)
                tiles: Iterator[pa.RecordBatch] = dataset.batches([scenario], bars)
                FORMATS[layout](resample(tiles, interval) if interval else tiles, dataset.symbols, intraday, folder)
                if progress:
                    progress("Exporting", done, len(chosen))
            if layout != "wide":
                names = dict(zip(dataset.symbols, file_stems(dataset.symbols), strict=True))
                (partial / "symbols.json").write_text(json.dumps(names, indent=1) + "\n")
            if out.exists():  # an empty one may be a mount point, a link or the working folder
                for path in list(partial.iterdir()):
                    path.rename(out / path.name)
            else:
                partial.rename(out)
    return len(chosen)
