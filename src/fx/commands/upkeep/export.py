"""A session's transcript, as Markdown for people or as JSON Lines for programs."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

import libfx
from fx.agent.store import saved_sessions
from fx.commands.report import Report, fenced, json_line
from fx.commands.sessions import find_session, summary_of
from fx.commands.transcript import CallLog
from fx.config.private_files import open_private
from fx.workspace.paths import Workspace
from libfx.host import Archive, to_json

FORMATS = ("markdown", "jsonl")
VERSION = 1
Item = dict[str, Any]


async def export(
    workspace: Workspace,
    id: str | None,
    format: str | None,
    path: str | None,
    durability: libfx.Durability | None = None,
) -> Report:
    """With no `path`, the report's text is the export. With no `format`, the path's ending decides."""
    async with Archive(durability or saved_sessions()) as archive:
        info = await find_session(archive, workspace, id)
        items = [{"type": "session", "version": VERSION, **summary_of(info)}, *_items(await archive.events(info.id))]
    format = format or ("jsonl" if path and path.endswith(".jsonl") else "markdown")
    text = "\n".join(map(json_line, items)) if format == "jsonl" else "\n\n".join(filter(None, map(_markdown, items)))
    data = {"kind": "session_export", "id": info.id, "format": format}
    if path is None:
        return Report(data | {"content": text}, text)
    try:
        path = workspace.spell_out(path)
        with open(open_private(path, os.O_EXCL), "w", encoding="utf-8") as file:
            file.write(f"{text}\n")
    except FileExistsError:
        raise libfx.FxError(f"{path} already exists. Choose another name.", code="FileExists") from None
    return Report(data | {"path": path}, f"Wrote {path}")


def _items(events: Sequence[libfx.Event]) -> Iterator[Item]:
    draft: list[str] = []
    calls: dict[str, libfx.ToolStart] = {}
    for event in events:
        match event:
            case libfx.TextDelta():
                draft.append(event.delta)
            case libfx.ModelRetry():
                draft = []
            case libfx.ToolStart():
                calls[event.id] = event
            case libfx.ReplyEnd() | libfx.TurnEnd() if draft:
                yield {"type": "assistant", "text": "".join(draft)}
                draft = []
        if item := _item(event, calls):
            yield item
    if draft:
        yield {"type": "assistant", "text": "".join(draft)}
    for id, call in calls.items():
        yield {"type": "tool_call", "id": id, "name": call.name, "input": call.input, "status": "pending", "output": ""}


def _item(event: libfx.Event, calls: dict[str, libfx.ToolStart]) -> Item | None:
    match event:
        case libfx.TurnStart():
            return {"type": "user", "text": event.input, "images": [image.sha256 for image in event.images]}
        case libfx.SteerMessage():
            return {"type": "user", "text": event.text, "images": [], "steer": True}
        case libfx.ToolEnd():
            start = calls.pop(event.id, None)
            call = CallLog(event.name, start.input if start else {}, end=event)
            facts = {"name": call.name, "input": call.input, "status": call.status, "output": event.content}
            return {"type": "tool_call", "id": event.id, **facts}
        case libfx.Notice():
            return {"type": "notice", "text": event.text}
        case libfx.TurnEnd():
            error = {"error": event.error.message} if event.error else {}
            return {"type": "turn_end", "stop_reason": event.stop_reason, "usage": event.usage, **error}
    return None


def _markdown(item: Item) -> str:
    match item["type"]:
        case "session":
            return f"# {item['title']}\n\nSession `{item['id']}`, in `{item['workspace_root']}`."
        case "user":
            marks = "".join(f"\n[Image {name[:12]}]" for name in item["images"])
            return "## User\n\n" + "\n".join(f"> {line}".rstrip() for line in (item["text"] + marks).split("\n"))
        case "assistant":
            return f"## Assistant\n\n{item['text'].strip()}"
        case "tool_call":
            blocks = [fenced(to_json(item["input"]), "json"), fenced(item["output"], "text")]
            return "\n\n".join([f"### {item['name']} ({item['status']})", *blocks])
        case "notice":
            return f"*{item['text']}*"
    return f"*The turn ended: {item.get('error', item['stop_reason'])}*" if item["stop_reason"] != "end_turn" else ""
