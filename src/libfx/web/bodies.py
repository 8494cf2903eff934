"""What a client may send."""

import re
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from starlette.requests import Request
from starlette.types import Message

from libfx.api.inputs import PromptInput
from libfx.web.refusals import Refusal, bad_request

T = TypeVar("T")


class _Body(Struct, rename="camel", forbid_unknown_fields=True):
    """A misspelt `messageId` must not pass in silence."""


class _Text(_Body, tag="text"):
    text: str


class _Resource(_Body, tag="resource"):
    uri: str
    text: str


class _Image(_Body, tag="image"):
    """Unlike the SDK's block, it cannot name a file of the server's."""

    data: str
    mime_type: str | None = None


class Said(_Body):
    input: str | list[str | _Text | _Resource | _Image]
    message_id: str | None = None

    @property
    def blocks(self) -> PromptInput:
        return self.input if isinstance(self.input, str) else [_block(each) for each in self.input]


class Cancel(_Body):
    message_id: str | None = None


class Approval(_Body):
    id: str
    approved: bool
    message: str = ""


class Answer(_Body):
    id: str
    answer: str


def _block(block: str | _Body) -> str | dict[str, Any]:
    return block if isinstance(block, str) else {"type": block.__struct_config__.tag, **msgspec.structs.asdict(block)}


def bounded(request: Request, most: float) -> Request:
    """The same request, whose body is refused past `most` bytes, whoever reads it."""
    refusal = Refusal(413, "FX_INPUT_TOO_LARGE", f"The body is larger than {most:.0f} bytes. Send less.")
    declared = request.headers.get("content-length", "")
    size = 0
    if re.fullmatch(r"[0-9]+", declared) and float(declared) > most:
        raise refusal

    async def receive() -> Message:
        nonlocal size
        message = await request.receive()
        size += len(message.get("body", b""))
        if size > most:
            raise refusal
        return message

    return Request(request.scope, receive)


async def read(request: Request, kind: type[T]) -> T:
    """The body, which must be sent as JSON. No form can do that, so another site cannot act with a user's cookie."""
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise Refusal(415, "FX_BAD_REQUEST", "Send JSON, with Content-Type: application/json.")
    body = await request.body()
    try:
        return msgspec.json.decode(body or b"{}", type=kind)
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        raise bad_request(f"The body is not valid: {error!s:.300}") from None


def number(request: Request, name: str, default: int, least: int, most: int) -> int:
    text = request.query_params.get(name, str(default))
    if not (re.fullmatch(r"[0-9]{1,18}", text) and least <= int(text) <= most):
        raise bad_request(f"{name} must be a whole number from {least} to {most}.")
    return int(text)
