"""Other people's clients each run a turn with an edit and an approval, cancel one, and come back in a new process."""

import sys
from pathlib import Path

import pytest

from support.node import isolated, node_for

OTHERS = Path(__file__).with_name("others")


@pytest.mark.parametrize("client", ["sdk", "acpx"])
def test_a_client(fx, client):
    done = isolated(fx, sys.executable, OTHERS / "driver.py", client, node_for(OTHERS / "node_modules/.bin/acpx"))
    assert done.returncode == 0 and "Traceback" not in done.stdout, done.stdout[-5000:]
