"""Each session's budget: what this run was told, else what an earlier one was, else the settings."""

import contextlib
from collections.abc import Callable
from typing import Any

from msgspec import Struct

import libfx
from fx.agent.launch import Launch
from fx.config.document import ConfigError
from libfx.host import Archive, read_memo, write_memo

BUDGET_SPENT = "FX_SPEND_LIMIT"
"""The code of the error that then ends a turn."""
MEMO = "fx.budget.v1"
_SETTINGS = "max_cost", "max_total_tokens"


class _Tree(Struct):
    """A session of the user's, with its subagents."""

    top: str
    budget: libfx.Budget
    stored: dict[str, Any]


class SessionBudget:
    """The agent's `spend_limit`. It reads the settings before each request, so a limit may change while a turn runs."""

    def __init__(self, launch: Launch, durability: libfx.Durability, session: Callable[[str], libfx.Session]) -> None:
        self._launch = launch
        self._durability = durability
        self._session = session
        self._settings = launch.settings()
        self._trees: dict[str, _Tree] = {}
        """By the id of the user's session. A subagent's tree is looked up each time, since it may have been moved."""

    async def check_model_call(self, call: libfx.ModelCall) -> str | None:
        return await (await self.of(call.session_id)).check_model_call(call)

    async def of(self, session: str) -> libfx.Budget:
        """The session's budget, with the limits that hold now. Limits that this run was given are stored with it."""
        with contextlib.suppress(ConfigError):  # The last limits that could be read hold.
            self._settings = self._launch.settings()
        given = (layer for layer in self._settings.layers[::-1] if layer.source in ("flag", "session"))
        chosen = {name: layer.values[name] for layer in given for name in _SETTINGS if name in layer.values}
        tree = self._trees.get(session) or await self._find(session)
        if tree:
            chosen = tree.stored | chosen
            if chosen != tree.stored:
                await write_memo(self._session(tree.top), MEMO, chosen)
                tree.stored = chosen
        budget = tree.budget if tree else libfx.Budget(self._durability)
        cost, tokens = (chosen.get(name, getattr(self._settings, name)) or None for name in _SETTINGS)
        if (cost, tokens) != (budget.max_cost, budget.max_tokens):
            budget.set(max_cost=cost, max_tokens=tokens)
        return budget

    async def _find(self, session: str) -> _Tree | None:
        """None if the session is not stored yet."""
        ancestry: list[str] = []
        id: str | None = session
        async with Archive(self._durability) as archive:
            while id and id not in ancestry and (info := await archive.describe(id)):
                ancestry.append(id)
                id = info.parent
        if not ancestry:
            return None
        if (top := ancestry[-1]) not in self._trees:
            stored = await read_memo(self._session(top), MEMO) or {}
            self._trees.setdefault(top, _Tree(top, libfx.Budget(self._durability), stored))
        return self._trees[top]
