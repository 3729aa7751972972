import shutil

import pytest

from synthgen.sampling import layout


@pytest.fixture
def copy(daily_dataset, tmp_path):
    """A copy of the shared dataset, to damage."""
    return shutil.copytree(daily_dataset.folder.local, tmp_path / "copy")


@pytest.fixture
def small_tiles(monkeypatch):
    """Tiles of 6,400 rows in this process, so that small jobs are split in time."""
    monkeypatch.setattr(layout, "CHUNK_ROWS", 6400)
