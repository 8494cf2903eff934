"""A stored conversation."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from libfx.api.dispatch import Dispatcher
from libfx.api.turn import Turn
from libfx.core import records as r
from libfx.core.errors import FxError
from libfx.core.ids import checked, new_id
from libfx.core.text import well_formed

MAX_INPUT_BYTES = 8 * 1024 * 1024

PromptInput = str | Sequence[str | Mapping[str, Any]]


class Session:
    """A handle, which costs nothing to hold. The first prompt creates the session in the store."""

    def __init__(self, dispatcher: Dispatcher, id: str, context: Any, settings: r.Settings, scope: str | None) -> None:
        self.id = id
        self._dispatcher = dispatcher
        self._context = context
        self._settings = settings
        self._scope = scope

    def __repr__(self) -> str:
        return f"<Session {self.id}>"

    def prompt(self, input: PromptInput, *, message_id: str | None = None, signal: asyncio.Event | None = None) -> Turn:
        """Add a turn, which runs after those before it.

        A `message_id` that the session has seen runs nothing, and gives the first turn instead.
        Setting `signal` cancels this turn and no other.
        """
        id = new_id() if message_id is None else checked("message id", message_id)
        prompt = r.Prompt(id, _blocks(input), self._context, self._settings, self._scope)
        if (size := len(msgspec.json.encode(prompt))) > MAX_INPUT_BYTES:
            raise FxError(
                f"The input and its context take {size} bytes, and the limit is {MAX_INPUT_BYTES >> 20} MiB. "
                "Send less, or let a tool read it.",
                code="FX_INPUT_TOO_LARGE",
            )
        return self._dispatcher.start(self.id, prompt, signal)

    def resume(self, *, signal: asyncio.Event | None = None) -> Turn:
        """Finish the turn that a dead process left open. If there is none, its stop reason is `idle`."""
        return self._dispatcher.start(self.id, r.Resume(new_id(), self._context), signal)

    async def cancel(self) -> None:
        """Stop the current turn, whichever process is running it. Returns once the request is stored."""
        await self._dispatcher.cancel(self.id)


def _blocks(input: PromptInput) -> tuple[r.Text, ...]:
    blocks = []
    for block in input if isinstance(input, list | tuple) else [input]:
        match block:
            case str(text) | {"type": "text", "text": str(text)}:
                blocks.append(r.Text(well_formed(text)))
            case _:
                raise TypeError('A prompt is a string, or a list of strings and {"type": "text", "text": ...} blocks.')
    if not any(block.text.strip() for block in blocks):
        raise ValueError("The prompt is empty.")
    return tuple(blocks)
