import shutil

import pytest

from pathjudge.db.database import Database
from pathjudge.settings import Settings, load_settings
from tests.support.stored import Store


@pytest.fixture(scope="session")
def migrated(tmp_path_factory):
    """Copying an empty database is quicker than migrating one for every test."""
    home = tmp_path_factory.mktemp("migrated")
    Database(Settings(home=home, database_url=None)).close()
    return home


@pytest.fixture
def store(migrated):
    shutil.copytree(migrated, load_settings().home)
    with Database(load_settings()) as database:
        yield Store(database)
