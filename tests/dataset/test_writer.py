import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import synthgen
from synthgen import Controls, Shock, SynthgenError
from synthgen.dataset import encoding, finishing
from synthgen.dataset.claim import claim
from synthgen.dataset.job import Job
from synthgen.dataset.manifest import write_manifest
from synthgen.dataset.receipts import Receipts
from synthgen.dataset.shards import ShardWriter
from synthgen.dataset.writer import write_dataset
from synthgen.engines.threads import ThreadEngine
from synthgen.security.keys import make_keys
from synthgen.storage import Folder
from tests.commands import snapshot

SHARD = "bars/part-00001.parquet"


def write_again(model, folder, **changes):
    return model.write(
        folder, **{"scenarios": 40, "bars": 300, "seed": 1, "workers": 1, "shard_rows": 20_000} | changes
    )


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


DAMAGES = {
    "changed shard": lambda folder: flip_a_bit(folder / SHARD),
    "cut shard": lambda folder: (folder / SHARD).write_bytes((folder / SHARD).read_bytes()[:100]),
    "lost shard": lambda folder: (folder / SHARD).unlink(),
    "swapped shard": lambda folder: shutil.copy(folder / "bars/part-00000.parquet", folder / SHARD),
    "lost shard and receipts": lambda folder: ((folder / SHARD).unlink(), shutil.rmtree(folder / "receipts")),
    "changed page": lambda folder: flip_a_bit(folder / "index/page-000000.json"),
    "lost index": lambda folder: shutil.rmtree(folder / "index"),
    "changed graph": lambda folder: flip_a_bit(folder / "graph.json"),
    "lost manifest": lambda folder: (folder / "manifest.json").unlink(),
    "edited manifest": lambda folder: (folder / "manifest.json").write_text(
        json.dumps(json.loads((folder / "manifest.json").read_text()) | {"seed": 2})
    ),
}


def test_the_manifest_describes_the_dataset(daily_model, daily_dataset):
    manifest = json.loads((daily_dataset.folder.local / "manifest.json").read_text())
    shards = snapshot(daily_dataset.folder.local / "bars")
    assert (manifest["rows"], manifest["seed"], manifest["model_digest"]) == (48_000, 1, daily_model.fitted.digest)
    assert (manifest["shards"], manifest["bytes"]) == (3, sum(map(len, shards.values())))
    assert manifest["energy"]["kwh"] > 0
    assert 0 < manifest["energy"]["attributed_share"] <= 1
    assert len(manifest["energy"]["nodes"]) == len(manifest["cpu_types"]) == 1


def test_a_finished_run_repeated_touches_nothing(daily_model, copy):
    before = stamps(copy)
    write_again(daily_model, copy)
    assert stamps(copy) == before


@pytest.mark.parametrize("damage", DAMAGES)
def test_damage_fails_verification_and_is_repaired(daily_model, daily_dataset, copy, damage):
    DAMAGES[damage](copy)
    with pytest.raises(SynthgenError, match="Run the same generate command again"):
        synthgen.verify(copy)
    sound = copy / "bars/part-00000.parquet"
    before = stamps(copy)[sound]

    repaired = write_again(daily_model, copy)

    assert synthgen.verify(copy).manifest["index_digest"] == daily_dataset.manifest["index_digest"]
    assert stamps(copy)[sound] == before
    assert repaired.manifest["energy"]["kwh"] > daily_dataset.manifest["energy"]["kwh"]


def test_a_repair_by_a_version_that_words_the_graph_otherwise_spoils_nothing(daily_model, copy, monkeypatch):
    monkeypatch.setattr(finishing, "dataset_graph", lambda *_: b"reworded")
    sound = snapshot(copy, "index/*") | snapshot(copy, "graph.*")
    (copy / SHARD).unlink()
    write_again(daily_model, copy)
    synthgen.verify(copy)

    (copy / "graph.ttl").unlink()
    with pytest.raises(SynthgenError, match="does not match its manifest"):
        write_again(daily_model, copy)
    assert snapshot(copy, "index/*").items() < sound.items()


