import os
import subprocess

import pytest

from support.waiting import require


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty home with a profile, which git and the index both take for the user's."""
    for name in [name for name in os.environ if name.startswith(("GIT_", "XDG_", "FX_"))]:
        monkeypatch.delenv(name)
    (tmp_path / "home/.fx").mkdir(parents=True)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("GIT_CONFIG_SYSTEM", str(tmp_path / "home/system"))
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.com")
    return tmp_path / "home"


@pytest.fixture
def git(home):
    def run(folder, *arguments, check=True, input=None):
        done = subprocess.run([require("git"), *arguments], cwd=folder, input=input, capture_output=True)
        assert not (check and done.returncode), done.stderr
        return None if done.returncode else os.fsdecode(done.stdout)

    return run
