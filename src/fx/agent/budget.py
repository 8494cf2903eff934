"""The session's budget, as the settings have it."""

import contextlib

import libfx
from fx.agent.launch import Launch
from fx.config.document import ConfigError

PAUSED = "FX_SPEND_LIMIT"
"""The code of the error that a turn ends with."""


class SessionBudget(libfx.Budget):
    """It follows the settings from one request to the next, so a limit may be changed while a turn runs."""

    def __init__(self, launch: Launch, durability: libfx.Durability) -> None:
        super().__init__(durability)
        self._launch = launch

    async def check_model_call(self, call: libfx.ModelCall) -> str | None:
        with contextlib.suppress(ConfigError):  # The last limits that could be read hold.
            settings = self._launch.settings()
            cost, tokens = settings.max_cost or None, settings.max_total_tokens or None
            if (cost, tokens) != (self.max_cost, self.max_tokens):
                self.set(max_cost=cost, max_tokens=tokens)
        return await super().check_model_call(call)

    async def limit_reached(self, session: str) -> str | None:
        """Of a session that is paused: "cost", "tokens", or None if a price was missing."""
        spent = await self.spent(session)
        if self.max_tokens and spent.tokens >= self.max_tokens:
            return "tokens"
        return "cost" if self.max_cost and spent.cost >= self.max_cost else None
