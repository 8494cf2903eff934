"""What a program that embeds fx, or an editor, brings to it."""

from collections.abc import Callable

from msgspec import Struct, field

import libfx
from fx.permissions.questions import Asker
from fx.workspace.files import Disk, Files
from libfx.host import read_tool_result


class Host(Struct, frozen=True, kw_only=True):
    tools: tuple[libfx.Tool, ...] = ()
    built_in_tools: bool = True
    instructions: str | None = None
    """The system prompt, in place of fx's own."""
    addendum: str = ""
    """Instructions that follow all the others."""
    is_terminal: bool = True
    files: Files = field(default_factory=Disk)
    asker: Asker | None = None
    """Answers in the user's place."""
    on_event: Callable[[libfx.Diagnostic], object] | None = None
    durability: libfx.Durability | None = None
    """The store, in place of the profile's."""

    def joined(self, own: list[libfx.Tool]) -> list[libfx.Tool]:
        """One of the host's tools replaces fx's of the same name."""
        own = own if self.built_in_tools else [read_tool_result]
        return list({tool.name: tool for tool in (*own, *self.tools)}.values())
