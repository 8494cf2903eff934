import os
import subprocess
import sys
import zipfile
from configparser import ConfigParser
from pathlib import Path

import libfx
from support.waiting import PATIENCE

ROOT = Path(__file__).resolve().parent.parent


def test_the_demo_runs_from_a_wheel_outside_the_checkout(fx, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path / "dist"]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True, timeout=PATIENCE)
    [wheel] = (tmp_path / "dist").iterdir()
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site := tmp_path / "site")
    metadata = f"libfx-{libfx.__version__}.dist-info"
    assert sorted(os.listdir(site)) == ["fx", "libfx", metadata]
    assert all((site / package / "py.typed").exists() for package in ("fx", "libfx"))

    (entry_points := ConfigParser()).read(site / metadata / "entry_points.txt")
    module, function = entry_points["console_scripts"]["fx"].split(":")
    program = f"import {module} as entry, libfx; print(entry.__file__, libfx.__file__); exit(entry.{function}())"
    options = {"cwd": fx.work, "env": fx.env | {"PYTHONPATH": str(site)}, "timeout": PATIENCE, "encoding": "utf-8"}
    done = subprocess.run([sys.executable, "-u", "-c", program, "demo"], capture_output=True, **options)
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[0].count(str(site)) == 2
    assert "The tests went from failing to passing." in done.stdout
