import os

import pytest


@pytest.fixture
def place(fx, monkeypatch):
    """A home and a workspace for code that runs in the test's own process."""
    for name in [name for name in os.environ if name.startswith(("GIT_", "FX_HOME", "XDG_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(fx.home))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.chdir(fx.work)
    return fx
