"""What a task's SETUP, CHECK and SOLUTION can use. They run as scripts, in the task's repository."""

import json
import os
import subprocess
import sys
import zlib
from collections.abc import Callable
from pathlib import Path

FINISHED = 86
"""The status of a script that ran to its end. 0 would not do: the code under test may call exit()."""
_before: dict[str, int] = {}


def read(path: str | Path) -> str:
    return Path(path).read_text(encoding="utf-8")


def write(path: str | Path, text: str) -> None:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")


def replace(path: str, old: str, new: str, encoding: str = "utf-8") -> None:
    text = Path(path).read_bytes().decode(encoding)
    assert old in text, f"{path} has no {old!r}"
    Path(path).write_bytes(text.replace(old, new).encode(encoding))


def sh(command: str, status: int = 0) -> str:
    """Its standard output. It must exit with `status`."""
    done = subprocess.run(command, shell=True, capture_output=True, encoding="utf-8", errors="replace")
    assert done.returncode == status, f"`{command}` exited with {done.returncode}: {done.stderr[-200:]!r}"
    return done.stdout


def commit(subject: str) -> None:
    subprocess.run(["git", "add", "-A"], check=True)
    subprocess.run(["git", "commit", "-qm", subject], check=True)


def same(found: object, expected: object) -> None:
    assert found == expected, f"expected {expected!r}, and found {found!r}"


def raised(kind: type[Exception], function: Callable[..., object], *arguments: object) -> Exception:
    try:
        function(*arguments)
    except kind as error:
        return error
    raise AssertionError(f"{function.__name__}{arguments} raised no {kind.__name__}")


def changed() -> set[str]:
    """The files that were added, changed or deleted since the agent was given the repository."""
    return {path for path, _ in _before.items() ^ fingerprints(Path()).items()}


def fingerprints(folder: Path) -> dict[str, int]:
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    kept = (path for path in files if not {".git", "__pycache__"} & {*path.parts})
    return {str(path): zlib.crc32((folder / path).read_bytes()) for path in kept}


if __name__ == "__main__":
    script, _before = json.load(sys.stdin)
    sys.path[0] = str(Path.cwd())
    exec(compile(script, "<task>", "exec"), dict(globals()))
    os._exit(FINISHED)  # Without waiting for threads that the code under test has left.
