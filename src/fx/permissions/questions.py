"""How the gate asks the user. Each front end brings its own asker."""

from collections.abc import Awaitable, Callable
from typing import Literal

from msgspec import Struct

import libfx
from fx.permissions.access import Need
from fx.permissions.consent import Grant

Choice = Literal["once", "session", "workspace", "no"]


class Question(Struct, frozen=True):
    request: libfx.PermissionRequest
    needs: list[Need]
    grants: list[Grant]
    """What the answer "session" gives."""
    caution: str = ""
    """What the reviewer said, if it held the call."""

    @property
    def subagent(self) -> str:
        """Its name, if it is one that asks."""
        return " > ".join(kin.name for kin in self.request.lineage[1:])

    @property
    def offers_network(self) -> bool:
        """Whether "workspace" is an answer: it lets every command here use the network, from now on."""
        return any(need.access.permission == "network" and need.rule is None for need in self.needs)


class Answer(Struct, frozen=True):
    choice: Choice
    note: str = ""
    """For the model."""


Asker = Callable[[Question], Awaitable[Answer]]
