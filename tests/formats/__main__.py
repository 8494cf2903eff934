"""Writes the fixtures of this version, in place of any that it has."""

import asyncio
import shutil
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))

from postgres_server import FAST, PostgresServer

import libfx
from formats.editors import make_editor_session
from formats.making import dump, make
from formats.profiles import make_profile

folder = Path(__file__).parent / libfx.__version__
with PostgresServer(**FAST) as server:
    shutil.rmtree(folder, ignore_errors=True)
    asyncio.run(make(folder))
    dump(folder, server)
    make_editor_session(folder)
    make_profile(folder)
sys.stdout.write(f"Wrote {folder}.\n")
