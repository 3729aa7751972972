"""Members of a team are threads here. tests/clusters has them as Slurm's tasks."""

import fcntl
from concurrent.futures import ThreadPoolExecutor

import pytest

import synthgen
from synthgen import SynthgenError
from synthgen.dataset.claim import begin, claim, locks_of, open_lock
from synthgen.dataset.job import Job
from synthgen.dataset.receipts import Receipts
from synthgen.dataset.shards import ShardWriter
from synthgen.dataset.team import write_share
from synthgen.engines.threads import ThreadEngine
from synthgen.security.keys import make_keys
from synthgen.storage import Folder


@pytest.fixture
def job(daily_model):
    return Job.of(daily_model.fitted, 40, 300, 1, shard_rows=20_000)


def test_members_make_each_shard_once(job, daily_dataset, tmp_path):
    with ThreadPoolExecutor(3) as members:
        shares = list(members.map(lambda _: write_share(job, Folder.at(tmp_path), ThreadEngine(1)), range(3)))
    assert sum(rows for _, rows in shares) == job.plan.rows
    assert synthgen.verify(tmp_path).manifest["index_digest"] == daily_dataset.manifest["index_digest"]


def test_the_last_one_out_makes_what_a_killed_member_had_taken(job, daily_dataset, tmp_path):
    folder = Folder.at(tmp_path)
    with open_lock(locks_of(folder) / "run") as other_member:
        fcntl.flock(other_member, fcntl.LOCK_SH)
        begin(folder, job)
        (locks_of(folder) / "counter").write_text("1")  # it has taken task 0
        folder.write("receipts/locks/taken/0", b"")
        assert write_share(job, folder, ThreadEngine(1)) == (None, job.plan.rows - job.plan.rows_in(0))
        with pytest.raises(SynthgenError, match="unfinished"):
            synthgen.verify(folder)
        # It dies while the next member is at work.
        dataset, rows = write_share(job, folder, ThreadEngine(1), lambda *_: other_member.close())
    assert (rows, dataset.manifest["index_digest"]) == (job.plan.rows_in(0), daily_dataset.manifest["index_digest"])


def test_damage_that_a_killed_member_was_to_repair_is_repaired(job, copy):
    folder, shard = Folder.at(copy), copy / job.plan.path(0)
    shard.write_bytes(bytes(shard.stat().st_size))
    with open_lock(locks_of(folder) / "run") as other_member:
        fcntl.flock(other_member, fcntl.LOCK_SH)
        folder.write("receipts/locks/counter", b"1")
        folder.write("receipts/locks/taken/0", b"")
        _, rows = write_share(job, folder, ThreadEngine(1), lambda *_: other_member.close())
    assert rows == synthgen.verify(copy).plan.rows_in(0)


def test_two_copies_of_an_encrypted_task_that_end_together_leave_a_sound_shard(daily_model, tmp_path):
    make_keys(tmp_path)
    receipts = Receipts(Folder.at(tmp_path / "run"), Job.of(daily_model.fitted, 16, 50, key=tmp_path))
    other_copy = ShardWriter(receipts)(0)

    class Overtaken(Receipts):
        def file(self, shard, receipt):
            super().file(shard, receipt)
            list(other_copy)  # from start to end, before this copy's file gets its name

    list(ShardWriter(Overtaken(receipts.folder, receipts.job))(0))
    assert not receipts.lacking(0)


def test_a_member_refuses_another_run_and_a_strangers_folder(job, tmp_path):
    with claim(Folder.at(tmp_path / "busy"), job), pytest.raises(SynthgenError, match="Another run is writing"):
        write_share(job, Folder.at(tmp_path / "busy"), ThreadEngine(1))
    with pytest.raises(SynthgenError, match="scenarios is 40"):
        write_share(job.resized(41), Folder.at(tmp_path / "busy"), ThreadEngine(1))
    with pytest.raises(SynthgenError, match="already holds other files"):
        write_share(job, Folder.at(tmp_path), ThreadEngine(1))
    assert [path.name for path in tmp_path.iterdir()] == ["busy"]
