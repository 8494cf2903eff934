"""Real installers, with no index: the project is built with no dependencies, and borrows those of the tests."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

import libfx
from support.waiting import PATIENCE, require

ROOT = Path(__file__).parents[3]
PACKAGES = Path(msgspec.__file__).parent.parent
PROJECT = """
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]

[project]
name = "libfx"
dynamic = ["version"]
scripts = {fx = "fx.cli.main:main"}

[tool.hatch]
version.path = "src/libfx/core/version.py"
build.targets.wheel = {packages = ["src/fx", "src/libfx"], force-include = {"borrowed.pth" = "borrowed.pth"}}
"""


class Machine:
    def __init__(self, fx):
        self.home, self.clone, self.fx = fx.home, fx.home / "a clone", fx.home / ".local/bin/fx"
        programs = [os.path.dirname(sys.executable), os.environ["PATH"]]
        self.env = fx.env | {"PATH": os.pathsep.join(programs), "PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1"}
        self.env |= {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_COMPILE": "0", "UV_OFFLINE": "1"}
        self.env |= {"UV_PYTHON": sys.executable, "PIPX_DEFAULT_BACKEND": "uv"}
        for folder in ("src", "scripts"):
            shutil.copytree(ROOT / folder, self.clone / folder, ignore=shutil.ignore_patterns("__pycache__"))
        (self.clone / "pyproject.toml").write_text(PROJECT)
        (self.clone / "borrowed.pth").write_text(f"{PACKAGES}\n")
        backend = f"import sys; sys.path.append({str(PACKAGES)!r}); from hatchling.build import build_wheel\n"
        (self.clone / "backend.py").write_text(backend)
        self.git("init")
        self.commit()

    def run(self, *command, exit_code=0):
        options = {"cwd": self.home, "env": self.env, "stdin": subprocess.DEVNULL, "timeout": PATIENCE * 2}
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert done.returncode == exit_code, done.stdout + done.stderr
        assert "Traceback" not in done.stderr or "failed. Mend" in done.stderr
        return done

    def git(self, *arguments):
        self.run("git", "-C", self.clone, "-c", "user.name=a", "-c", "user.email=a@example.com", *arguments)

    def commit(self):
        self.git("add", ".")
        self.git("commit", "-m", "Change")

    def edit(self, path, old, new):
        text, count = re.subn(old, new, (self.clone / "src" / path).read_text())
        assert count
        (self.clone / "src" / path).write_text(text)
        self.commit()

    def upgrade(self):
        return json.loads(self.run(self.fx, "upgrade", "--json").stdout)


@pytest.fixture
def machine(fx):
    return Machine(fx)


def program(name):
    return shutil.which(name, path=os.path.dirname(sys.executable)) or require(name)


@pytest.mark.parametrize("installer", ["uv tool", "uv pip", "pipx", "pip"])
def test_an_upgrade_fetches_a_new_commit_of_the_same_version(machine, installer):
    url, venv = f"git+{machine.clone.as_uri()}", machine.home / "venv"
    if installer == "uv tool":
        machine.run(program("uv"), "tool", "install", machine.clone)
    elif installer == "pipx":
        machine.run(program("pipx"), "install", machine.clone)
    else:
        machine.run(*([sys.executable, "-m"] if installer == "pip" else [program("uv")]), "venv", venv)
        machine.env["UV_PYTHON"], machine.fx = str(venv / "bin/python"), venv / "bin/fx"
        machine.run(*([venv / "bin/pip"] if installer == "pip" else [program("uv"), "pip"]), "install", url)
    if installer == "uv tool":
        assert machine.upgrade()["status"] == "up_to_date"
    machine.edit("fx/cli/help.py", "is a coding agent", "is a newer agent")

    version = libfx.__version__
    wanted = {"kind": "upgrade", "current": version, "latest": version, "channel": "stable", "status": "upgraded"}
    assert machine.upgrade() == wanted
    assert "is a newer agent" in machine.run(machine.fx, "help").stdout


def test_the_script_installs_a_version_and_an_upgrade_leaves_a_working_fx_whatever_happens(machine):
    script, machine.fx = machine.clone / "scripts/install", machine.home / "my bin/fx"
    machine.env["FX_INSTALL_DIR"] = str(machine.fx.parent)
    machine.git("tag", f"v{libfx.__version__}")
    for path in ("fx/__init__.py", "libfx/core/version.py"):
        machine.edit(path, re.escape(f'"{libfx.__version__}"'), '"99.0"')
    assert "no version '7'" in machine.run(script, "7", exit_code=1).stderr
    assert f"fx {libfx.__version__} is at {machine.fx}." in machine.run(script, libfx.__version__).stdout
    first = machine.fx.resolve()
    (older := first.parents[2] / "build-older").mkdir()
    shutil.copy(first.parents[1] / "fx-install.json", older)

    assert f"from {libfx.__version__} to 99.0" in machine.run(machine.fx, "upgrade").stdout
    assert machine.run(first, "--version").stdout == f"{libfx.__version__}\n"  # One may still be running from it.
    assert not older.exists()

    machine.edit("libfx/create.py", "from typing import", "from nowhere import")
    assert "nowhere" in machine.run(machine.fx, "upgrade", exit_code=1).stderr
    shutil.rmtree(machine.clone)
    assert "which is gone" in machine.run(machine.fx, "upgrade", exit_code=1).stderr
    assert machine.run(machine.fx, "--version").stdout == "99.0\n"
    assert len(list(machine.home.glob(".local/share/libfx/build-*"))) == 2


def test_the_script_leaves_another_program_of_the_same_name(fx):
    (other := fx.home / ".local/bin/fx").parent.mkdir(parents=True)
    other.write_text("another")
    env = fx.env | {"PATH": os.path.dirname(sys.executable) + os.pathsep + os.defpath}
    done = subprocess.run([ROOT / "scripts/install"], env=env, capture_output=True, text=True, timeout=PATIENCE)
    assert (done.returncode, other.read_text()) == (1, "another")
    assert "FX_INSTALL_DIR" in done.stderr


def test_a_checkout_and_a_copy_of_unknown_origin_are_not_upgraded(fx):
    assert "git pull" in fx.json("upgrade")["error"]
    assert fx.run("upgrade", "--channel", "dev").returncode == 2

    shutil.copytree(ROOT / "src/fx", (site := fx.home / "site") / "fx")
    (site / "libfx-1.dist-info").mkdir()
    failure = fx.json("upgrade", env=fx.env | {"PYTHONPATH": str(site)})
    assert (failure["code"], "does not record where" in failure["error"]) == ("UpgradeUnavailable", True)
