"""Input, model and output on a real S3 server."""

import pandas as pd
import pytest

import synthgen
from synthgen import SynthgenError
from synthgen.storage import Folder


def test_a_dataset_in_s3_is_the_one_on_a_disk_and_is_repaired(daily_model, daily_dataset, s3):
    def write():
        return synthgen.load(f"{s3}/model").write(f"{s3}/run 1", 40, 300, 1, workers=2, shard_rows=20_000)

    daily_model.save(f"{s3}/model")
    dataset = write()
    assert dataset.manifest["index_digest"] == daily_dataset.manifest["index_digest"]
    assert dataset.manifest["energy"]["kwh"] > 0
    pd.testing.assert_frame_equal(synthgen.load(f"{s3}/run 1", [17]), synthgen.load(daily_dataset.folder, [17]))

    dataset.folder.write("bars/part-00001.parquet", b"damaged")
    with pytest.raises(SynthgenError, match=r"part-00001\.parquet has changed"):
        synthgen.verify(f"{s3}/run 1")
    write()
    assert synthgen.verify(f"{s3}/run 1").manifest["index_digest"] == daily_dataset.manifest["index_digest"]


def test_a_prefix_in_use_or_a_missing_bucket_is_refused(daily_model, s3):
    Folder.at(s3).write("mine/notes.txt", b"mine")
    with pytest.raises(SynthgenError, match="already holds other files"):
        daily_model.write(f"{s3}/mine", 1, 10)
    with pytest.raises(SynthgenError, match="something other than a model"):
        daily_model.save(f"{s3}/mine")
    with pytest.raises(SynthgenError, match="Cannot write to s3://no-such-bucket"):
        daily_model.write("s3://no-such-bucket/run", 1, 10)
    assert list(Folder.at(s3).files()) == ["mine/notes.txt"]
