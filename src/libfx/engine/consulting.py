"""A question that a tool, or the gate, puts to a model on the side."""

import asyncio
from collections.abc import Sequence

from libfx.core import records as r
from libfx.core.errors import ModelError
from libfx.core.images import identify
from libfx.core.messages import UserMessage, WebSource
from libfx.core.text import one_line, well_formed
from libfx.engine import spend
from libfx.engine.journal import Journal
from libfx.engine.runtime import Runtime
from libfx.models.base import ModelRequest
from libfx.tools.provider_tool import ProviderTool
from libfx.tools.tool import Tool, spec_of


class Consultant:
    """A `libfx.tools.tool.AskModel` for one call."""

    def __init__(self, runtime: Runtime, journal: Journal, call: str) -> None:
        self._runtime = runtime
        self._journal = journal
        self._call = call

    async def __call__(
        self,
        prompt: str,
        *,
        instructions: str = "",
        images: Sequence[bytes] = (),
        model: str | None = None,
        effort: str | None = None,
        timeout: float = 120,
        search: Tool | None = None,
    ) -> str:
        runtime, journal = self._runtime, self._journal
        if not self._is_open():
            raise ModelError("The call has ended, so it can no longer ask a model.")
        if search is not None and not isinstance(search, ProviderTool):
            raise TypeError('search must be a libfx.ProviderTool("web_search").')
        named = {identify(data): data for data in images}
        request = ModelRequest(
            model=model or journal.conversation.prompt.settings.model or runtime.model.id,
            instructions=well_formed(instructions),
            messages=[UserMessage(well_formed(prompt), tuple(named))],
            tools=(spec_of(search),) if search else (),
            effort=effort,
            images={image.sha256: data for image, data in named.items()},
        )
        collector = TextCollector()
        async with spend.metered(runtime.spend_limit, journal, request.model) as meter:
            with runtime.observer.span("model", request, session_id=journal.session, model=request.model) as end:
                try:
                    async with asyncio.timeout(timeout):
                        reply = await runtime.client.reply(request, runtime.observer.overhear(collector, end), {})
                except TimeoutError:
                    message = f"The model took more than {timeout:g} s."
                    raise ModelError(message, code="FX_MODEL_TIMEOUT", retryable=True) from None
                end.update(usage=reply.usage, finish=reply.finish, content=reply)
            meter.usage = reply.usage
            if self._is_open():  # A tool that ignored a cancel may outlive its turn.
                journal.add(r.Consulted(self._call, reply.origin or request.model, reply.usage))
        if reply.finish == "refused":
            raise ModelError("The model refused to answer.")
        return "".join(collector.pieces) + (_listed(reply.sources) if search else "")

    def _is_open(self) -> bool:
        turn = self._journal.state.turn
        return bool(turn and any(call.id == self._call for call in turn.calls))


def _listed(sources: Sequence[WebSource]) -> str:
    if not sources:
        return "\n\nNo page was found, so none of this has a source."
    lines = (one_line(f"- {source.title} {source.url} {source.excerpt[:300]}", 2000) for source in sources)
    return "\n".join(["\n\nSources:", *lines])


class TextCollector:
    """A listener that only keeps the text."""

    def __init__(self) -> None:
        self.pieces: list[str] = []

    def text(self, delta: str) -> None:
        self.pieces.append(delta)

    def reasoning(self, delta: str) -> None: ...

    def calling(self) -> None: ...

    def notice(self, text: str) -> None: ...
