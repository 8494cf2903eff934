from typing import Annotated

import libfx
from fx.tools.bench import Bench
from fx.tools.changes import changed, editable, nearest_hint
from fx.tools.versions import last_seen, read_contents, version_of


def make(bench: Bench) -> libfx.Tool:
    @libfx.tool(effect="non_idempotent_write", ordered=True)
    async def edit_file(
        ctx: libfx.ToolContext,
        path: str,
        old_string: Annotated[str, "Text that is in the file exactly once, without line numbers"],
        new_string: str,
        replace_all: Annotated[bool, "Replace every occurrence"] = False,
    ) -> libfx.ToolResult:
        """Replace text in a file. The rest of the file, its line endings and its encoding stay as they are."""
        from fx.workspace.edits import EditError, NoMatchError, edit

        with bench.at(path, "edit") as real:
            with await bench.files.open(real) as opened:
                before = read_contents(opened)
            file = editable(path, before.data)
            try:
                text, matches = edit(file, old_string, new_string, replace_all=replace_all)
            except EditError as error:
                helps = isinstance(error, NoMatchError) and bench.may_show(ctx.session_id, real)
                message = str(error) + (nearest_hint(file.text, old_string) if helps else "")
                raise libfx.ToolExecutionError(message, suggestion=error.suggestion, kind=error.kind) from None
            data = file.encode(text)
            await bench.files.write(real, data)

        summary = f"Edited {path}" + (f" in {len(matches)} places." if len(matches) > 1 else ".")
        if not matches[0].exact:
            summary += " old_string matched only when whitespace or punctuation was ignored, so check the result."
        # An edit does not show the model what someone else has changed since it last read the file.
        known = last_seen(ctx.history, real)
        version = version_of(data) if known in (None, before.version) else str(known)
        return changed(summary, real, version, file.text, text, show=bench.may_show(ctx.session_id, real))

    return edit_file
