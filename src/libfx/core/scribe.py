"""Writes a conversation that has already happened as a valid journal, filling in whatever its source lacked."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from libfx.core import records as r
from libfx.core.ids import new_id
from libfx.core.messages import Image, Status, StopReason, ToolCall, Usage

_NO_PROMPT = "[The prompt of this turn was lost.]"
_NO_RESULT = "[The result of this call was lost. It may have taken effect: check before you go on.]"


class Scribe:
    """Every turn gets an end, and every call a result, so nothing of it ever runs. Set `at` as time goes on."""

    def __init__(self, agent: str, scope: str | None, at: float) -> None:
        self.entries: list[r.Entry] = []
        self.at = at
        self.scope = scope
        self._turn: str | None = None
        self._open: dict[str, tuple[str, str]] = {}
        """The calls with no result yet. By the source's id for each: the id that it got here, and its tool."""
        self._ids: set[str] = set()
        self._notes: list[str] = []
        self.add(r.Created(agent))

    def add(self, record: r.Record) -> None:
        self.entries.append(r.Entry(len(self.entries) + 1, 0, self.at, record))

    def memo(self, kind: str, data: Any) -> None:
        self.add(r.Memo(kind, data))

    def prompt(self, text: str, images: Sequence[Image] = ()) -> None:
        self.end("cancelled")
        self._turn = new_id()
        self.add(r.Prompt(self._turn, (r.Text(text if text.strip() else _NO_PROMPT), *images), scope=self.scope))
        self.add(r.TurnStarted(self._turn))

    def steer(self, text: str, images: Sequence[Image] = ()) -> None:
        if self._turn is None or images:
            return self.prompt(text, images)
        self._settle()
        steer = r.Steer(new_id(), (r.Text(text),), scope=self.scope)
        self.add(steer)
        return self.add(r.SteerPlaced(steer.id))

    def reply(self, text: str, calls: Sequence[ToolCall] = ()) -> None:
        if not (text.strip() or calls):
            return
        if self._turn is None:
            self.prompt("")
        self._settle()
        if text:
            self.add(r.TextWritten(text))
        for call in calls:
            id = call.id if call.id and call.id not in self._ids else f"call_{new_id()}"
            self._ids.add(id)
            self._open[id if call.id in self._open else call.id] = id, call.name
            self.add(r.CallRequested(id, call.name, call.arguments))
        self.add(r.Replied())

    def result(self, call: str, name: str, content: str, status: Status, **rest: Any) -> None:
        """`rest` are more fields of its record."""
        if call in self._open:
            self.add(replace(r.CallEnded(*self._open.pop(call), content, status), **rest))
        else:
            self.note(f"[A call to {name} was lost. Its result was:]\n{content}")

    def note(self, text: str) -> None:
        """Add a remark for the model. It is written once no call is open."""
        if text not in self._notes:
            self._notes.append(text)

    def end(self, stop_reason: StopReason, usage: Usage | None = None) -> None:
        if self._turn is not None:
            self._settle()
            self.add(r.TurnEnded(self._turn, stop_reason, usage or Usage()))
            self._turn = None

    def finish(self) -> list[r.Entry]:
        if self._notes and self._turn is None:
            self.prompt("")
        self.end("cancelled")
        return self.entries

    def _settle(self) -> None:
        for call in list(self._open):
            self.result(call, "", _NO_RESULT, "outcome_unknown")
        while self._notes:
            self.add(r.Reminded(self._notes.pop(0)))
