import asyncio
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
    return (pytest.fail if os.environ.get("FX_TEST_ALL") == "1" else pytest.skip)(f"{program} is not installed")
