"""What is left of a record once its text is erased: its place, its ids, and all that the fold reads."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from libfx.core import records as r
from libfx.core.messages import AssistantMessage, Message, ToolMessage, UserMessage
from libfx.core.state import OUTPUT_TOOL

ERASED = "[Erased: it was older than the session keeps.]"


def erased(entries: Iterable[r.Entry]) -> Iterator[r.Entry]:
    """The entries that change. A reply that asked for no call stays, since it may be a turn's result."""
    draft: list[r.Entry] = []
    for entry in entries:
        if isinstance(record := entry.record, r.TextWritten):
            draft.append(entry)
        elif isinstance(record, r.CallRequested | r.ModelFailed | r.Replied):
            if not (isinstance(record, r.Replied) or getattr(record, "name", "") == OUTPUT_TOOL):
                yield from (replace(each, record=r.TextWritten("")) for each in draft)
            draft = []
        if (blank := _blank(record)) != record:
            yield replace(entry, record=blank)


def _blank(record: r.Record | r.Damaged) -> r.Record | r.Damaged:
    match record:
        case r.Said():
            settings = replace(record.settings, instructions=None)
            return replace(record, content=(r.Text(ERASED),), context=None, settings=settings)
        case r.Resume():
            return replace(record, context=None)
        case r.ReasoningWritten() | r.CallPrinted() | r.Answer() | r.WaitEnded():
            return replace(record, text="")
        case r.Reported() if record.text:
            return replace(record, text=ERASED, headline="")
        case r.Relayed(wait):
            return replace(record, wait=_blank(wait))
        case r.WaitBegan():
            return replace(record, input=None, text="", choices=())
        case r.CallRequested() if record.name != OUTPUT_TOOL:
            return replace(record, arguments="{}")
        case r.Replied():
            return replace(record, replay=None, sources=())
        case r.CallEnded():
            return replace(record, content=ERASED, detail=None, images=())
        case r.Compacted():
            return replace(record, summary=ERASED, kept=(), context=None, adapter_state=None)
        case r.Copied(message):
            return r.Copied(_blank_message(message))
    return record


def _blank_message(message: Message) -> Message:
    if isinstance(message, AssistantMessage):
        return AssistantMessage(ERASED, tuple(replace(call, arguments="{}") for call in message.calls))
    if isinstance(message, ToolMessage):
        return ToolMessage(ERASED, message.call_id, message.name, message.status)
    return UserMessage(ERASED)
