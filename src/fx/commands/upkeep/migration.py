"""Imports the original fx's sessions. Each keeps its id and its dates, and its folder is left as it is."""

import os
import time
from typing import Any

import libfx
from fx.agent.context import scope_of
from fx.agent.store import AGENT, saved_sessions
from fx.commands.report import Report
from fx.commands.sessions import TITLE_CHARACTERS
from fx.commands.upkeep.original import Call, Original, Turn, read_original
from fx.config.profile import create_profile, profile_path
from fx.workspace.paths import Workspace
from libfx.host import TITLE_MEMO, one_line
from libfx.host.upkeep import Scribe, import_session

LARGE_BYTES = 256 << 20
_FILES = ("events.jsonl", "session.json")


async def migrate(which: str, workspace: Workspace, *, allow_large: bool) -> Report:
    """`which` is an id, or a session's folder."""
    folder = os.path.realpath(which if "/" in which else profile_path("sessions", which))
    if not (files := _files(folder)):
        advice = "`fx session migrate --all` imports all that there are."
        raise libfx.FxError(f"There is no session of the original fx in {folder}. {advice}", code="SessionNotFound")
    id = os.path.basename(folder)
    size = sum(map(os.path.getsize, files))
    if size > LARGE_BYTES and not allow_large:
        message = f"{folder} takes {size >> 20} MiB. To read it into memory all the same, add --allow-large."
        raise libfx.FxError(message, code="SessionTooLarge")
    try:
        original = read_original(folder)
        if original.lost_lines and not (original.history or original.recovery_checkpoint):
            raise ValueError("no turn of its log is readable")
        create_profile()
        is_new = await import_session(saved_sessions(), id, _written(original, workspace, os.path.getmtime(files[0])))
    except (ValueError, OSError) as error:
        message = f"Cannot import {folder}: {str(error).rstrip('.')}. It was left as it is."
        raise libfx.FxError(message, code="InvalidSessionFormat") from None
    data = {"kind": "session_migration", "id": id, "status": "migrated" if is_new else "already_current"}
    facts = {"source_schema_version": original.schema_version, "source_bytes": size, "lost_lines": original.lost_lines}
    loss = f" Damaged lines of its log were passed over: {original.lost_lines}." if original.lost_lines else ""
    text = f"Imported {id}.{loss} To go on with it: fx --resume {id}" if is_new else f"{id} was imported before."
    return Report(data | facts, text)


async def migrate_all(workspace: Workspace, *, allow_large: bool) -> Report:
    """A session that fails does not stop the rest."""
    top = profile_path("sessions")
    results: list[dict[str, Any]] = []
    lines = []
    for id in sorted(os.listdir(top)) if os.path.isdir(top) else ():
        if _files(f"{top}/{id}"):
            try:
                report = await migrate(id, workspace, allow_large=allow_large)
            except libfx.FxStoreError:
                raise
            except libfx.FxError as error:
                report = Report({"id": id, "status": "failed", "error": str(error), "code": error.code}, str(error))
            results.append(report.data)
            lines.append(report.text)
    data = {"kind": "session_migrations", "count": len(results), "sessions": results}
    text = "\n".join(lines) or f"There is no session of the original fx in {top}."
    return Report(data, text, ok=all(result["status"] != "failed" for result in results))


def _files(folder: str) -> list[str]:
    return [path for name in _FILES if os.path.isfile(path := f"{folder}/{name}")]


def _written(original: Original, here: Workspace, saved_at: float) -> Scribe:
    def seconds(ms: int) -> float | None:
        return ms / 1000 if 0 < ms <= time.time() * 1000 else None

    root = original.workspace_root or ""
    scope = scope_of(Workspace(root) if root.startswith("/") and "\0" not in root else here)
    scribe = Scribe(AGENT, scope, seconds(original.created_at_ms) or saved_at)
    if original.title.strip():
        scribe.memo(TITLE_MEMO, one_line(original.title, TITLE_CHARACTERS))
    for turn in filter(None, [*original.history, original.recovery_checkpoint]):
        scribe.at = seconds(turn.at_ms or original.updated_at_ms) or scribe.at
        _write(turn, scribe)
    return scribe


def _write(turn: Turn, scribe: Scribe) -> None:
    if turn.kind == "compacted_summary":
        scribe.prompt("[Earlier turns were compacted. Sum them up.]")
    else:
        images = "\n[An image was not imported.]" * len(turn.user.images if turn.user else ())
        scribe.prompt(f"{turn.user.text if turn.user else ''}{images}")
    for step in turn.execution.tool_steps if turn.execution else ():
        scribe.reply(str(step.assistant), list(map(_call, step.tool_calls)))
        for result in step.tool_results:
            output = str(result.output or result.preview)
            went_well = result.status == "success"
            scribe.result(result.tool_call_id, result.tool_name, output, "succeeded" if went_well else "failed")
    text = str(turn.assistant or turn.assistant_source or turn.summary)
    scribe.reply(text, [_call(turn.tool_call)] if turn.tool_call else [])
    if turn.tool_state == "uncertain":
        scribe.note("[The turn was cut here. A call may have been running: check before you go on.]")
    scribe.end("cancelled" if turn.kind == "interrupted" else "end_turn")


def _call(call: Call) -> libfx.ToolCall:
    return libfx.ToolCall(call.name, str(call.arguments_json) or "{}", call.id)
