"""Writes dist/libfx.zip, which the wasm backend unpacks: libfx's source, and msgspec built for Pyodide.

`npm pack` runs it. With --fetch, it only downloads msgspec's wheel, after which packing needs no network.
"""

import hashlib
import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent
SOURCE = PACKAGE.parent / "src"
REQUIREMENTS = PACKAGE / "scripts/requirements.txt"
CACHE = PACKAGE / "node_modules/.cache/libfx"
TARGET = "--python-version", "3.14", "--platform", "pyemscripten_2026_0_wasm32"


def cached_wheel() -> Path | None:
    pins = REQUIREMENTS.read_text()
    return next((path for path in CACHE.glob("*.whl") if hashlib.sha256(path.read_bytes()).hexdigest() in pins), None)


def fetch_wheel() -> Path:
    if not cached_wheel():
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary", ":all:", *TARGET]
        subprocess.run([*pip, "--requirement", REQUIREMENTS, "--dest", CACHE], stdout=sys.stderr, check=False)
    return cached_wheel() or sys.exit(f"pip could not fetch msgspec's WebAssembly wheel. Put it in {CACHE}.")


def bundle(wheel: Path) -> None:
    version = json.loads((PACKAGE / "package.json").read_text())["version"]
    if f'"{version}"' not in (SOURCE / "libfx/core/version.py").read_text():
        sys.exit(f"package.json has the version {version}, and libfx another. Make them the same.")
    sources = [path for path in (SOURCE / "libfx").rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    files = {path.relative_to(SOURCE).as_posix(): path.read_bytes() for path in sources}
    with zipfile.ZipFile(wheel) as built:
        files |= {name: built.read(name) for name in built.namelist()}
    (PACKAGE / "dist").mkdir(exist_ok=True)
    with zipfile.ZipFile(PACKAGE / "dist/libfx.zip", "w") as archive:
        for name, data in sorted(files.items()):  # With no dates, so that one source gives one archive.
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    shutil.copy(PACKAGE.parent / "LICENSE", PACKAGE)


if __name__ == "__main__":
    wheel = fetch_wheel()
    if "--fetch" not in sys.argv:
        bundle(wheel)
