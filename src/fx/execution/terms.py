"""What the gate and the sandbox tell each other."""

from typing import Literal

from msgspec import Struct

Enforcement = Literal["none", "missing", "landlock", "full"]
"""What confines a command here. Only "full" can keep a path read-only, or hidden, inside the workspace.

With "missing", the settings require a sandbox and there is none, so a command runs only with leave to go without.
"""


class Command(Struct, frozen=True):
    """What a call to `shell` asks for."""

    text: str
    cwd: str
    """Absolute, with links resolved."""
    network: bool = False
    sandbox: bool = True


class Terms(Struct, frozen=True, kw_only=True):
    """How a command that has passed the gate is to run."""

    sandboxed: bool = True
    network: bool = False
    git_writable: bool = False
    """The repository's own folder may change. Its hooks and config may not, even so."""
    hidden: tuple[str, ...] = ()
    """Real paths of files and folders that must not be read, besides those that the sandbox always hides."""
    read_only: tuple[str, ...] = ()
    """Real paths that must not change, though they are in the workspace."""
    environment: dict[str, str] = {}
    """Laid over the command's own last of all, after any shell snapshot."""
    argv: tuple[str, ...] | None = None
    """If given, this runs in place of the command's text: with none of the user's shell, aliases or functions."""


UNCHECKED = Terms(sandboxed=False, network=True, git_writable=True)
