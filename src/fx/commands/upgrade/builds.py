"""The install that `scripts/install` makes: a virtual environment for each build, and a link to the newest.

A running fx loads modules as it needs them, so a build is never changed. The link moves once the new build has run.
This file is also run by itself, before anything is installed, so it imports only the standard library.
"""

import fcntl
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

RECEIPT = "fx-install.json"
_USAGE = """\
usage: scripts/install [VERSION]

Puts fx in FX_INSTALL_DIR, which is ~/.local/bin unless set. It installs this folder as it is, or the
tag, branch or commit VERSION of this clone. FX_EXTRAS names extras to add, as in pydantic-ai,langgraph."""


class InstallError(Exception):
    pass


class Receipt(NamedTuple):
    """What an upgrade needs to make the next build."""

    link: str
    source: str
    extras: str


def read_receipt(build: Path) -> Receipt | None:
    try:
        stored = json.loads((build / RECEIPT).read_bytes())
        return Receipt(*(stored[field] for field in Receipt._fields))
    except (OSError, ValueError, LookupError):
        return None


def run(*command: str | Path, **variables: str) -> str:
    """What it printed. Nothing in the caller's folder or on their PYTHONPATH is imported, or taken as installed."""
    env = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONHOME")} | variables
    try:
        done = subprocess.run(command, cwd="/", env=env, stdin=subprocess.DEVNULL, capture_output=True)
    except FileNotFoundError:
        raise InstallError(f"This needs {command[0]}, which is not on PATH. Install it, and try again.") from None
    if done.returncode:
        said = (done.stdout + done.stderr).decode(errors="replace").strip().splitlines()[-15:]
        raise InstallError("\n".join([f"{Path(command[0]).name} failed. Mend what it says, and try again:", *said]))
    return done.stdout.decode(errors="replace").strip()


def install(builds: Path, receipt: Receipt, source: str | None = None) -> Path:
    """Make a build in `builds` from `source`, or else from the receipt's, and return it."""
    link = Path(receipt.link)
    if os.path.lexists(link) and not (link.is_symlink() and link.readlink().is_relative_to(builds)):
        raise InstallError(f"{link} is another install's. Remove it, or set FX_INSTALL_DIR to another folder.")
    builds.mkdir(parents=True, exist_ok=True)
    link.parent.mkdir(parents=True, exist_ok=True)
    with open(builds / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        previous = link.resolve().parent.parent
        build = Path(tempfile.mkdtemp(prefix="build-", dir=builds))
        try:
            build.chmod(0o755)
            (build / RECEIPT).write_text(json.dumps(receipt._asdict()))
            _fill(build, f"libfx{receipt.extras and f'[{receipt.extras}]'} @ {source or receipt.source}")
            staged = link.with_name(f".{build.name}")
            staged.symlink_to(build / "bin/fx")
            staged.replace(link)
        except BaseException:
            shutil.rmtree(build, ignore_errors=True)
            raise
        for old in set(builds.glob("build-*")) - {build, previous}:
            if (theirs := read_receipt(old)) and theirs.link == receipt.link:
                shutil.rmtree(old, ignore_errors=True)
    return build


def _fill(build: Path, requirement: str) -> None:
    run(sys.executable, "-I", "-m", "venv", build)
    run(build / "bin/python", "-I", "-m", "pip", "install", requirement)
    for hook in build.glob("lib/*/site-packages/distutils-precedence.pth"):
        hook.unlink()  # Python 3.11 adds it with setuptools, and it slows every start.
    run(build / "bin/fx", "help", "settings")  # That loads libfx and its compiled dependencies.


def _at_version(clone: Path, version: str) -> str:
    for name in (f"v{version}", version, f"origin/{version}"):
        try:
            commit = run("git", "-C", clone, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
        except InstallError:
            continue
        return f"git+{clone.as_uri().replace('//', '//localhost', 1)}@{commit}"  # An older pip needs a host.
    raise InstallError(f"git finds no version {version!r} in {clone}. `git fetch --tags && git tag` lists them.")


def _main(clone: Path, versions: list[str]) -> str:
    link = Path(os.environ.get("FX_INSTALL_DIR") or "~/.local/bin").expanduser().absolute() / "fx"
    builds = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share").expanduser().resolve() / "libfx"
    source = _at_version(clone, versions[0]) if versions else None
    sys.stderr.write(f"Installing into {builds}.\n")
    install(builds, Receipt(str(link), clone.as_uri(), os.environ.get("FX_EXTRAS", "")), source)
    first = shutil.which("fx")
    advice = "Try `fx demo`." if first and link.samefile(first) else f"Put {link.parent} first on PATH to run it."
    return f"fx {run(link, '--version')} is at {link}. {advice}"


if __name__ == "__main__":
    _, folder, *words = sys.argv
    if len(words) > 1 or any(word.startswith("-") for word in words):
        asked = words in (["-h"], ["--help"])
        (sys.stdout if asked else sys.stderr).write(f"{_USAGE}\n")
        sys.exit(0 if asked else 2)
    try:
        sys.stdout.write(f"{_main(Path(folder).resolve(), words)}\n")
    except InstallError as error:
        sys.exit(f"install: {error}")
    except OSError as error:
        sys.exit(f"install: {error}. FX_INSTALL_DIR and XDG_DATA_HOME choose where it writes.")
    except KeyboardInterrupt:
        sys.exit(130)
