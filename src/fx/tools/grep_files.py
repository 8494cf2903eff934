import asyncio
import itertools
import math
import os
import re
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta

import libfx
from fx.tools.bench import Bench, require_folder
from fx.tools.finding import files_under, readable
from libfx.host import counted

if TYPE_CHECKING:
    from fx.workspace.search import Found

MAX_PAGE = 200
MAX_COLLECTED = 2000
MAX_CONTEXT = 5
MAX_PAGE_CHARS = 16_000

Mode = Literal["matches", "files_with_matches", "count"]


def make(bench: Bench) -> libfx.Tool:
    @libfx.tool(effect="read")
    async def grep_files(
        ctx: libfx.ToolContext,
        pattern: Annotated[str, "A Python regular expression, matched against each line"],
        path: Annotated[str, "A folder or a file"] = ".",
        include: Annotated[str | None, "A glob for the files to search, such as *.py"] = None,
        literal: Annotated[bool, "Take pattern as plain text"] = False,
        case_insensitive: bool = False,
        mode: Mode = "matches",
        context_lines: Annotated[int, Meta(ge=0), f"At most {MAX_CONTEXT}"] = 0,
        head_limit: Annotated[int, Meta(ge=1)] = MAX_PAGE,
        offset: Annotated[int, Meta(ge=0)] = 0,
    ) -> str:
        """Search the text of files. Binary files, and files that .gitignore names, are left out."""
        from fx.permissions.shell.programs import trusted
        from fx.workspace.listing import Listing
        from fx.workspace.scanner import NOT_UTF8, UNREADABLE
        from fx.workspace.search import SEARCH_SECONDS, Query, search

        size = min(head_limit, MAX_PAGE)
        query = Query(
            pattern=re.escape(pattern) if literal else _checked(pattern),
            ignore_case=case_insensitive,
            context=min(context_lines, MAX_CONTEXT),
            limit=min(offset + size, MAX_COLLECTED) if mode == "matches" else 0,
            max_lines=MAX_COLLECTED if mode == "matches" else 0,
            max_files=MAX_COLLECTED if mode == "files_with_matches" else 0,
            names_legacy=not pattern.isascii(),
        )
        with bench.at(path, "search") as real:
            if os.path.isfile(real):
                folder, listing = os.path.dirname(real), Listing([os.path.basename(real)])
            else:
                require_folder(real)
                folder, listing = real, await files_under(ctx, real, include)
            paths = await asyncio.to_thread(readable, bench, ctx.session_id, folder, listing)
            try:
                found = await search(folder, paths, query, trusted("rg", bench.workspace))
            except TimeoutError:
                message = f"The search took more than {SEARCH_SECONDS} s."
                raise libfx.ToolExecutionError(
                    message, suggestion="Simplify the pattern, or narrow the path."
                ) from None

        def name(file: "Found") -> str:
            return bench.workspace.name(os.path.join(folder, file.path))

        lines = _page([file for file in found if file.count > 0], name, mode, offset, size)
        hint = _hint(pattern, literal, in_folder=folder == real)
        lines = lines or [f"No matches in {counted(len(paths), 'file')}.{hint}"]
        if unread := [name(file) for file in found if file.count == UNREADABLE]:
            lines.append(f"[{counted(len(unread), 'file')} could not be read, such as {unread[0]}.]")
        if legacy := [name(file) for file in found if file.count == NOT_UTF8]:
            advice = "Only ASCII can match in them: try an ASCII part of the text."
            lines.append(f"[{counted(len(legacy), 'file')} may have a legacy encoding, such as {legacy[0]}. {advice}]")
        if left_out := len(listing.files) + len(listing.links) - len(paths):
            lines.append(f"[Left out: {counted(left_out, 'file')} closed to you, or linking elsewhere.]")
        return "\n".join(lines)

    return grep_files


def _checked(pattern: str) -> str:
    try:
        with warnings.catch_warnings(action="error"):  # Python only warns that it misreads [[:alpha:]].
            re.compile(pattern)
    except (re.error, OverflowError, RecursionError, Warning) as error:
        raise libfx.ToolExecutionError(
            f"The pattern is not a valid Python regular expression: {error}.",
            suggestion="Escape its special characters, or set literal to true. To match file names, use glob_files.",
            kind="invalid_pattern",
        ) from None
    return pattern


def _hint(pattern: str, literal: bool, *, in_folder: bool) -> str:
    if "\n" in pattern or (r"\n" in pattern and not literal):
        return " A match cannot span lines: search for one of them, and set context_lines."
    if re.search(r"[(\[$]", pattern) and not literal:
        return " The pattern is a regular expression: for plain text, set literal."
    return " An ignored file or folder is only searched when path names it." if in_folder else ""


def _page(found: "list[Found]", name: "Callable[[Found], str]", mode: Mode, offset: int, limit: int) -> list[str]:
    if not found:
        return []
    total = sum(file.count for file in found)
    if mode == "matches":
        page = _excerpts([(name(file), hit) for file in found for hit in file.hits][offset : offset + limit])
    else:
        files = found[offset : offset + limit]
        page = [f"{name(file)}: {file.count}" if mode == "count" else name(file) for file in files]
    sizes = itertools.accumulate(map(len, page))
    page = page[: max(sum(size <= MAX_PAGE_CHARS for size in sizes), 1)]
    end, available = offset + len(page), total if mode == "matches" else len(found)
    if end < available or offset:
        cut = available > MAX_COLLECTED and mode != "count"
        can_go_on = end < (MAX_COLLECTED if cut else available)
        more = f" Go on with offset={end}." if can_go_on else " Narrow the search." if cut else ""
        page.append(f"[Shown: {len(page)} of {f'over {MAX_COLLECTED}' if cut else available}.{more}]")
    return [*page, f"[{total} matching lines in {len(found)} files.]"] if mode == "count" else page


def _excerpts(hits: list[tuple[str, list[tuple[int, str]]]]) -> list[str]:
    """For each match, the lines that it adds, in grep's own form.

    Colons mark a matching line and dashes its neighbours. No line comes twice, and `--` stands where some are skipped.
    """
    excerpts, last = [], ("", 0)
    has_context = any(len(hit) > 1 for _, hit in hits)
    for (name, hit), following in itertools.zip_longest(hits, hits[1:]):
        stop = following[1][0][0] if following and following[0] == name else math.inf
        lines = []
        for number, text in sorted(hit):
            if (name != last[0] or number > last[1]) and number < stop:
                if has_context and last[0] and last != (name, number - 1):
                    lines.append("--")
                mark, last = ":" if number == hit[0][0] else "-", (name, number)
                lines.append(f"{name}{mark}{number}{mark}{text}")
        excerpts.append("\n".join(lines))
    return excerpts
