import errno

import libfx
from fx.tools.bench import Bench
from fx.tools.changes import changed
from fx.tools.versions import Contents, last_seen, read_contents, version_of
from fx.workspace.encoding import LEGACY_ADVICE, BinaryFileError, TextFile, decode_file, saved_like, split_lines
from libfx.host import MASK, well_formed

MAX_BYTES = 4 * 1024 * 1024


def make(bench: Bench) -> libfx.Tool:
    editor = bench.traits.editor
    description = f"Create a file, with its folders, or replace all that it holds. To change part of one, use {editor}."

    @libfx.tool(effect="non_idempotent_write", ordered=True, description=description)
    async def write_file(ctx: libfx.ToolContext, path: str, content: str) -> libfx.ToolResult:
        if len(content.encode()) > MAX_BYTES:
            message = f"The content is larger than {MAX_BYTES >> 20} MiB."
            raise libfx.ToolExecutionError(message, suggestion="Generate it with a program.", kind="too_large")
        with bench.at(path, "write") as real:
            if path.endswith("/"):
                raise IsADirectoryError(errno.EISDIR, "that is the path of a folder")
            old = TextFile("")
            note = ""
            if before := await _existing(bench, real):
                known = last_seen(ctx.history, real)
                old = _replaceable(path, before, known, content)
                if known is None and before.data:
                    if not bench.may_show(ctx.session_id, real):
                        raise libfx.ToolExecutionError(
                            f"{path} exists and is closed to you, so replacing it would lose what it holds for good.",
                            suggestion="Tell the user what it should hold.",
                            kind="closed_file",
                        )
                    handle = await ctx.blobs.put(before.data)
                    note = f' You had not read it: read_tool_result has what it held, under the handle "{handle}".'
            text, data = saved_like(old, content)
            await bench.files.write(real, data)
        if old.is_legacy and not content.isascii():
            note += " It was not UTF-8 before, and now is."
        lines = len(split_lines(text))
        summary = f"{'Replaced' if before else 'Created'} {path} ({lines} line{'s' if lines != 1 else ''}).{note}"
        return changed(summary, real, version_of(data), old.text, text, show=False)

    return write_file


async def _existing(bench: Bench, path: str) -> Contents | None:
    try:
        with await bench.files.open(path) as file:
            return read_contents(file)
    except FileNotFoundError:
        return None


def _replaceable(path: str, before: Contents, known: str | None, content: str) -> TextFile:
    """The file's text, unless writing over it would lose something."""
    if known not in (None, before.version):
        raise libfx.ToolExecutionError(
            f"{path} has changed since you last read it, and writing it whole would lose that change.",
            suggestion="Read it again first.",
            kind="stale_file",
        )
    try:
        old = None if before.data is None else decode_file(before.data)
    except BinaryFileError:
        old = None
    if old is None:
        raise libfx.ToolExecutionError(
            f"{path} is binary or very large, so it was not replaced.",
            suggestion="If you mean to replace it, remove it through shell first.",
            kind="unsupported",
        )
    if "\ufffd" in content and well_formed(old.text) != old.text:
        raise libfx.ToolExecutionError(
            f"{path} is not UTF-8, and writing \ufffd would destroy the characters that it stands for.",
            suggestion=LEGACY_ADVICE,
            kind="encoding",
        )
    if MASK in content and MASK not in old.text:
        raise libfx.ToolExecutionError(
            f"{path} does not hold {MASK}. That stands for a credential, which writing it would destroy.",
            suggestion="Edit the other lines, and leave that one out of the edit.",
            kind="masked",
        )
    return old
