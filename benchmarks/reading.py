"""Reading and cleaning Parquet bars, against pyarrow loading the same file.

    python benchmarks/reading.py [--bars 50000000] [--symbols 500] [--by-time] [--daily]

Each measurement is a fresh process that has done its imports. The reader's time includes finding the exchange.
"""

import argparse
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import exchange_calendars
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from synthgen.market import read_history

TARGET = 3.0
SESSION = np.arange(9 * 60 + 30, 16 * 60).astype("timedelta64[m]")


def write_market(path: Path, bars: int, symbols: int, by_time: bool, daily: bool) -> None:
    """Bars on New York's calendar, with one in a thousand missing and one in a thousand out of range."""
    length, rng = bars // symbols, np.random.default_rng(0)
    days = exchange_calendars.get_calendar("XNYS", start="1990-01-01", end="2025-12-31").sessions.to_numpy()
    times = (days if daily else (days[:, None] + SESSION).ravel())[-length:].astype("datetime64[us]")
    names = pa.array([f"S{number:04}" for number in range(symbols)])
    close = (100 * np.exp(np.cumsum(rng.normal(0, 0.015 if daily else 5e-4, (symbols, length)), 1))).round(2)
    writer = None
    for start in range(0, close.size, 1 << 20):
        rows = np.arange(start, min(start + (1 << 20), close.size))
        rows = rows[rng.random(len(rows)) > 0.001]
        symbol, bar = np.divmod(rows, symbols)[::-1] if by_time else np.divmod(rows, length)
        last, first = close[symbol, bar], close[symbol, np.maximum(bar - 1, 0)]
        upper, lower = (rng.integers(0, 6, len(rows)) / 100 for _ in range(2))
        table = pa.table(
            {
                "symbol": names.take(symbol),
                "timestamp": times[bar],
                "open": first,
                "high": (np.maximum(first, last) + np.where(rng.random(len(rows)) < 0.001, -0.01, upper)).round(2),
                "low": (np.minimum(first, last) - lower).round(2),
                "close": last,
                "volume": rng.lognormal(8, 1, len(rows)).astype(np.int64),
            }
        )
        writer = writer or pq.ParquetWriter(path, table.schema)
        writer.write_table(table)
    writer.close()


def measure(read, path: Path, small: Path) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak GB. The small file loads the libraries and compiled kernels first."""
    read(small)
    wall, cpu = time.perf_counter(), time.process_time()
    read(path)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return time.perf_counter() - wall, time.process_time() - cpu, peak


def in_fresh_process(work, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bars", type=int, default=50_000_000)
    parser.add_argument("--symbols", type=int, help="500, or 8000 for daily bars")
    parser.add_argument("--by-time", action="store_true", help="order rows by time rather than by symbol")
    parser.add_argument("--daily", action="store_true", help="daily bars rather than one-minute ones")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    symbols = options.symbols or (8000 if options.daily else 500)
    with tempfile.TemporaryDirectory() as folder:
        small, path = Path(folder, "small.parquet"), Path(folder, "bars.parquet")
        in_fresh_process(write_market, small, 1000, 2, False, False)
        for bars in (options.bars // 5, options.bars):
            in_fresh_process(write_market, path, bars, symbols, options.by_time, options.daily)
            best = {}
            for name, read in (("pyarrow", pq.read_table), ("synthgen", read_history)):
                best[name] = min(in_fresh_process(measure, read, path, small) for _ in range(options.repeats))
                print("{:>11,} bars  {:8}  {:6.2f} s  {:6.2f} CPU s  {:5.2f} GB".format(bars, name, *best[name]))
            wall, cpu, _ = np.divide(best["synthgen"], best["pyarrow"])
            print(f"{'':18}ratio     {wall:6.2f}    {cpu:6.2f}")
    raise SystemExit(0 if wall <= TARGET else f"Reading took more than {TARGET} times as long as loading.")


if __name__ == "__main__":
    main()
