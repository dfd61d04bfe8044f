import pytest

from tests.support.slides import write_encoder


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return f"hf:{write_encoder(tmp_path_factory.mktemp('encoder') / 'tiny')}"
