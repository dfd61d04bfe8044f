import shutil
import tarfile
from pathlib import Path

import pytest

from pathjudge.db.database import Database
from pathjudge.settings import load_settings
from tests.released.study import through


@pytest.fixture
def released(tmp_path, server, monkeypatch):
    """A folder of what the first release wrote."""
    with tarfile.open(Path(__file__).parent / "85284d5.tar.xz") as archive:
        archive.extractall(tmp_path / "released", filter="data")
    for name, value in through(server).items():
        monkeypatch.setenv(name, value)
    return tmp_path / "released"


@pytest.fixture
def db(each_database, released, lab, tmp_path):
    """SQLite opens the release's own file, and Postgres its backup."""
    if each_database == "sqlite":
        (tmp_path / "home").mkdir()
        shutil.copy(released / "pathjudge.db", tmp_path / "home")
    else:
        restored = lab.run("restore", released / "backup.db")
        assert restored.status == 0, restored.text
    with Database(load_settings()) as database:
        yield database


@pytest.fixture
def admin(released):
    return {"Authorization": (released / "token").read_text()}
