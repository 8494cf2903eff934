"""What the tools of one workspace share."""

import contextlib
import errno
import os
from collections.abc import Awaitable, Callable, Iterator

from msgspec import Struct

import libfx
from fx.config.settings import Settings
from fx.execution.runner import Runner
from fx.execution.sandbox.sandbox import Sandbox
from fx.execution.terms import Command, Terms
from fx.skills.library import Library
from fx.tools.inquiries import Inquirer
from fx.tools.traits import Traits
from fx.web.searcher import Searcher
from fx.workspace.files import Files
from fx.workspace.paths import Workspace

_ADVICE = {
    errno.ENOENT: "Check the path. glob_files finds a file by its name.",
    errno.EISDIR: 'Give the path of a file. To list a folder, call glob_files with that path and the pattern "*".',
    errno.ENOTDIR: "That path names a file where a folder is needed. Check it with glob_files.",
    errno.EINVAL: "Only regular files can be used. For a pipe or a device, use shell.",
    errno.ELOOP: "Its links form a loop. Look at them through shell, with ls -l.",
    errno.ENAMETOOLONG: "Use a shorter name.",
    **dict.fromkeys((errno.EACCES, errno.EPERM, errno.EROFS), "The file's permissions forbid it. Tell the user."),
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), "The disk is full, or at a limit. Tell the user."),
}
_APART = "Commands have a /tmp of their own. Use it through shell, or have shell copy it into the workspace."
_UNSPELLABLE = "A name shown with \ufffd is not UTF-8. Reach it through shell, with * in place of that character."


class Bench(Struct, frozen=True, kw_only=True):
    workspace: Workspace
    files: Files
    runner: Runner
    sandbox: Sandbox
    may_show: Callable[[str, str], bool]
    """Whether a session may be shown what the file at this real path holds."""
    withheld: Callable[[str, str, list[str]], set[str]]
    """The same question for many files at once: given a session and a folder, which of them may not be shown."""
    terms: Callable[[libfx.ToolContext, Command], Awaitable[Terms]]
    """How the gate lets a command run."""
    inquire: Inquirer | None
    may_follow: Callable[[str, str], bool]
    """Whether a session's fetch may be redirected to this domain."""
    traits: Traits
    searcher: Searcher | None
    skills: Library
    offered: Callable[[], list[libfx.Tool]]
    """All that the model may call, the deferred tools too."""
    settings: Settings
    warn: Callable[[str], None]
    command_timeout: float | None

    @contextlib.contextmanager
    def at(self, path: str, action: str) -> Iterator[str]:
        """Resolve a path, and turn any failure of the file system there into one that the model can act on."""
        if "\0" in path:
            raise libfx.ToolExecutionError(
                "A path cannot hold a NUL character.", suggestion="Send the path without it.", kind="invalid_path"
            )
        try:
            yield self.workspace.resolve(path)
        except OSError as error:
            missing = error.errno == errno.ENOENT
            advice = _ADVICE.get(error.errno or 0, "Try once more, and tell the user if it fails again.")
            if missing and "\ufffd" in path:
                advice = _UNSPELLABLE
            elif missing and self.sandbox.keeps_apart(path):
                advice = _APART
            elif missing and action == "edit":
                advice += " write_file makes a new one."
            raise libfx.ToolExecutionError(
                f"Cannot {action} {path[:300]}: {(error.strerror or str(error)).lower()}.",
                suggestion=advice,
                kind="not_found" if missing else "file_error",
            ) from None


def require_folder(path: str) -> None:
    if not os.path.isdir(path):
        os.stat(path)
        raise NotADirectoryError(errno.ENOTDIR, "it is not a folder")
