"""How a command talks to the person who ran it. Each front end brings its own."""

from collections.abc import Mapping
from typing import Protocol

import libfx


class NoAnswer(libfx.FxError):
    """The person left the question, or there is nobody to ask."""

    code = "NoAnswer"


class Dialog(Protocol):
    @property
    def interactive(self) -> bool:
        """Whether someone is there to answer. If not, every question raises NoAnswer."""

    def notify(self, text: str) -> None: ...

    async def ask(self, question: str, *, secret: bool = False) -> str:
        """One line, stripped. A `secret` one is not shown. It may be cancelled."""

    async def choose(self, question: str, options: Mapping[str, str], default: str | None = None) -> str:
        """One of the keys of `options`, whose values describe them."""
