"""Saved sessions: finding, listing and showing them, and renaming or resetting one."""

import os
from typing import Any

import libfx
from fx.agent.context import scope_of, workspace_of
from fx.agent.recovery import how_to_recover
from fx.agent.store import AGENT, saved_sessions
from fx.commands.report import Report, local_time, table
from fx.commands.transcript import CallLog, TurnLog, turn_logs
from fx.config.profile import profile_path
from fx.workspace.paths import Workspace
from libfx.host import TITLE_MEMO, Archive, Query, one_line, reset_context, well_formed, write_memo

TITLE_CHARACTERS = 120


async def find_session(archive: Archive, workspace: Workspace, id: str | None) -> libfx.SessionInfo:
    """The session with this id, or else the workspace's latest."""
    if id is not None:
        if (info := await archive.describe(well_formed(id))) and info.agent == AGENT:
            return info
        is_original = id.isprintable() and os.path.isfile(profile_path("sessions", id, "session.json"))
        advice = f"To import it from the original fx: fx session migrate {id}" if is_original else ""
        message = f"There is no session {id}. {advice or '`fx sessions --all` lists them.'}"
        raise libfx.FxError(message, code="SessionNotFound")
    if latest := await archive.sessions(Query(agent=AGENT, scope=scope_of(workspace), limit=1)):
        return latest[0]
    raise libfx.FxError(
        f"No session is saved for {workspace.root}. `fx sessions --all` lists those of other folders.",
        code="NoSavedSessions",
    )


async def list_sessions(workspace: Workspace | None, limit: int, cursor: str | None) -> Report:
    scope = scope_of(workspace) if workspace else None
    query = Query(agent=AGENT, scope=scope, before=_read_cursor(cursor), limit=limit + 1)
    async with Archive(saved_sessions()) as archive:
        found = await archive.sessions(query)
    page = found[:limit]
    data: dict[str, Any] = {"kind": "sessions", "count": len(page), "sessions": [summary_of(info) for info in page]}
    lines = [
        f"{info.id}  {local_time(info.updated_at)}  {info.title}{'  (unfinished)' if info.unfinished else ''}"
        + ("" if workspace else f"  [{_root(info.scope)}]")
        for info in page
    ]
    if len(found) > limit:
        data |= {"has_more": True, "next_cursor": f"{page[-1].updated_at!r}_{page[-1].id}"}
        lines.append(f"There are more: add --cursor {data['next_cursor']}")
    return Report(data, "\n".join(lines) or f"No sessions are saved{' for this folder' if workspace else ''}.")


async def show_session(workspace: Workspace, id: str | None) -> Report:
    """With no `id`, a summary of the latest session. A session that is named is shown whole."""
    async with Archive(saved_sessions()) as archive:
        info = await find_session(archive, workspace, id)
        try:
            turns = [] if id is None else turn_logs(await archive.events(info.id))
        except libfx.FxJournalInvalidError as error:
            raise libfx.FxJournalInvalidError(f"{error} {how_to_recover(info.id)}") from None
    state = "unfinished" if info.unfinished else "idle"
    facts = {
        "session": info.id,
        "title": info.title,
        "workspace": _root(info.scope),
        "updated": local_time(info.updated_at),
    }
    header = table(facts | {"turns": f"{info.turns}, {state}"})
    if id is None:
        return Report({"kind": "session_summary", **summary_of(info)}, f"{header}\nTo read it: fx session {info.id}")
    history = [entry for turn in turns for entry in (_entry(turn), *map(_summary_entry, turn.summaries))]
    data = {"kind": "session_detail", **summary_of(info), "history": history}
    return Report(data, "\n\n".join([header, *map(_turn_text, turns)]))


async def rename_session(session: libfx.Session, title: str) -> Report:
    title = one_line(well_formed(title), TITLE_CHARACTERS)
    await write_memo(session, TITLE_MEMO, title)
    return Report({"kind": "session_rename", "id": session.id, "title": title}, f"The session is now named: {title}")


async def reset_session(session: libfx.Session) -> Report:
    """Empty its context. Its transcript stays. Raises FxError if it has a turn that is unfinished."""
    notice = "The context was reset: the model knows nothing of what came before."
    await reset_context(session, notice)
    return Report({"kind": "session_reset", "id": session.id}, notice)


def summary_of(info: libfx.SessionInfo) -> dict[str, Any]:
    return {
        "id": info.id,
        "title": info.title,
        "preview": info.preview,
        "workspace_root": _root(info.scope),
        "origin_workspace_root": _root(info.first_scope),
        "created_at_ms": int(info.created_at * 1000),
        "updated_at_ms": int(info.updated_at * 1000),
        "history_len": info.turns,
        "conversation_language": "und",
    }


def _entry(turn: TurnLog) -> dict[str, Any]:
    calls = [
        {
            "id": id,
            "name": call.name,
            "input": call.input,
            "status": call.status,
            "output": call.end and call.end.content,
        }
        for id, call in turn.calls.items()
    ]
    images = [{"sha256": i.sha256, "mime_type": i.mime_type, "size_bytes": i.size_bytes} for i in turn.images]
    return {
        "kind": "assistant" if turn.end and turn.end.stop_reason not in ("cancelled", "error") else "interrupted",
        "user": {"text": turn.prompt, "images": images},
        "assistant": turn.text,
        "execution": {"tool_calls": calls, "stop_reason": turn.end and turn.end.stop_reason},
    }


def _summary_entry(end: libfx.CompactionFinished) -> dict[str, Any]:
    counts = {"removed_turn_count": end.removed_turn_count, "compaction_count": end.compaction_count}
    return {"kind": "compacted_summary", "summary": end.summary, **counts}


def _turn_text(turn: TurnLog) -> str:
    lines = [f"┃ {line}" for line in turn.prompt.split("\n")]
    lines += (f"┃ [Image {image.sha256[:12]}]" for image in turn.images)
    for step in turn.steps_so_far:
        failed = isinstance(step, CallLog) and step.status != "success"
        lines.append(step if isinstance(step, str) else f"● {step.label}{f' ({step.status})' if failed else ''}")
    if turn.end is None:
        lines.append("[unfinished]")
    elif turn.end.stop_reason != "end_turn":
        lines.append(f"[{turn.end.error.message if turn.end.error else turn.end.stop_reason}]")
    lines += (f"\n[Summary {end.compaction_count} of the conversation]\n{end.summary}" for end in turn.summaries[-1:])
    return "\n".join(lines)


def _read_cursor(cursor: str | None) -> tuple[float, str] | None:
    if cursor is None:
        return None
    updated_at, _, id = well_formed(cursor).partition("_")
    try:
        return float(updated_at), id
    except ValueError:
        raise libfx.FxError("That is not a cursor. Use one that `fx sessions` gave.", code="InvalidCursor") from None


def _root(scope: str | None) -> str | None:
    return scope and workspace_of(scope).root
