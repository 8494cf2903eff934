"""A tool call as an editor shows it: its title and kind, where it works, and what came of it."""

import os
import re
from typing import NamedTuple

from fx.acp.content import text_block
from fx.acp.wire import Json
from fx.commands.outcomes import error_message, output_so_far
from fx.commands.report import fenced
from fx.commands.transcript import CallLog
from fx.permissions.questions import without_note
from fx.workspace.patches import paths_in
from fx.workspace.paths import Workspace
from libfx.host import abridge, one_line

SHOWN_BYTES = 16 * 1024
_KINDS = {
    **dict.fromkeys(("read_file", "read_tool_result", "vision", "skill"), "read"),
    **dict.fromkeys(("write_file", "edit_file", "apply_patch"), "edit"),
    **dict.fromkeys(("glob_files", "grep_files", "capability_search"), "search"),
    **dict.fromkeys(("web_fetch", "web_search"), "fetch"),
    **dict.fromkeys(("write_todos", "subagent"), "think"),
    "shell": "execute",
}
_TITLES = {"write_todos": "Update the plan", "ask_user_question": "Ask you", "mcp_select_tool": "Load a tool"}
_INTERNAL = "capability_search", "mcp_select_tool", "read_tool_result"
_HUNK = re.compile(r"(?m)^(?=@@ -\d)")


class McpName(NamedTuple):
    server: str
    tool: str
    title: str


def describe(call: CallLog, workspace: Workspace, mcp: McpName | None) -> Json:
    facts: Json = {"internal": call.name in _INTERNAL}
    if mcp:
        facts["mcp"] = {"server": mcp.server, "tool": mcp.tool}
    return {
        "title": one_line(mcp.title, 160) if mcp else _TITLES.get(call.name, call.label),
        "name": call.name,
        "kind": _KINDS.get(call.name, "other"),
        "locations": _locations(call, workspace),
        "rawInput": call.input,
        "_meta": {"fx": {"toolCall": facts}},
    }


def outcome(call: CallLog) -> Json:
    assert call.end
    result, _ = without_note(call.end)
    fields: Json = {"status": "completed" if call.status == "success" else "failed"}
    if call.end.is_error:
        return fields | {"content": shown(output_so_far(result)) + shown(error_message(result))}
    if not call.changes:
        return fields | {"content": shown(result)}
    if call.name == "write_file" and call.detail["diff"].startswith("@@ -0,0 "):  # The stored diff may be abridged.
        content = [{"type": "diff", "path": call.detail["path"], "oldText": None, "newText": call.input["content"]}]
    else:
        content = [each for file in call.changes for each in diffs(file["path"], file["diff"])]
    places = [{"path": file["path"], "line": _first_change(file["diff"])} for file in call.changes]
    return fields | {"content": content or shown(result), "locations": places}


def shown(text: str, limit: int = SHOWN_BYTES) -> list[Json]:
    return [{"type": "content", "content": text_block(fenced(abridge(text, limit)))}] if text.strip() else []


def diffs(path: str, hunks: str) -> list[Json]:
    """One for each hunk. The journal keeps hunks, and not whole files, so a replay shows just what a turn did."""
    if hunks and hunks[0] not in "@+-":
        return shown(f"{path} {hunks}")
    found = []
    for hunk in filter(None, _HUNK.split(hunks)):
        lines = hunk.removesuffix("\n").split("\n")
        if hunk.startswith("@@"):
            del lines[0]
        old = None if hunk.startswith("@@ -0,0 ") else _side(lines, "+")
        found.append({"type": "diff", "path": path, "oldText": old, "newText": _side(lines, "-")})
    return found


def absolute(path: str, workspace: Workspace) -> str:
    return os.path.normpath(workspace.spell_out(path))


def _side(lines: list[str], other: str) -> str:
    return "".join(f"{line[1:] if line[:1] in ' +-' else line}\n" for line in lines if not line.startswith(other))


def _first_change(hunks: str) -> int:
    found = re.match(r"@@ -\S+ \+(\d+)\S* @@\n((?: .*\n)*)", hunks)
    return max(int(found[1]) + found[2].count("\n"), 1) if found else 1


def _locations(call: CallLog, workspace: Workspace) -> list[Json]:
    match call.name, call.input:
        case "apply_patch", {"input": str(patch)}:
            return [{"path": absolute(path, workspace)} for path in paths_in(patch)]
        case "read_file", {"path": str(path), "start_line": int(line)} if 0 < line < 1 << 31:
            return [{"path": absolute(path, workspace), "line": int(line)}]
        case "read_file" | "write_file" | "edit_file", {"path": str(path)}:
            return [{"path": absolute(path, workspace)}]
    return []
