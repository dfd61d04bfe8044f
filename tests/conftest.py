import gc
import os

import pytest
from fastapi.testclient import TestClient
from hypothesis import settings

from pathjudge.db.database import Database
from pathjudge.jobs import every_job
from pathjudge.settings import Settings, load_settings
from pathjudge.web.app import create_app
from pathjudge.web.context import Service
from pathjudge.worker.process import Worker
from pathjudge.worker.queues import Queues
from tests.support.lab import Lab, unavailable
from tests.support.postgres import Postgres, find_programs
from tests.support.standin import StandIn

# The tests run side by side. Threads of torch and NumPy would spin while they wait for a core.
os.environ.setdefault("OMP_NUM_THREADS", "1")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

pytest_plugins = ["pytester", "tests.support.skips", "tests.support.slow"]


def pytest_collection_modifyitems(items):
    """The survival tests mostly wait, so they start first and leave the cores to the others."""
    items.sort(key=lambda item: item.path.name != "test_survival.py")


def pytest_collection_finish():
    """Otherwise every full collection of garbage walks through torch and all that was imported."""
    gc.freeze()


@pytest.fixture(autouse=True)
def _own_home(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith("PATHJUDGE_") and not name.startswith("PATHJUDGE_TEST_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PATHJUDGE_HOME", str(tmp_path / "home"))


@pytest.fixture(scope="session")
def postgres():
    with Postgres(find_programs() or unavailable("Postgres")) as server:
        yield server


@pytest.fixture(scope="session")
def migrated(postgres):
    """The service's tests start from a copy, which is quicker than migrating each time."""
    url = postgres.new_database()
    with Database(Settings(database_url=url)) as database, Queues(database):
        return url


@pytest.fixture(params=["sqlite", "postgres"])
def each_database(request, monkeypatch, _own_home):
    if request.param == "postgres":
        like = request.getfixturevalue("migrated") if "idle_api" in request.fixturenames else None
        url = request.getfixturevalue("postgres").new_database(like)
        monkeypatch.setenv("PATHJUDGE_DATABASE_URL", url)
    return request.param


@pytest.fixture
def db(each_database):
    with Database(load_settings()) as database:
        yield database


@pytest.fixture
def server():
    with StandIn() as stand_in:
        yield stand_in


@pytest.fixture
def lab(tmp_path, server):
    lab = Lab(tmp_path, server)
    yield lab
    lab.close()


@pytest.fixture
def admin(db, lab):
    return {"Authorization": f"Bearer {lab.token('admin')}"}


@pytest.fixture
def idle_api(db, admin):
    """The service in this process, without a worker, and a client signed in as its admin."""
    with Queues(db) as queues:
        app = create_app(Service(load_settings(), db, queues, nudge=lambda: None))
        with TestClient(app, headers=admin) as client:
            yield client


@pytest.fixture
def api(idle_api, db):
    service = idle_api.app.state.service
    with Worker(db, service.queues, every_job(), grace=0) as worker:
        idle_api.app.state.service = Service(service.settings, db, service.queues, worker.nudge)
        yield idle_api
