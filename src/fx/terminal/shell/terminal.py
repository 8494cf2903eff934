"""What the shell needs of a terminal. It touches no stream or signal of the process by itself."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Protocol


class Listener(Protocol):
    def on_input(self, text: str) -> None: ...

    def on_resize(self) -> None: ...

    def on_close(self, exit_code: int) -> None:
        """The terminal has gone, or its owner wants the shell to end."""


class Terminal(Protocol):
    """A terminal in raw mode: it echoes nothing, and a new line takes a carriage return too."""

    @property
    def size(self) -> tuple[int, int]:
        """Columns and rows."""

    @property
    def environment(self) -> Mapping[str, str]:
        """The variables that describe it, such as TERM and NO_COLOR, and the user's EDITOR."""

    def write(self, text: str) -> None: ...

    def listening(self, listener: Listener) -> AbstractContextManager[None]: ...

    def suspend(self) -> None:
        """Give the terminal back to the user's own shell until they return. A host may do nothing."""

    async def lend(self, command: Sequence[str]) -> int:
        """Run a program on the terminal, and give its exit code. Raises OSError if it cannot be run."""
