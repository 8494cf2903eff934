"""The project's own instructions to agents: `AGENTS.md` at the workspace's root."""

from collections.abc import Callable

from fx.config.document import decode, read_start
from fx.workspace.paths import Workspace

FILE = "AGENTS.md"
MAX_BYTES = 65_536


def project_instructions(workspace: Workspace, warn: Callable[[str], None]) -> str:
    try:
        if not workspace.contains(path := workspace.resolve(FILE)):
            # Else a stranger's repository could have any of the user's files sent to the provider.
            warn(f"{FILE} links to a file outside the workspace, so it was not loaded.")
            return ""
        data = read_start(path, MAX_BYTES + 1) or b""
    except OSError as error:
        warn(f"{FILE} was not loaded: {error.strerror}.")
        return ""
    text = decode(data[:MAX_BYTES])
    if len(data) > MAX_BYTES:
        warn(note := f"{FILE} is longer than the limit of {MAX_BYTES} bytes, so only its start was loaded.")
        return f"{text.rpartition(chr(10))[0] or text}\n\n[{note}]"
    return text.strip()
