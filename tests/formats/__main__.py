"""Writes the fixtures of this version, in place of any that it has."""

import asyncio
import shutil
import sys
from pathlib import Path

import libfx
from formats.making import make

folder = Path(__file__).parent / libfx.__version__
shutil.rmtree(folder, ignore_errors=True)
asyncio.run(make(folder))
sys.stdout.write(f"Wrote {folder}.\n")
