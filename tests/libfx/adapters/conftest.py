import pytest

from support.frameworks.shop import Shop


@pytest.fixture
def shop(tmp_path, serve):
    return Shop(tmp_path, serve)
