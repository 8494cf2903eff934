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
    """A stored prompt, without what fx sent along with the user's words."""
    return re.sub(_USER_COMMANDS, "", re.sub(_SKILLS, "", prompt))


class CallLog(Struct):
    """One tool call, as far as its events have told."""

    name: str
    input: dict[str, Any]
    ran: bool = False
    end: libfx.ToolEnd | None = None

    @property
    def label(self) -> str:
        """What it does, in a line."""
        return one_line(self._description(), 160)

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

    def _description(self) -> str:
        input = self.input
        if self.name == "apply_patch":
            from fx.workspace.patches import paths_in

            return f"Patch {', '.join(paths_in(str(input.get('input'))))}"
        if self.name == "shell" and input.get("action") == "stop":
            return f"Stop {input.get('session_id')}"
        if self.name == "shell" and input.get("action") == "interact":
            return f"{'Type into' if input.get('chars') else 'Wait for'} {input.get('session_id')}"
        if self.name == "subagent":
            name = input.get("agent") or self.detail.get("name", "")
            if not (work := input.get("task") or input.get("message")):
                return f"Subagent {input.get('action')} {name}"
            who = f"{name} (in the background)" if self.detail.get("background") else name
            return f"Subagent {who}: {work}" if who else f"Subagent {work}"
        if self.name == "read_tool_result" and isinstance(phrases := input.get("search"), list):
            return f"Search earlier messages for {', '.join(map(str, phrases))}"
        verb, argument = _LABELS.get(self.name, (self.name, ""))
        return f"{verb} {input.get(argument, '')}"


class TurnLog:
    """One turn, as far as the events given to `add` have told."""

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
        """The compactions during the turn, or before the next. Only `turn_logs` gathers them."""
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
                if event.complete and not self._asked:
                    self.final = text
                if text.strip():
                    self.steps.append(text)
                self.steps += self._asked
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
