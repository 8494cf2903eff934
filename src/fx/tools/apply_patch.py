import contextlib
import os
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated

from msgspec import Struct

import libfx
from fx.tools.bench import Bench
from fx.tools.changes import change_detail, editable, nearest_hint
from fx.tools.versions import MAX_WHOLE_BYTES, last_seen, read_contents, version_of
from fx.workspace.encoding import TextFile

if TYPE_CHECKING:
    from fx.workspace.patches import FilePatch

_DESCRIPTION = """\
Add, change, move and delete files. The whole patch is applied, or none of it. A file's other bytes, its line \
endings and its encoding stay as they are.

*** Begin Patch
*** Update File: PATH
*** Move to: NEW_PATH (optional)
@@ a line above the change, such as its function's first (optional)
 context, about three lines
-removed line
+added line
*** Add File: PATH
+line
*** Delete File: PATH
*** End Patch"""


class _Change(Struct, frozen=True):
    """What is to happen to one file. Its paths are real ones, and None is no file."""

    patch: "FilePatch"
    source: str
    target: str
    before: bytes | None
    after: bytes | None
    old_text: str = ""
    new_text: str = ""


def make(bench: Bench) -> libfx.Tool:
    @libfx.tool(effect="non_idempotent_write", ordered=True, description=_DESCRIPTION)
    async def apply_patch(ctx: libfx.ToolContext, input: Annotated[str, "The whole patch"]) -> libfx.ToolResult:
        from fx.workspace.edits import EditError
        from fx.workspace.patches import parse_patch

        try:
            patches = parse_patch(input)
        except EditError as error:
            raise libfx.ToolExecutionError(str(error), suggestion=error.suggestion, kind=error.kind) from None
        plan = _Plan(bench, ctx.session_id)
        for patch in patches:
            await plan.add(patch)
        lines = [await _summary(ctx, change) for change in plan.changes]
        await _commit(bench, plan.changes)
        return libfx.ToolResult("\n".join(lines), {"files": _details(ctx, plan.changes)})

    return apply_patch


class _Plan:
    """Works out every change before any is made. Each file's patch sees what the earlier ones would leave."""

    def __init__(self, bench: Bench, session: str) -> None:
        self.changes: list[_Change] = []
        self._bench = bench
        self._session = session
        self._planned: dict[str, bytes | None] = {}

    async def add(self, patch: "FilePatch") -> None:
        bench = self._bench
        if (patch.action == "Delete" or patch.move_to) and os.path.islink(bench.workspace.spell_out(patch.path)):
            raise _refused(f"{patch.path} is a link.", "Move or remove it through shell.", "unsupported")
        with bench.at(patch.path, patch.action.lower()) as source:
            before = await (self._absent(patch.path, source) if patch.action == "Add" else self._read(patch, source))
        if (patch.action == "Delete" or patch.move_to) and not bench.may_show(self._session, source):
            # Under another name it could be read, and no copy of it could be kept.
            problem = f"{patch.path} is closed to you, so a patch cannot move or delete it."
            raise _refused(problem, "Leave that to the user.", "closed_file")
        with bench.at(patch.move_to or patch.path, "write") as target:
            if target != source:
                await self._absent(patch.move_to or "", target)
        if patch.hunks or before is None:
            file = editable(patch.path, before or b"")
            text = self._patched(patch, source, file)
            change = _Change(patch, source, target, before, file.encode(text), file.text, text)
        elif patch.action == "Delete":
            change = _Change(patch, source, target, before, None, "" if b"\0" in before else before.decode("latin-1"))
        else:
            change = _Change(patch, source, target, before, before)
        self._planned[source] = None
        self._planned[target] = change.after
        self.changes.append(change)

    async def _read(self, patch: "FilePatch", real: str) -> bytes:
        if real in self._planned:
            if (data := self._planned[real]) is None:
                raise _refused(f"The patch has already moved or deleted {patch.path}.", "Name it once.", "not_found")
            return data
        with await self._bench.files.open(real) as file:
            if (data := read_contents(file).data) is None:
                raise _refused(f"{patch.path} is over {MAX_WHOLE_BYTES >> 20} MiB.", "Use shell.", "too_large")
            return data

    async def _absent(self, path: str, real: str) -> None:
        exists = self._planned[real] is not None if real in self._planned else os.path.lexists(real)
        if exists:
            raise _refused(f"{path} already exists.", "Update it, or delete it earlier in the patch.", "exists")

    def _patched(self, patch: "FilePatch", real: str, file: TextFile) -> str:
        from fx.workspace.edits import EditError
        from fx.workspace.hunks import MissingHunkError, apply_hunks

        try:
            return apply_hunks(file, patch.hunks)
        except EditError as error:
            hint = ""
            if isinstance(error, MissingHunkError) and self._bench.may_show(self._session, real):
                hint = nearest_hint(file.text, error.wanted)
            raise _refused(f"In {patch.path}, {error}", error.suggestion, error.kind, hint) from None


def _refused(problem: str, suggestion: str, kind: str, hint: str = "") -> libfx.ToolExecutionError:
    return libfx.ToolExecutionError(f"{problem} No file changed.{hint}", suggestion=suggestion, kind=kind)


async def _commit(bench: Bench, changes: list[_Change]) -> None:
    """If one step fails, those before it are undone."""
    files = bench.files
    undo: list[Callable[[], Awaitable[None]]] = []
    try:
        for change in changes:
            with bench.at(change.patch.move_to or change.patch.path, "write"):
                target = change.target
                before = change.before
                after = change.after
                if target != change.source:
                    await files.move(change.source, target)
                    undo.append(partial(files.move, target, change.source))
                if after is None and before is not None:
                    undo.append(partial(files.write, target, before, mode=await files.remove(target)))
                elif after is not None and after != before:
                    await files.write(target, after)
                    undo.append(partial(_put_back, bench, target, before))
    except libfx.ToolExecutionError as error:
        failures = len(undo)
        for step in reversed(undo):
            with contextlib.suppress(OSError):
                await step()
                failures -= 1
        if failures:
            raise libfx.ToolOutcomeUnknownError(f"{error} Some earlier files could not be put back.") from None
        raise _refused(str(error), error.suggestion, error.kind) from None


async def _put_back(bench: Bench, path: str, data: bytes | None) -> None:
    await (bench.files.remove(path) if data is None else bench.files.write(path, data))


async def _summary(ctx: libfx.ToolContext, change: _Change) -> str:
    patch = change.patch
    if change.after is None:
        if not change.before:
            return f"Deleted {patch.path}."
        handle = await ctx.blobs.put(change.before)
        return f'Deleted {patch.path}. read_tool_result has what it held, under the handle "{handle}".'
    if change.target != change.source:
        return f"Moved {patch.path} to {patch.move_to}{', and updated it' if change.after != change.before else ''}."
    if change.after == change.before:
        return f"{patch.path} already reads as the patch does."
    return f"{'Added' if change.before is None else 'Updated'} {patch.path}."


def _details(ctx: libfx.ToolContext, changes: list[_Change]) -> list[dict[str, object]]:
    details = []
    versions: dict[str, str | None] = {}
    for change in changes:
        # A patch does not show the model what someone else has changed since it last read the file.
        known = versions.get(change.source) or last_seen(ctx.history, change.source)
        is_stale = known and change.before is not None and known != version_of(change.before)
        versions[change.target] = version = str(known) if is_stale else version_of(change.after or b"")
        details.append(change_detail(change.target, version, change.old_text, change.new_text))
    return details
