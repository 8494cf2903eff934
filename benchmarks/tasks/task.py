"""A task: its file, its repository and its check."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from tasks import kit

CASES = Path(__file__).resolve().with_name("cases")
SCRIPT_SECONDS = 120
PLAIN_GIT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
_FIRST_COMMIT = """
sh("git init -qb main --template=")
settings = "[user]\\nname = Developer\\nemail = dev@example.com\\n[maintenance]\\nauto = false\\n"
write(".git/config", read(".git/config") + settings)
write(".git/info/exclude", "__pycache__/\\n")
commit("Start the project")
"""


@dataclass(frozen=True)
class Task:
    name: str
    prompt: str
    files: dict[str, str]
    setup: str
    check: str
    solution: str

    @classmethod
    def load(cls, path: Path) -> Self:
        prompt, *rest = re.split(r"(?m)^=== (.+)\n", kit.read(path))
        parts = dict(zip(rest[::2], rest[1::2], strict=True))
        scripts = parts.pop("SETUP", ""), parts.pop("CHECK"), parts.pop("SOLUTION")
        return cls(path.stem, " ".join(prompt.split()), parts, *scripts)


def all_tasks() -> dict[str, Task]:
    return {path.stem: Task.load(path) for path in sorted(CASES.glob("*.txt"))}


class Repository:
    """A new copy of a task's files, in `folder`."""

    def __init__(self, task: Task, folder: Path) -> None:
        self.task, self.folder = task, folder
        self._before: dict[str, int] = {}
        for path, text in task.files.items():
            kit.write(folder / path, text)
        if fault := self.run(_FIRST_COMMIT + task.setup):
            raise RuntimeError(f"{task.name} could not be set up: {fault}")
        self._before = kit.fingerprints(folder)

    def check(self) -> str | None:
        """Why the task is not done, or None if it is. It works on a copy, since a check may write."""
        copy = self.folder.with_name("checked")
        try:
            shutil.copytree(self.folder, copy, symlinks=True, ignore=_not_source)
            return self.run(self.task.check, copy)
        except (shutil.Error, PermissionError):
            return "It left files that cannot be read."
        finally:
            shutil.rmtree(copy, ignore_errors=True)

    def run(self, script: str, folder: Path | None = None) -> str | None:
        """Why it failed, if it did. It gets none of the user's variables, since it runs what a model wrote."""
        env = PLAIN_GIT | {"HOME": str(self.folder.parent), "PYTHONDONTWRITEBYTECODE": "1", "PYTHONUTF8": "1"}
        env["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", os.defpath)])
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        command = [sys.executable, "-S", kit.__file__]
        with subprocess.Popen(command, cwd=folder or self.folder, env=env, start_new_session=True, **pipes) as process:
            try:
                _, err = process.communicate(json.dumps([script, self._before]).encode(), SCRIPT_SECONDS)
            except subprocess.TimeoutExpired:
                return f"It took over {SCRIPT_SECONDS} s."
            finally:
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
        return None if process.returncode == kit.FINISHED else _fault(script, err.decode(errors="replace"))


def _not_source(folder: str, names: list[str]) -> list[str]:
    paths = (Path(folder, name) for name in names)
    return [path.name for path in paths if path.name == "__pycache__" or path.is_fifo() or path.is_socket()]


def _fault(script: str, traceback: str) -> str:
    if not (lines := re.findall(r'File "<task>", line (\d+)', traceback)):
        return "It exited before its end."
    error = "".join(filter(str.isprintable, traceback.splitlines()[-1][:500]))  # The model's code may have worded it.
    return f"{script.splitlines()[int(lines[0]) - 1].strip()} -> {error}"
