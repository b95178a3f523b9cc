import pytest

from tests.training.topics.fakes import FakeEncoder
from training.topics.cache import open_cache


@pytest.fixture
def encoder():
    return FakeEncoder()


@pytest.fixture
def cache(tmp_path):
    with open_cache(tmp_path / "cache" / "topics.sqlite") as opened:
        yield opened
