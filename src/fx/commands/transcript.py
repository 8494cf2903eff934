"""A turn's events, gathered into what was said and done."""

import re
from typing import Any

from msgspec import Struct

import libfx
from libfx.host import one_line

_LABELS = {
    "read_file": ("Read", "path"),
    "write_file": ("Write", "path"),
    "edit_file": ("Edit", "path"),
    "glob_files": ("Find", "pattern"),
    "grep_files": ("Search", "pattern"),
    "web_fetch": ("Fetch", "url"),
    "web_search": ("Search the web for", "query"),
    "vision": ("Look:", "focus"),
    "shell": ("Run", "command"),
    "skill": ("Load the skill", "location"),
    "install_skill": ("Install skills from", "source"),
    "capability_search": ("Find skills and tools for", "query"),
    "read_tool_result": ("Read", "handle"),
}
_SKILLS = r"(?s)\n\n<loaded_skill>\nThe skill .*\n</loaded_skill>\Z"
_USER_COMMANDS = r"(?s)\n\n<user_command>\nThe user ran: .*\n</user_command>\Z"


def as_typed(prompt: str) -> str:
    """Without what fx sent along with the user's words."""
    return re.sub(_USER_COMMANDS, "", re.sub(_SKILLS, "", prompt))


class CallLog(Struct):
    name: str
    input: dict[str, Any]
    ran: bool = False
    end: libfx.ToolEnd | None = None

    @property
    def label(self) -> str:
        if self.name == "apply_patch":
            from fx.workspace.patches import paths_in

            return one_line(f"Patch {', '.join(paths_in(str(self.input.get('input'))))}", 160)
        if self.name == "shell" and self.input.get("action") in ("interact", "stop"):
            verb = "Stop" if self.input["action"] == "stop" else "Type into" if self.input.get("chars") else "Wait for"
            return one_line(f"{verb} {self.input.get('session_id')}", 160)
        if self.name == "subagent":
            action = self.input.get("action")
            name = self.input.get("agent") or self.detail.get("name", "")
            if work := self.input.get("task") or self.input.get("message"):
                who = f"{name}{' (in the background)' if self.detail.get('background') else ''}"
                return one_line(f"Subagent {who}: {work}" if who else f"Subagent {work}", 160)
            return one_line(f"Subagent {action} {name}", 160)
        if self.name == "read_tool_result" and isinstance(phrases := self.input.get("search"), list):
            return one_line(f"Search earlier messages for {', '.join(map(str, phrases))}", 160)
        verb, argument = _LABELS.get(self.name, (self.name, ""))
        return one_line(f"{verb} {self.input.get(argument, '')}", 160)

    @property
    def detail(self) -> dict[str, Any]:
        return (self.end and self.end.detail) or {}

    @property
    def changes(self) -> list[dict[str, Any]]:
        """For each file that it changed: `path`, `added`, `removed` and `diff`."""
        return [file for file in self.detail.get("files", [self.detail]) if "diff" in file]

    @property
    def status(self) -> str:
        """A command that exits with another code than 0 counts as an error."""
        if self.end is None:
            return "pending"
        failed = any(map(self.detail.get, ("exit_code", "signal", "timed_out")))
        return "error" if self.end.is_error or failed else "success"


class TurnLog:
    def __init__(self) -> None:
        self.prompt = ""
        self.images: tuple[libfx.Image, ...] = ()
        self.calls: dict[str, CallLog] = {}
        self.steps: list[str | CallLog] = []
        """Replies and calls, in order."""
        self.final = ""
        """The last reply that was complete and asked for no tool."""
        self.retry: libfx.ModelRetry | None = None
        self.end: libfx.TurnEnd | None = None
        self.summaries: list[libfx.CompactionFinished] = []
        """Those written during it, or before the next. Only `turn_logs` gathers them."""
        self._draft: list[str] = []
        self._asked: list[CallLog] = []

    @property
    def steps_so_far(self) -> list[str | CallLog]:
        """With the reply that is still streaming, or was when its process died."""
        return [*self.steps, "".join(self._draft)] if self._draft else self.steps

    @property
    def text(self) -> str:
        return "\n\n".join(step for step in self.steps_so_far if isinstance(step, str))

    def carry_over(self, earlier: "TurnLog") -> None:
        """Take on the calls that a dead process left open. The events that end them don't say what they were."""
        self.calls |= {id: CallLog(call.name, call.input) for id, call in earlier.calls.items() if call.end is None}

    def add(self, event: libfx.Event) -> None:
        match event:
            case libfx.TurnStart():
                self.prompt, self.images = event.input, event.images
            case libfx.TextDelta():
                self._draft.append(event.delta)
            case libfx.ModelRetry():
                self.retry = event
                self._draft = []
            case libfx.ToolStart():
                self.calls[event.id] = CallLog(event.name, event.input)
                self._asked.append(self.calls[event.id])
            case libfx.ReplyEnd():
                text = "".join(self._draft)
                self.final = text if event.complete and not self._asked else self.final
                self.steps += ([text] if text.strip() else []) + self._asked
                self._draft, self._asked = [], []
            case libfx.ToolRun() if event.id in self.calls:
                self.calls[event.id].ran = True
            case libfx.ToolEnd():
                self.calls.setdefault(event.id, CallLog(event.name, {})).end = event
            case libfx.TurnEnd():
                self.end = event


def turn_logs(events: list[libfx.Event]) -> list[TurnLog]:
    turns: dict[str, TurnLog] = {}
    for event in events:
        if isinstance(event, libfx.TurnStart):
            turns[event.message_id] = TurnLog()
        if isinstance(event, libfx.CompactionFinished) and event.summary and turns:
            next(reversed(turns.values())).summaries.append(event)
        if event.message_id in turns:
            turns[event.message_id].add(event)
    return list(turns.values())
