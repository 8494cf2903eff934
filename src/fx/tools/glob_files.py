import os
from typing import Annotated, Literal

import libfx
from fx.tools.bench import Bench, require_folder
from fx.tools.finding import files_under

MAX_PATHS = 100


def make(bench: Bench) -> libfx.Tool:
    @libfx.tool(effect="read")
    async def glob_files(
        ctx: libfx.ToolContext,
        pattern: Annotated[str, "Such as src/**/*.{ts,tsx}. With no slash, it matches names at any depth"],
        path: Annotated[str, "The folder to look in"] = ".",
        mode: Literal["matches", "count"] = "matches",
    ) -> str:
        """Find files by name. Files that .gitignore names are left out."""
        with bench.at(path, "list") as folder:
            require_folder(folder)
            listing = await files_under(ctx, folder, pattern)
        found = listing.files + listing.links
        if mode == "count":
            return f"{len(found)} files match."
        if not found:
            hint = r" For a bracket that is part of a name, write \[." if "[" in pattern else ""
            return f"No files match. Ignored folders are only searched when path names one.{hint}"
        # When the list is cut, the files nearest the top say most about a project.
        shown = sorted(sorted(found, key=lambda path: path.count("/"))[:MAX_PATHS])
        more = f"\n[Shown: {MAX_PATHS} of {len(found)}. Narrow the pattern or the path.]"
        names = "\n".join(bench.workspace.name(os.path.join(folder, each)) for each in shown)
        return names + more if len(found) > MAX_PATHS else names

    return glob_files
