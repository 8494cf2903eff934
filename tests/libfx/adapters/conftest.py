import gc
import os
import warnings

import pytest

from support.frameworks.shop import Shop


def pytest_configure(config):
    if "FRAMEWORK" in os.environ:  # A team's HTTP clients are its to close, and its framework's warnings its to heed.
        config.addinivalue_line("filterwarnings", "default")
        config.addinivalue_line("filterwarnings", "ignore::ResourceWarning")
        gc.disable()  # The process is short, and a framework's imports make many objects to look through.


def pytest_collection_modifyitems(items):
    """xdist gives each of two workers half of the tests, in order. These are long, so they lead both halves."""
    suites = [item for item in items if getattr(item, "originalname", "") == "test_the_suite"]
    others = [item for item in items if item not in suites]
    split = max(len(items) // 2 - len(suites[:3]), 0)
    items[:] = [*suites[:3], *others[:split], *suites[3:], *others[split:]]


def pytest_unconfigure():
    if "FRAMEWORK" in os.environ:
        warnings.simplefilter("ignore", ResourceWarning)
        gc.freeze()


@pytest.fixture
def shop(tmp_path, serve):
    return Shop(tmp_path, serve)
