"""pandas, polars, DuckDB and Spark read DIR/bars with no options, as docs/dataset.md shows."""

import os
import shutil
import warnings
from dataclasses import replace

import duckdb
import pandas as pd
import polars
import pytest

from synthgen.dataset.job import Job
from synthgen.dataset.verify import verify
from synthgen.dataset.writer import write_dataset
from synthgen.engines import open_engine
from tests.pages import blocks

(EXAMPLES,) = blocks("dataset.md", "python")


@pytest.fixture(scope="module")
def paged_dataset(daily_model, tmp_path_factory):
    """Five shards in folders of two, as a dataset of more than 10,000 shards is laid out."""
    job, folder = Job.of(daily_model.fitted, 80, 50, shard_rows=3200), tmp_path_factory.mktemp("paged")
    write_dataset(replace(job, plan=replace(job.plan, page_shards=2)), folder, open_engine(workers=1))
    assert len(list((folder / "bars").iterdir())) == 3
    return verify(folder)


@pytest.fixture(params=["daily_dataset", "intraday_dataset", "paged_dataset"])
def dataset(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    if not shutil.which("java") and not os.environ.get("CI"):
        pytest.skip("Spark needs Java")
    from pyspark.sql import SparkSession

    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("spark")),
    }
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        session = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    yield session
    session.stop()


def read_as_shown(dataset, **reader):
    (line,) = (line for line in EXAMPLES.splitlines() if line.partition(".")[0] in reader)
    return eval(line.replace('"run/', f'"{dataset.folder}/'), reader)


def assert_holds_the_bars(frame, dataset):
    def plain(bars):
        bars = bars.assign(symbol=bars.symbol.astype(str), timestamp=pd.to_datetime(bars.timestamp, utc=True))
        return bars.sort_values(["scenario", "symbol", "timestamp"], ignore_index=True)

    expected = dataset.read(range(dataset.scenarios)).to_pandas()
    assert (frame.timestamp.dt.tz is None) == (expected.timestamp.dt.tz is None)
    pd.testing.assert_frame_equal(plain(frame.drop(columns="page", errors="ignore")), plain(expected), check_exact=True)


def test_pandas(dataset):
    assert_holds_the_bars(read_as_shown(dataset, pandas=pd), dataset)


def test_polars(dataset):
    assert_holds_the_bars(read_as_shown(dataset, polars=polars).to_pandas(), dataset)


def test_duckdb(dataset):
    assert_holds_the_bars(read_as_shown(dataset, duckdb=duckdb).df(), dataset)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_spark(dataset, spark):
    assert_holds_the_bars(read_as_shown(dataset, spark=spark).toArrow().to_pandas(), dataset)
