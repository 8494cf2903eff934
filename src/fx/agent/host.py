"""What a program that embeds fx brings to it."""

from collections.abc import Callable

from msgspec import Struct

import libfx
from fx.permissions.questions import Asker


class Host(Struct, frozen=True, kw_only=True):
    tools: tuple[libfx.Tool, ...] = ()
    built_in_tools: bool = True
    instructions: str | None = None
    """In place of fx's own."""
    asker: Asker | None = None
    """Answers in the user's place."""
    on_event: Callable[[libfx.Diagnostic], object] | None = None
    durability: libfx.Durability | None = None
    """In place of the profile's store."""

    def joined(self, own: list[libfx.Tool]) -> list[libfx.Tool]:
        """One of the host's tools replaces fx's of the same name."""
        own = own if self.built_in_tools else [libfx.read_tool_result]
        return list({tool.name: tool for tool in (*own, *self.tools)}.values())
