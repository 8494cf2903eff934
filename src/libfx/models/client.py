"""A model on any wire: fits a request to it, sends it, and corrects what it refuses."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from functools import partial
from hashlib import sha256
from typing import Any, Generic, TypeVar

from msgspec.structs import replace

from libfx.core.urls import quote
from libfx.models.base import Listener, ModelRequest, Reply
from libfx.models.credentials import Credentials
from libfx.models.encoder import Encoder, Target
from libfx.models.exchange import Caller, credentials_for
from libfx.models.failures import Rejected
from libfx.models.fit import D, Fit, corrections, marks, recalled
from libfx.models.history import Author
from libfx.models.provider import Provider, access_of, priced
from libfx.models.reader import ReplyReader
from libfx.net.transport import Transport

_HEADERS = {"content-type": "application/json", "accept": "text/event-stream", "user-agent": "libfx"}
R = TypeVar("R", bound=ReplyReader)
Post = Callable[[bytes, ReplyReader], Awaitable[None]]
"""Sends a body, and gives a reader the answer."""


class WireClient(Generic[D, R]):
    """A wire's dialect, `D`, is what one server wants of a request.

    `guess` gives the first to try. `correct` gives the one that a refusal asks for, or else the same one.
    """

    def __init__(
        self,
        provider: Provider,
        transport: Transport,
        *,
        path: str,
        encoder: type[Encoder[D]],
        reader: type[R],
        guess: Callable[[Target], D],
        correct: Callable[[D, str], D],
    ) -> None:
        self._provider = provider
        self._transport = transport
        self._path = path
        self._encoder = encoder
        self._reader = reader
        self._guess = guess
        self._correct = correct
        self._can_search = True
        self._latest: tuple[Credentials | None, Target] | None = None
        self._learned: dict[str, Fit[D]] = {}

    async def reply(self, request: ModelRequest, listener: Listener, cache: dict[str, Any]) -> Reply:
        credentials = await credentials_for(self._transport, self._provider, request.session_id)
        target = self._target(request.model, credentials)
        encoder: Encoder[D] | None = cache.get(target.author.origin)
        if encoder is None or (encoder.target is not target and encoder.target != target):
            fit = recalled(self._learned.get(target.model) or Fit(self._guess(target)), target.author, request.messages)
            encoder = cache[target.author.origin] = self._encoder(target, fit)
        first = encoder
        refused: list[bytes] = []
        while True:
            asked = self._fitted(request, target, encoder.fit)
            body = encoder.body(asked)
            reader = self._reader(target.provider.name, listener, access_of(target.provider).masks)
            try:
                reply = await self._ask(self._post(asked, encoder.dialect, credentials), asked, body, reader)
                break
            except Rejected as refusal:
                refused.append(body)
                corrected = None if reader.began else self._corrected(encoder, request, refusal, refused)
                if corrected is None:
                    raise
                encoder = corrected
        replay = dict(reply.replay or {})
        if refused:  # A correction is remembered only once it has worked.
            cache[target.author.origin] = encoder
            self._learned[target.model] = Fit(encoder.dialect, encoder.fit.declined)
            replay |= marks(first.fit, encoder.fit, len(request.messages))
        for notice in _differences(request, asked, target, replay.get("unseen")):
            listener.notice(notice)
        # A catalog's prices leave out the fees for speed and for searches.
        prices = target.info.prices if asked.speed == "standard" and not reply.sources else None
        signed = replay | {"account": target.author.account} if replay else None
        return replace(reply, origin=target.author.origin, replay=signed, usage=priced(reply.usage, prices))

    def _headers(self, request: ModelRequest, dialect: D) -> Mapping[str, str]:
        """Those of the protocol. The credentials are added later."""
        return {}

    async def _ask(self, post: Post, request: ModelRequest, body: bytes, reader: R) -> Reply:
        await post(body, reader)
        return reader.finish(len(body))

    def _post(self, request: ModelRequest, dialect: D, credentials: Credentials | None) -> Post:
        caller = Caller(self._transport, self._provider, request.session_id, credentials)
        return partial(caller.post, self._path, {**_HEADERS, **self._headers(request, dialect)})

    def _target(self, model: str, credentials: Credentials | None) -> Target:
        provider = self._provider
        info = provider.info(model)
        if self._latest:
            paid_with, target = self._latest
            if paid_with is credentials and target.model == model and target.info is info:
                return target
        payer = credentials and (credentials.api_key, credentials.account_id, credentials.team)
        account = sha256(repr((provider.protocol, provider.base_url, payer)).encode()).hexdigest()[:8]
        self._latest = credentials, Target(provider, model, info, Author(f"{provider.name}/{model}", account))
        return self._latest[1]

    def _fitted(self, request: ModelRequest, target: Target, fit: Fit[D]) -> ModelRequest:
        """The request, less what the model is known not to take."""
        if not fit.declined and target.info.supports_tool_use and not any(tool.search for tool in request.tools):
            return request
        tools = request.tools if target.info.supports_tool_use else ()
        return replace(
            request,
            effort=None if request.effort in fit.declined else request.effort,
            speed="standard" if request.speed in fit.declined else request.speed,
            tools=tools if self._can_search else tuple(tool for tool in tools if not tool.search),
        )

    def _corrected(
        self, encoder: Encoder[D], request: ModelRequest, refusal: Rejected, refused: list[bytes]
    ) -> Encoder[D] | None:
        """The first correction that gives a request which has not been refused already."""
        for fit in corrections(encoder.fit, request, refusal, self._correct):
            other = self._encoder(encoder.target, fit)
            if other.body(self._fitted(request, encoder.target, fit)) not in refused:
                return other
        return None


def in_header(model: str) -> str:
    return quote(model, safe="/:@+")


def _differences(wanted: ModelRequest, asked: ModelRequest, target: Target, spared: int | None) -> Iterator[str]:
    """What the user should know was left out. If images were, `spared` counts the last messages that kept theirs."""
    if asked.effort != wanted.effort:
        yield f"{target.model} refused the effort {wanted.effort}, so it runs at its default."
    if asked.speed != wanted.speed:
        yield f"{target.model} refused the {wanted.speed} tier, so it runs at the standard one."
    if spared:
        yield f"The request was too large for {target.provider.name}, so earlier images are replaced by notes."
    elif spared == 0:
        yield f"{target.model} refused the images so far, so it gets a note in place of each."
    if len(asked.tools) < len(wanted.tools) and target.info.supports_tool_use:
        yield f"{target.provider.name} cannot search the web, so the model is not offered web_search."
