import pytest

from pathjudge.db.database import Database
from pathjudge.settings import load_settings
from tests.support.stored import Store


@pytest.fixture
def store():
    with Database(load_settings()) as database:
        yield Store(database)
