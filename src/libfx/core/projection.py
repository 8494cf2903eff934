"""The journal read as events."""

from collections.abc import Iterable
from typing import Any

import msgspec

from libfx.core import events as e
from libfx.core import records as r
from libfx.core.messages import ToolCall

MAX_INPUT_BYTES = 64 * 1024
_Place = tuple[int, int, str]


class Projector:
    """Turns entries into events. `turn` is the last turn to have started, and an event between turns bears its id."""

    def __init__(self, session: str, turn: str = "") -> None:
        self.turn = turn
        self._session = session
        self._queued: dict[str, r.Said] = {}

    def knows(self, input: str) -> bool:
        return input in self._queued

    def learn(self, inputs: Iterable[r.Said]) -> None:
        """Give it inputs that were stored before it started."""
        self._queued.update((said.id, said) for said in inputs)

    def project(self, entry: r.Entry) -> e.Event | None:
        cursor, epoch = entry.position, entry.epoch
        match record := entry.record:
            case r.Said():
                self._queued[record.id] = record
            case r.TurnStarted(compacts=True):
                self.turn = record.turn
                self._take(record.turn)
                return e.CompactionStarted(cursor, epoch, self.turn, "request")
            case r.TurnStarted():
                self.turn = record.turn
                said = self._queued.get(record.turn)
                images = said.images if said else ()
                return e.TurnStart(cursor, epoch, self.turn, self._session, self._take(record.turn), images)
            case r.SteerPlaced():
                return e.SteerMessage(cursor, epoch, self.turn, record.steer, self._take(record.steer))
            case r.SteerDropped():
                self._take(record.steer)
            case r.TurnEnded(turn, stop_reason, usage, error, by_steer):
                self._take(turn)
                return e.TurnEnd(cursor, epoch, turn, stop_reason, usage, error, by_steer)
            case r.NothingToResume():
                return e.Idle(cursor, epoch, record.request, record.request)
            case _:
                at = cursor, epoch, self.turn
                return _of_step(record, at) or _of_session(record, at)
        return None

    def _take(self, input: str) -> str:
        return said.text if (said := self._queued.pop(input, None)) else ""


def _of_step(record: r.Record | r.Damaged, at: _Place) -> e.Event | None:
    match record:
        case r.TextWritten():
            return e.TextDelta(*at, record.text)
        case r.ReasoningWritten():
            return e.ReasoningDelta(*at, record.text)
        case r.CallRequested():
            return e.ToolStart(*at, record.call, record.name, ToolCall(record.name, record.arguments).input)
        case r.Replied():
            return e.ReplyEnd(*at, record.finish != "cut", record.usage)
        case r.CallStarted():
            return e.ToolRun(*at, record.call)
        case r.CallPrinted():
            return e.ToolProgress(*at, record.call, record.text)
        case r.CallEnded(call, name, content, status, detail):
            return e.ToolEnd(*at, call, name, content, status, status != "succeeded", detail, record.images)
        case r.ModelFailed() if record.delay is not None:
            return e.ModelRetry(*at, record.error, record.attempt, record.attempt_limit, record.delay)
        case r.WaitBegan():
            return wait_event(record, at)
        case r.WaitEnded() if record.kind != "timer":
            return e.InterruptResolved(*at, record.id, record.verdict, record.text)
    return None


def _of_session(record: r.Record | r.Damaged, at: _Place) -> e.Event | None:
    match record:
        case r.TurnResumed():
            return e.TurnResume(*at)
        case r.TurnYielded():
            return e.TurnYield(*at)
        case r.PlanChanged():
            return e.PlanUpdated(*at, record.plan)
        case r.CompactionBegan():
            return e.CompactionStarted(*at, record.trigger)
        case r.Compacted(summary, turns=turns, count=count):
            return e.CompactionFinished(*at, summary, None, record.tokens_before, record.tokens_after, turns, count)
        case r.CompactionFailed():
            return e.CompactionFinished(*at, None, record.error)
        case r.Noticed():
            return e.Notice(*at, record.text)
        case r.Reported() if record.headline:
            return e.Notice(*at, record.headline)
        case r.Relayed():
            return _of_step(record.wait, at)
        case r.LossNoted():
            lost = len(record.positions)
            return e.Notice(*at, f"The end of this session was damaged: {lost} of its records could not be read.")
    return None


def wait_event(wait: r.WaitBegan, at: _Place) -> e.Event:
    if wait.kind == "timer":
        return e.TimerStarted(*at, wait.call, wait.text, wait.until or 0)
    if wait.kind == "task":
        return e.TaskStarted(*at, wait.call, wait.text, wait.interval)
    call = e.CallInfo(wait.call, wait.name, wait.input or {})
    return e.InterruptRaised(
        *at, wait.id, wait.kind, call, wait.text, wait.choices, wait.free_text, wait.until, wait.subagent
    )


def to_line(event: e.Event) -> bytes:
    """One line of NDJSON, with keys in camelCase."""
    line: dict[str, Any] = msgspec.to_builtins(event)
    if isinstance(event, e.TurnEnd | e.ReplyEnd):
        line["usage"] = camel(msgspec.structs.asdict(event.usage))
    elif isinstance(event, e.TurnStart | e.ToolEnd):
        line["images"] = [camel(image) for image in line["images"]]
    elif isinstance(event, e.ToolStart) and len(input := msgspec.json.encode(event.input)) > MAX_INPUT_BYTES:
        del line["input"]
        line["inputPreview"] = input[:4096].decode(errors="ignore")
    # Readers that split on every Unicode line break must still see one line.
    data = msgspec.json.encode(line)
    for character in "\u2028\u2029\x85":
        data = data.replace(character.encode(), b"\\u%04x" % ord(character))
    return data + b"\n"


def camel(fields: dict[str, Any]) -> dict[str, Any]:
    return {name[0] + name.title().replace("_", "")[1:]: value for name, value in fields.items()}