@pytest.mark.parametrize(("layout", "encrypted"), [("plain", False), ("compact", True)])
def test_pages_of_shards_and_tables_are_repaired_without_receipts(daily_model, tmp_path, layout, encrypted):
    make_keys(tmp_path)
    key, out = tmp_path if encrypted else None, tmp_path / "run"
    job = Job.of(daily_model.fitted, 80, 50, shard_rows=3200, indicators=["rsi"], layout=layout, key=key)
    job = replace(job, plan=replace(job.plan, page_shards=2))
    first = write_dataset(job, out, ThreadEngine(2)).dataset
    expected = [first.table(name) for name in ("bars", "indicators")]
    shutil.rmtree(out / "receipts")
    (out / job.plan.path(0, "indicators")).unlink()
    (out / "index/page-000002.json").unlink()

    repaired, new_rows = write_dataset(job, out, ThreadEngine(2))

    assert new_rows == job.plan.rows_in(0) + job.plan.rows_in(4)
    assert synthgen.verify(out, engine=ThreadEngine(4)).plan.pages == 3
    for name, table in zip(("bars", "indicators"), expected, strict=True):
        pd.testing.assert_frame_equal(repaired.table(name).to_pandas(), table.to_pandas())


def test_a_file_that_nothing_shows_to_be_damaged_is_not_replaced(daily_model, copy, monkeypatch):
    for name in ("receipts", "index"):
        shutil.rmtree(copy / name)
    before = snapshot(copy / "bars")
    with monkeypatch.context() as other_version, pytest.raises(SynthgenError, match="lost its checksum"):
        other_version.setattr(encoding, "writer_options", lambda _: {})
        write_again(daily_model, copy)
    assert snapshot(copy / "bars") == before
    write_again(daily_model, copy)
    synthgen.verify(copy)


def test_the_same_stress_in_other_types_is_the_same_run(daily_model, tmp_path):
    make_keys(tmp_path)
    loose = Controls(volatility=2, drift=np.float32(0), shocks=[Shock("S01", np.int64(3), 1)])
    strict = Controls(volatility=2.0, drift=0.0, shocks=(Shock("S01", 3, 1.0),))
    first, second = (daily_model.write(tmp_path / "run", 1, 9, 0, x, encrypt=tmp_path) for x in (loose, strict))
    assert first.manifest == second.manifest


def test_a_late_copy_of_an_encrypted_task_changes_nothing(daily_model, tmp_path):
    make_keys(tmp_path)
    job, out = Job.of(daily_model.fitted, 16, 50, key=tmp_path), Folder.at(tmp_path / "run")

    class Late(Job):
        def draws(self, scenarios):
            write_dataset(job, out, ThreadEngine(1))  # the whole run, after this copy has found its shard missing
            return job.draws(scenarios)

    list(ShardWriter(Receipts(out, Late(job.model, job.plan, job.seed, job.controls, key=job.key)))(0))
    synthgen.verify(out)


@pytest.mark.parametrize("finished", [True, False])
def test_room_is_needed_for_the_shards_that_are_gone_and_no_others(daily_model, copy, monkeypatch, finished):
    monkeypatch.setattr(Folder, "free_bytes", lambda _: 1000)
    (copy / "graph.json").unlink()
    shutil.rmtree(copy / "receipts/000000")
    write_again(daily_model, copy)

    (copy / SHARD).unlink()
    if not finished:
        (copy / "manifest.json").unlink()
    with pytest.raises(SynthgenError, match="needs about"):
        write_again(daily_model, copy)


def test_a_shard_that_comes_out_differently_is_refused(daily_model, copy):
    for name in ("manifest.json", SHARD):
        (copy / name).unlink()
    shutil.copy(copy / "receipts/000000/0.json", copy / "receipts/000000/1.json")
    with pytest.raises(SynthgenError, match="does not match its checksum"):
        write_again(daily_model, copy)
    assert not (copy / SHARD).exists()
    assert not (copy / "manifest.json").exists()


