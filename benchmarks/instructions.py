"""Counts the instructions that fx runs before its first connection, and where they go. Needs Valgrind.

    python benchmarks/instructions.py FOLDER

FOLDER is where benchmarks/install put fx. Unlike a time, a count does not depend on the machine's load.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

FLOOR = "import asyncio, sqlite3, msgspec, pyqwest"
OURS = "fx", "libfx"

# Nothing is sent: the process ends where it would connect, and first writes what it has imported.
ASK = """
import gc, os, sys
gc.disable()
import socket
socket.socket.connect = lambda *_: (os.write(1, " ".join(sys.modules).encode()), os._exit(0))
sys.argv[1:] = "ask", "--yolo", "Go."
from fx.cli.main import main
main()
"""
IMPORT = """
import gc, os, sys
gc.disable()
for name in sys.argv[1:]:
    __import__(name)
    if name == "fx.cli.finder":
        sys.meta_path.insert(0, sys.modules[name])
os._exit(0)
"""


class Counter:
    def __init__(self, python: Path, home: Path) -> None:
        self._python, self._home = python, home
        self._env = {"HOME": str(home), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
        self._env |= {"FX_BASE_URL": "http://127.0.0.1:1/v1", "FX_MODEL": "m"}

    def run(self, *command: str | Path, folder: Path | None = None) -> subprocess.CompletedProcess[str]:
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "check": True}
        return subprocess.run(command, cwd=folder or self._home, env=self._env, **options)

    def millions(self, *arguments: str, folder: Path | None = None) -> float:
        """Of the second run, so that bytecode and the store exist."""
        command = self._python, "-c", *arguments
        self.run(*command, folder=folder)
        valgrind = shutil.which("valgrind"), "--tool=callgrind", "--callgrind-out-file=/dev/null"
        return int(re.search(r"Collected : (\d+)", self.run(*valgrind, *command, folder=folder).stderr)[1]) / 1e6


def emptied(site_packages: Path, folder: Path) -> Path:
    """A copy of our packages in which only the module that finds the others has any code."""
    for source in (path for package in OURS for path in (site_packages / package).rglob("*.py")):
        copy = folder / source.relative_to(site_packages)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(source.read_bytes() if source.match("cli/finder.py") else b"")
    return folder


def main(venv: Path, home: Path) -> None:
    python = venv / "bin/python"
    counter = Counter(python, home)
    loaded = counter.run(python, "-c", ASK).stdout.split()
    ours = sorted((name for name in loaded if name.partition(".")[0] in OURS), key=lambda name: name != "fx.cli.finder")
    others = [name for name in loaded if name not in ours]
    empty = emptied(next(venv.glob("lib/*/site-packages")), home / "empty")
    floor = counter.millions(FLOOR)
    for what, count in {
        "The floor": floor,
        "Python, and the libraries that fx has imported": counter.millions(IMPORT, *others),
        f"With fx's {len(ours)} modules, emptied": counter.millions(IMPORT, *others, *ours, folder=empty),
        "With those modules as they are": counter.millions(IMPORT, *others, *ours),
        "fx, up to its first connection": counter.millions(ASK),
    }.items():
        print(f"{count:6.0f} million  {count / floor:.2f}x  {what}")


if __name__ == "__main__":
    if len(sys.argv) != 2 or not (Path(sys.argv[1]) / "libfx").is_dir() or not shutil.which("valgrind"):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]).resolve() / "libfx", Path(scratch))
