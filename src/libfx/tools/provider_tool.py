"""A tool that the model's provider runs."""

from collections.abc import Sequence
from typing import Any

from libfx.core.messages import WebSearch
from libfx.core.text import well_formed
from libfx.tools.tool import Tool, ToolContext


class ProviderTool(Tool):
    """Give it in an agent's `tools`. The only one is `web_search`.

    The provider searches while it writes its reply, so there is no call to approve or to run here. The
    pages that it found are the `sources` of the reply's message.
    """

    def __init__(self, name: str, *, allowed_domains: Sequence[str] = (), blocked_domains: Sequence[str] = ()) -> None:
        if name != "web_search":
            raise ValueError(f"There is no provider tool {name!r}. Use web_search.")
        super().__init__(name, "Search the web.", {"type": "object"}, _refuse, idempotent=True)
        self._search = WebSearch(_domains(allowed_domains), _domains(blocked_domains))
        if self._search.allowed_domains and self._search.blocked_domains:
            raise ValueError("Give allowed_domains or blocked_domains: providers do not take both.")


async def _refuse(input: dict[str, Any], ctx: ToolContext) -> None:
    raise RuntimeError("Only the provider can run a web search, and it did not. Go on without it.")


def _domains(given: Sequence[str]) -> tuple[str, ...]:
    if isinstance(given, str) or not all(isinstance(domain, str) and domain for domain in given):
        raise TypeError('Domains are given as a list of names, such as ["python.org"].')
    return tuple(map(well_formed, given))
