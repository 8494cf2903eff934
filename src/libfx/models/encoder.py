"""Writes request bodies, on any wire. Each message is encoded once, so a body always extends the one before."""

from abc import ABC, abstractmethod
from binascii import b2a_base64
from collections.abc import Mapping, Sequence
from hashlib import sha256
from itertools import groupby
from typing import Any, Generic

from msgspec import Struct
from msgspec.json import encode
from msgspec.structs import replace

from libfx.core.images import identify
from libfx.core.messages import AssistantMessage, Image, Message, ToolMessage, UserMessage
from libfx.core.text import well_formed
from libfx.models.base import ModelRequest
from libfx.models.fit import D, Fit
from libfx.models.history import GO_ON, Author, Repairer, Rules
from libfx.models.images import is_oversized
from libfx.models.provider import ModelInfo, Provider

Json = dict[str, Any]


class Target(Struct, frozen=True):
    """Whom a request is for."""

    provider: Provider
    model: str
    info: ModelInfo
    author: Author


class Encoder(ABC, Generic[D]):
    """Serves one conversation with one model. A wire says how each kind of message is written."""

    def __init__(self, target: Target, fit: Fit[D]) -> None:
        self.target = target
        self.fit = fit
        self.dialect = fit.dialect
        self._repairer = Repairer(self._rules())
        self._head = b""
        self._head_of: object = None
        self._history = bytearray()
        self._count = 0
        self._images: Mapping[str, bytes] | None = None

    def body(self, request: ModelRequest) -> bytes:
        # The fit may have the first messages go without their reasoning or images, so they are encoded in stretches.
        for end in sorted((self.fit.stripped, self.fit.unseen, len(request.messages))):
            if end > self._count:
                self._images = request.images if end > self.fit.unseen else None
                author = self.target.author if end > self.fit.stripped else None
                self._extend(request.messages[self._count : end], author)
                self._count = end
        options = request.instructions, request.tools, request.effort, request.speed, request.session_id
        if (head_of := (options, self._circumstances())) != self._head_of:
            instructions = well_formed(request.instructions) if request.instructions.strip() else ""
            head = self._start(replace(request, instructions=instructions))
            self._head = encode(head).removesuffix(b"]}")
            self._head_of = head_of
        # This prompt is no part of the history, since the user may yet speak in its place.
        nudge = b"" if self._repairer.invites_reply else encode(self._user(GO_ON))
        before_history = b"" if self._head.endswith(b"[") else b","
        before_nudge = b"," if nudge and self._history else b""
        return b"".join((self._head, before_history, self._history, before_nudge, nudge, b"]}"))

    def _rules(self) -> Rules:
        return Rules()

    def _circumstances(self) -> object:
        """Whatever the start of the body depends on in the history. When it changes, the start is written again."""
        return None

    @abstractmethod
    def _start(self, request: ModelRequest) -> Json:
        """The body without its history. The last key is that of the list which the history joins."""

    @abstractmethod
    def _user(self, message: UserMessage) -> Json: ...

    @abstractmethod
    def _reply(self, message: AssistantMessage) -> list[Json]: ...

    @abstractmethod
    def _results(self, results: list[ToolMessage]) -> list[Json]:
        """All those of one reply."""

    @abstractmethod
    def _image(self, mime_type: str, base64: str) -> Json: ...

    def _text(self, text: str) -> Json:
        return {"type": "text", "text": text}

    def _content(self, message: Message) -> list[Json]:
        """A message's text and images as parts."""
        return ([self._text(message.text)] if message.text else []) + [self._shown(image) for image in message.images]

    def _shown(self, image: Image) -> Json:
        id = image.sha256[:12]
        if self.target.info.supports_vision is False:
            return self._text(f"[An image was left out here: this model cannot see images. Its id is {id}.]")
        if self._images is None:
            return self._text(f"[An image was left out here: the provider would not take it. Its id is {id}.]")
        if not (data := self._images.get(image.sha256)):
            return self._text("[An older image was left out here.]")
        if is_oversized(data):
            return self._text("[An image was left out here: it is too large.]")
        return self._image(identify(data).mime_type, b2a_base64(data, newline=False).decode())

    def _extend(self, messages: Sequence[Message], author: Author | None) -> None:
        items: list[Json] = []
        for _, run in groupby(self._repairer.repair(messages, author), type):
            results = []
            for message in run:
                if isinstance(message, ToolMessage):
                    results.append(message)
                elif isinstance(message, UserMessage):
                    items.append(self._user(message))
                else:
                    items += self._reply(message)
            if results:
                items += self._results(results)
        if items:
            self._history += (b"," if self._history else b"") + encode(items)[1:-1]


def cache_key(request: ModelRequest) -> str:
    """Names a session to a provider, in the form of a UUID. Its own id may be private, or too long."""
    digest = sha256(request.session_id.encode()).hexdigest()
    return f"{digest[:8]}-{digest[8:12]}-4{digest[13:16]}-a{digest[17:20]}-{digest[20:32]}"
