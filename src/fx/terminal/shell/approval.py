"""Asks whether a call may run, showing all that it would do."""

from collections.abc import Sequence

from fx.permissions.access import ON_PATHS, Access
from fx.permissions.questions import Question
from fx.terminal.shell.menu import Item
from fx.terminal.shell.popups import ReviewPopup
from fx.terminal.views.diffs import diff_lines
from fx.terminal.views.theme import Theme
from fx.terminal.views.wrap import wrapped
from fx.tools.previews import Preview
from fx.workspace.paths import Workspace
from libfx.host import to_json

_DOINGS = {
    "bash": "Run a command",
    "network": "Run a command with the network",
    "unsandboxed": "Run a command outside the sandbox",
}


class ApprovalPopup(ReviewPopup):
    def __init__(self, question: Question, previews: Sequence[Preview], workspace: Workspace) -> None:
        options = [
            Item("once", "Yes"),
            Item("session", f"Yes, and allow {question.granted(workspace)} for this session"),
            Item("no", "No"),
        ]
        if question.offers_network:
            options.append(Item("workspace", "Yes, and always allow the network in this workspace"))
        super().__init__("Allow it?", options, leaving="Esc refuses")
        self._asked = question
        self._previews = previews

    def describe(self, theme: Theme, columns: int) -> tuple[list[str], list[str]]:
        question = self._asked
        request = self._asked.request
        lines: list[str] = []

        def say(text: str, role: str, margin: str = "", *, words: bool = True) -> None:
            lines.extend(wrapped(text, theme, columns, role, margin, words=words))

        runs = request.name == "shell" and request.input.get("action", "run") == "run"
        command = request.input.get("command") if runs else None
        doings = (_doing(need.access, has_command=bool(command)) for need in question.needs)
        if question.subagent:
            say(f"Subagent {question.subagent} asks:", "dim")
        for doing in dict.fromkeys(doings):
            say(doing, "bold")
        for reason in question.reasons:
            say(reason, "dim")
        if question.caution:
            say(f"Caution: {question.caution}", "warning")
        head = len(lines)
        if command:
            say(str(command), "code", "  ", words=False)
        elif any(need.access.permission not in ON_PATHS for need in question.needs):
            say(to_json(request.input), "", "  ", words=False)
        for preview in self._previews:
            if len(self._previews) > 1 or preview.note:
                say(f"{preview.path} {preview.note}", "dim", "  ")
            lines += [f"  {line}" for line in diff_lines(preview.diff, theme, columns - 2)]
        return lines[:head], lines[head:]


def _doing(access: Access, *, has_command: bool) -> str:
    where = f" in {access.cwd}" if access.cwd not in ("", ".") else ""
    text = _DOINGS[access.permission] if has_command and access.permission in _DOINGS else str(access)
    return text[0].upper() + text[1:] + where
