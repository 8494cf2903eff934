import asyncio
import importlib.util
import os
import shutil
import time

import pytest

PATIENCE = 60
"""Seconds after which a test has hung. No test measures time."""


def wait_until(condition):
    """Return the condition's first true value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return value


async def eventually(condition):
    async with asyncio.timeout(PATIENCE):
        while not (value := condition()):
            await asyncio.sleep(0.005)
    return value


def require(program):
    """The program's path. Without it the test is skipped, or under FX_TEST_ALL=1 it fails."""
    if path := shutil.which(program):
        return path
    return _go_without(program)


def require_module(name):
    """Like `require`, for a package that only an extra installs. It is not imported."""
    if importlib.util.find_spec(name.partition(".")[0]) is None or importlib.util.find_spec(name) is None:
        _go_without(name)


def _go_without(name):
    if os.environ.get("FX_TEST_ALL") == "1":
        pytest.fail(f"{name} is not installed")
    pytest.skip(f"{name} is not installed", allow_module_level=True)