@pytest.mark.parametrize("name", ["bars/extra.parquet", "bars/part-00003.parquet", "bars/a/b.txt", "index/x.json"])
def test_a_foreign_file_fails_verification_and_is_kept(daily_model, copy, name):
    (copy / name).parent.mkdir(exist_ok=True)
    shutil.copy(copy / SHARD, copy / name)
    for attempt in (lambda: synthgen.verify(copy), lambda: write_again(daily_model, copy)):
        with pytest.raises(SynthgenError, match="no part of this dataset"):
            attempt()
    assert (copy / name).exists()


def test_reports_and_logs_lie_outside_the_cover(copy):
    (copy / "reports").mkdir()
    (copy / "reports/mine.html").write_text("mine")
    shutil.rmtree(copy / "logs")
    shutil.rmtree(copy / "receipts")
    assert synthgen.verify(copy).scenarios == 40


def test_another_format_is_refused(daily_dataset, copy):
    write_manifest(Folder.at(copy), daily_dataset.manifest | {"format_version": 99})
    with pytest.raises(SynthgenError, match="format 99"):
        synthgen.verify(copy)


@pytest.mark.parametrize("finished", [True, False])
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seed": 2}, "seed is 1 there and 2 here"),
        ({"scenarios": 41}, "scenarios is 40"),
        ({"bars": 299}, "bars is 300"),
        ({"controls": Controls(volatility=2)}, "volatility"),
        ({}, "model"),
    ],
)
def test_another_run_is_refused(daily_model, intraday_model, copy, change, cause, finished):
    if not finished:
        (copy / "manifest.json").unlink()
    before = stamps(copy)
    with pytest.raises(SynthgenError, match=f"another run: .*{cause}"):
        write_again(daily_model if change else intraday_model, copy, **change)
    assert stamps(copy) == before


@pytest.mark.parametrize("name", ["notes.txt", "manifest.json", "bars/part-00000.parquet"])
def test_a_folder_of_other_files_is_left_alone(daily_model, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("{}")
    with pytest.raises(SynthgenError, match="already holds other files"):
        write_again(daily_model, tmp_path)
    with pytest.raises(SynthgenError, match="is a file"):
        write_again(daily_model, tmp_path / name)
    assert snapshot(tmp_path) == {name: b"{}"}


def test_a_second_run_at_the_same_time_is_refused(daily_model, tmp_path):
    job = Job.of(daily_model.fitted, 40, 300, 1, shard_rows=20_000)
    with claim(Folder.at(tmp_path), job), pytest.raises(SynthgenError, match="Another run is writing"):
        write_again(daily_model, tmp_path)


@pytest.mark.parametrize(
    ("scenarios", "bars", "cause"), [(2_000_000_000, 100_000, r"needs about [\d.]+ PB"), (1, 3_000_000, "9999")]
)
def test_an_impossible_run_is_refused_before_it_writes(daily_model, tmp_path, scenarios, bars, cause):
    with pytest.raises(SynthgenError, match=cause):
        daily_model.write(tmp_path / "out", scenarios, bars)
    assert not list(tmp_path.iterdir())


def test_a_lost_part_of_a_long_scenario_is_made_again_alone(daily_model, tmp_path, small_tiles):
    dataset = daily_model.write(tmp_path, 18, 550, 1, workers=1, shard_rows=14_000)
    whole, lost = snapshot(tmp_path / "bars"), tmp_path / SHARD
    assert dataset.plan.parts == 3
    lost.unlink()
    others = stamps(tmp_path / "bars")

    daily_model.write(tmp_path, 18, 550, 1, workers=1, shard_rows=14_000)

    assert snapshot(tmp_path / "bars") == whole
    assert stamps(tmp_path / "bars").items() > others.items()
    in_file_order = pd.read_parquet(tmp_path / "bars").groupby(["scenario", "symbol"]).timestamp
    assert in_file_order.is_monotonic_increasing.all()
