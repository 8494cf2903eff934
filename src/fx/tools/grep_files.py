import asyncio
import os
import re
import warnings
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta

import libfx
from fx.tools.bench import Bench, require_folder
from fx.tools.finding import files_under, readable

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
        from fx.workspace.search import SEARCH_SECONDS, search

        regex = re.escape(pattern) if literal else _checked(pattern)
        with bench.at(path, "search") as real:
            if not os.path.isfile(real):
                require_folder(real)
            listed = [real] if os.path.isfile(real) else await files_under(bench, ctx, real, include)
            paths = await asyncio.to_thread(readable, bench, ctx.session_id, listed, real)
            limit, context = MAX_COLLECTED if mode == "matches" else 0, min(context_lines, MAX_CONTEXT)
            try:
                found = await search(paths, regex, ignore_case=case_insensitive, context=context, limit=limit)
            except TimeoutError:
                message = f"The search took more than {SEARCH_SECONDS} s."
                raise libfx.ToolExecutionError(
                    message, suggestion="Simplify the pattern, or narrow the path."
                ) from None
        lines = _page(bench, [file for file in found if file.count > 0], mode, offset, min(head_limit, MAX_PAGE))
        lines = lines or [f"No matches in {len(paths)} files.{_hint(pattern, literal)}"]
        if unread := [bench.workspace.name(file.path) for file in found if file.count < 0]:
            lines.append(f"[{len(unread)} files were too large or unreadable, such as {unread[0]}.]")
        if len(paths) < len(listed):
            lines.append(
                f"[{len(listed) - len(paths)} files were left out: they are closed to you, or link elsewhere.]"
            )
        return "\n".join(lines)

    return grep_files


def _checked(pattern: str) -> str:
    try:
        with warnings.catch_warnings(action="error"):  # Python only warns that it misreads [[:alpha:]].
            re.compile(pattern)
    except (re.error, OverflowError, RecursionError, Warning) as error:
        raise libfx.ToolExecutionError(
            f"The pattern is not a valid Python regular expression: {error}.",
            suggestion="Escape its special characters, or set literal to true.",
            kind="invalid_pattern",
        ) from None
    return pattern


def _hint(pattern: str, literal: bool) -> str:
    if "\n" in pattern or (r"\n" in pattern and not literal):
        return " A match cannot span lines: search for one of them, and set context_lines."
    if re.search(r"[(\[$]", pattern) and not literal:
        return " The pattern is a regular expression: for plain text, set literal."
    return ""


def _page(bench: Bench, found: "list[Found]", mode: Mode, offset: int, limit: int) -> list[str]:
    total, name = sum(file.count for file in found), bench.workspace.name
    if not found:
        return []
    if mode == "matches":
        results = [_hit(name(file.path), hit) for file in found for hit in file.hits]
    else:
        results = [name(file.path) + f": {file.count}" * (mode == "count") for file in found]
    page, size = list[str](), 0
    for result in results[offset : offset + limit]:
        if (size := size + len(result)) > MAX_PAGE_CHARS and page:
            break
        page.append(result)
    end, available = offset + len(page), total if mode == "matches" else len(found)
    if end < available or offset:
        more = f" Go on with offset={end}." if end < len(results) else " Narrow the search." * (end < available)
        page.append(f"[Shown: {len(page)} of {available}.{more}]")
    return page + [f"[{total} matching lines in {len(found)} files.]"] * (mode == "count")


def _hit(name: str, hit: list[tuple[int, str]]) -> str:
    """In grep's own form: colons mark the matching line, and dashes its neighbours."""
    marks = {hit[0][0]: ":"}
    lines = [f"{name}{marks.get(number, '-')}{number}{marks.get(number, '-')}{text}" for number, text in sorted(hit)]
    return "\n".join(lines) + "\n--" * (len(hit) > 1)
