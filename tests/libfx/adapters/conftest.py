import os
import warnings

import pytest

from support.frameworks.shop import Shop


def pytest_configure(config):
    if "FRAMEWORK" in os.environ:  # A team's HTTP clients are its to close, and its framework's warnings its to heed.
        config.addinivalue_line("filterwarnings", "default")
        config.addinivalue_line("filterwarnings", "ignore::ResourceWarning")


def pytest_unconfigure():
    if "FRAMEWORK" in os.environ:
        warnings.simplefilter("ignore", ResourceWarning)


@pytest.fixture
def shop(tmp_path, serve):
    return Shop(tmp_path, serve)
