"""Gives a task to the real `fx ask`, in a profile of its own that closes the ways to the answers."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tasks.task import CASES, PLAIN_GIT, Repository, Task

_OF_MODELS = "provider", "providers", "model", "models", "context_window"
# The tasks are published, so the web leads to them too. The user's skills would make two runs unalike.
_CLOSED = "network", "unsandboxed", "web_fetch", "web_search", "skill", "install_skill"
_MODELS_OWN = {
    "StepLimitReached": "step limit",
    "FX_SPEND_LIMIT": "spend limit",
    "OutputLimitReached": "output limit",
    "FX_MODEL_CONTEXT_OVERFLOW": "context limit",
    "FX_MALFORMED_CALLS": "bad calls",
    "ModelRefused": "refused",
    "NonInteractivePermissionRequired": "needed approval",
}
"""Ends that count in a model's score. Any other error says nothing about the model."""


class CannotRun(Exception):
    pass


@dataclass(frozen=True)
class Result:
    task: str
    passed: bool
    fault: str | None
    ended: str
    steps: int
    tool_calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    seconds: float


@dataclass(frozen=True)
class Agent:
    fx: str
    flags: Sequence[str]
    seconds: float
    out: Path

    def status(self, scratch: Path) -> dict[str, Any]:
        self._make_profile(scratch)
        status = self._json(scratch, scratch, "status", *self.flags)
        if "auth_help" in status:
            reason = status["auth_help"].splitlines()[0].partition(". ")[0]
            raise CannotRun(f"{reason}. Put a key in the environment, or give --base-url and --model: see --help.")
        return status

    def attempt(self, task: Task, scratch: Path) -> Result:
        self._make_profile(scratch)
        repository = Repository(task, scratch / "project")
        where, start = (scratch, repository.folder), time.monotonic()
        reply = self._json(*where, "ask", *self.flags, "--", task.prompt)
        seconds, code = time.monotonic() - start, reply.get("error")
        self._run(*where, "session", "export", "last", "--output", str(scratch / "transcript"))
        if (scratch / "transcript").exists():
            shutil.move(scratch / "transcript", self.out / f"{task.name}.md")
        ended = "time limit" if seconds >= self.seconds else _MODELS_OWN.get(code) if code else "done"
        used = self._json(*where, "usage")["totals"]  # Unlike a turn's own count, it has subagents and cost.
        if code == "FX_SPEND_LIMIT" and used["spend"] is None and "--max-cost" in self.flags:
            raise CannotRun("--max-cost needs the model's prices. Give them as docs/models.md says, or leave it out.")
        if ended == "time limit" and not used["request_count"]:
            raise CannotRun(f"{task.name}: no reply came in {self.seconds:g} s. Check the server, or raise --timeout.")
        if not ended:
            raise CannotRun(f"{task.name}: {reply['error_message']}")
        fault = repository.check()
        counts = used["request_count"], len(reply["tool_calls"]), used["input_tokens"], used["output_tokens"]
        return Result(task.name, not fault, fault, ended, *counts, used["spend"], round(seconds, 1))

    def _make_profile(self, scratch: Path) -> None:
        own = Path(os.environ.get("FX_HOME") or "~/.fx").expanduser().resolve()
        try:
            settings = json.loads((own / "settings.json").read_bytes()) if (own / "settings.json").exists() else {}
        except ValueError as error:
            raise CannotRun(f"Cannot read {own / 'settings.json'}: {error}") from None
        secret = [f"{folder}/" for folder in (CASES, *_history(), own)] + [f"{self.out}/*"]
        rules = {name: dict.fromkeys(secret, "deny") for name in ("read", "grep", "glob", "edit")}
        # A check is run by these files, so a review by the model under test must not be what protects them.
        rules["edit"] |= {f"{folder}/": "deny" for folder in (CASES.parent, sys.prefix, sys.base_prefix)}
        settings = {key: settings[key] for key in _OF_MODELS if key in settings}
        settings["permission"] = rules | dict.fromkeys(_CLOSED, "deny")
        (scratch / "profile").mkdir(parents=True)
        (scratch / "profile/settings.json").write_text(json.dumps(settings))
        if (own / "catalogs").is_dir():
            shutil.copytree(own / "catalogs", scratch / "profile/catalogs")

    def _json(self, scratch: Path, folder: Path, command: str, *arguments: str) -> dict[str, Any]:
        out, err = self._run(scratch, folder, command, "--json", *arguments)
        data = json.loads(out) if out.startswith("{") else {"error": err.strip() or "It printed nothing."}
        if "error" in data and "tool_calls" not in data:
            raise CannotRun(f"`fx {command}` failed. {data['error']}")
        return data

    def _run(self, scratch: Path, folder: Path, command: str, *arguments: str) -> tuple[str, str]:
        env = os.environ | PLAIN_GIT | {"FX_HOME": str(scratch / "profile"), "XDG_CACHE_HOME": str(scratch / "cache")}
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen([self.fx, command, *arguments], cwd=folder, env=env, encoding="utf-8", **streams) as fx:
            try:
                return fx.communicate(timeout=self.seconds if command == "ask" else None)
            except subprocess.TimeoutExpired:
                return _stop(fx)
            except KeyboardInterrupt:
                _stop(fx)
                raise


def _stop(fx: subprocess.Popen[str]) -> tuple[str, str]:
    fx.terminate()  # It ends its commands, saves the session and prints its line.
    try:
        return fx.communicate(timeout=30)
    finally:
        fx.kill()


def _history() -> list[Path]:
    """Where git keeps its copies of the tasks."""
    found = subprocess.run(["git", "rev-parse", "--git-common-dir"], cwd=CASES, capture_output=True, text=True)
    return [(CASES / found.stdout.strip()).resolve()] if found.returncode == 0 else []
