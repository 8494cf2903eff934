"""What a call would do to files, for the person who is asked to allow it. Nothing is written."""

import contextlib
from typing import Any, NamedTuple

import libfx
from fx.tools.changes import editable
from fx.tools.versions import read_contents
from fx.workspace.diffs import diff
from fx.workspace.edits import EditError, edit
from fx.workspace.encoding import TextFile, split_lines
from fx.workspace.files import Files
from fx.workspace.hunks import apply_hunks
from fx.workspace.patches import FilePatch, parse_patch
from fx.workspace.paths import Workspace


class Preview(NamedTuple):
    path: str
    diff: str
    """Unified hunks."""
    note: str = ""


async def previews(tool: str, input: dict[str, Any], workspace: Workspace, files: Files) -> list[Preview]:
    """Where a change does not fit the file as it now is, it is shown as the model wrote it."""

    async def read(path: str) -> TextFile:
        try:
            with await files.open(workspace.resolve(path)) as file:
                return editable(path, read_contents(file).data)
        except (OSError, ValueError, libfx.ToolExecutionError):
            return TextFile("")

    match tool, input:
        case "write_file", {"path": str(path), "content": str(content)}:
            return [Preview(path, _hunks((await read(path)).text, content))]
        case "edit_file", {"path": str(path), "old_string": str(old), "new_string": str(new)}:
            file = await read(path)
            everywhere = bool(input.get("replace_all"))
            with contextlib.suppress(EditError):
                return [Preview(path, _hunks(file.text, edit(file, old, new, replace_all=everywhere)[0]))]
            return [Preview(path, _whole(old, new), "(everywhere in the file)" if everywhere else "")]
        case "apply_patch", {"input": str(text)}:
            with contextlib.suppress(EditError):
                return [_patched(patch, await read(patch.path)) for patch in parse_patch(text)]
            return [Preview("", text)]
    return []


def _patched(patch: FilePatch, file: TextFile) -> Preview:
    if patch.action == "Delete":
        return Preview(patch.path, _hunks(file.text, ""), "is deleted")
    text = apply_hunks(file, patch.hunks) if patch.hunks else file.text
    return Preview(patch.path, _hunks(file.text, text), f"moves to {patch.move_to}" if patch.move_to else "")


def _hunks(before: str, after: str) -> str:
    change = diff(before, after).text
    return change if change.startswith("@@") or not change else _whole(before, after)


def _whole(before: str, after: str) -> str:
    lines = [*(f"-{line}" for line in split_lines(before)), *(f"+{line}" for line in split_lines(after))]
    return "\n".join(line.rstrip("\r\n") for line in lines)
