"""Reads what is left of a journal that no longer folds."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from libfx.core import records as r
from libfx.core.conversation import LOSS, Conversation, makes_message, placed_input
from libfx.core.messages import ToolCall
from libfx.core.scribe import Scribe


def salvage(entries: Sequence[r.Entry], scribe: Scribe, memos: Collection[str]) -> None:
    """Copy the live branch, whole: what was compacted comes back. Of the memos, only these kinds are kept."""
    said = {entry.record.id: entry.record for entry in entries if isinstance(entry.record, r.Said)}
    text: list[str] = []
    calls: list[ToolCall] = []
    for entry in _with_inputs_placed(_live(entries)):
        scribe.at = entry.at or scribe.at
        match record := entry.record:
            case r.TextWritten():
                text.append(record.text)
            case r.CallRequested():
                calls.append(ToolCall(record.name, record.arguments, record.call))
            case r.ModelFailed():
                text, calls = [], []
            case r.Damaged():
                scribe.note(LOSS)
            case _ if makes_message(record) or isinstance(record, r.TurnEnded):
                # The record that ended a reply may be the one that was lost.
                scribe.reply("".join(text), calls)
                text, calls = [], []
                _copy(entry, scribe, said)
    scribe.reply("".join(text), calls)
    kept = {e.record.kind: e.record.data for e in entries if isinstance(e.record, r.Memo) and e.record.kind in memos}
    for kind, data in kept.items():
        scribe.memo(kind, data)


def _copy(entry: r.Entry, scribe: Scribe, said: Mapping[str, r.Said]) -> None:
    match record := entry.record:
        case r.Replied():
            pass
        case r.TurnStarted(id) | r.SteerPlaced(id):
            input = said.get(id) or r.Prompt(id, (r.Text("[This message was lost.]"),))
            write = scribe.prompt if isinstance(record, r.TurnStarted) else scribe.steer
            write(input.text, input.images)
        case r.CallEnded(call, name, content, status):
            scribe.result(call, name, content, status, detail=record.detail, images=record.images)
        case r.TurnEnded():
            scribe.end(record.stop_reason, record.usage)
        case r.Copied():
            scribe.add(record)
        case _:
            alone = Conversation()
            alone.add(entry)
            for message in alone.messages:
                scribe.note(message.text)


def _live(entries: Sequence[r.Entry]) -> list[r.Entry]:
    """The entries that no rewind or reset has left behind."""
    found = []
    position = len(entries)
    while position > 0:
        entry = entries[position - 1]
        position -= 1
        if isinstance(entry.record, r.HeadMoved):
            position = min(entry.record.to, position)
        else:
            found.append(entry)
    return found[::-1]


def _with_inputs_placed(entries: list[r.Entry]) -> Iterator[r.Entry]:
    """A message that nothing places goes where the next record is lost, or else at the end."""
    settled = {placed_input(entry.record) for entry in entries}
    waiting: dict[str, r.Record] = {}
    for entry in entries:
        match entry.record:
            case r.Said(id, compacts=False) if id not in settled:
                waiting[id] = r.SteerPlaced(id) if isinstance(entry.record, r.Steer) else r.TurnStarted(id)
            case r.TurnEnded(id) | r.SteerDropped(id):
                waiting.pop(id, None)
            case r.Damaged() if waiting:
                yield r.Entry(entry.position, 0, 0, waiting.pop(next(iter(waiting))))
        yield entry
    yield from (r.Entry(0, 0, 0, record) for record in waiting.values())
