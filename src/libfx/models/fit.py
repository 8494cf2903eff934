"""How requests are written for one model: a first guess, and what its refusals have taught since."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from libfx.core.messages import AssistantMessage, Message
from libfx.models.base import ModelRequest
from libfx.models.failures import Rejected, TooLarge
from libfx.models.history import Author
from libfx.models.provider import EFFORTS

_BAD_EFFORT = r"effort|support (reasoning|thinking)|(reasoning|thinking)\W+(is )?not (supported|available)"
_BAD_SPEED = r"service.?tier|speed|fast.mode"
_BAD_IMAGE = r"image|vision|multi.?modal"
_BAD_REASONING = (
    r"invalid.{0,40}encrypted.content|encrypted.content.{0,80}could not|could not decrypt"
    r"|(invalid|corrupt).{0,40}signature|signature.{0,20}not valid|bound to a different conversation"
    r"|thinking.{0,60}cannot be modified|without its required"
)

D = TypeVar("D")


class Fit(Struct, Generic[D], frozen=True):
    dialect: D
    declined: frozenset[str] = frozenset()
    """The efforts and speeds that it would not take."""
    stripped: int = 0
    """This many messages, from the start, go without their reasoning."""
    unseen: int = 0
    """This many messages, from the start, go without their images."""


def corrections(
    fit: Fit[D], request: ModelRequest, error: Rejected, correct: Callable[[D, str], D]
) -> Iterator[Fit[D]]:
    """What a refusal may be asking for, the likeliest first."""
    refusal = error.body
    too_large = isinstance(error, TooLarge)
    if re.search(_BAD_REASONING, refusal):
        yield replace(fit, stripped=len(request.messages))
    if (dialect := correct(fit.dialect, refusal)) != fit.dialect:
        yield replace(fit, dialect=dialect)
    if request.speed != "standard" and re.search(_BAD_SPEED, refusal):
        yield replace(fit, declined=fit.declined | {request.speed})
    # An effort that nobody knows is a slip, and the user is better served by the provider's list.
    if request.effort and request.effort in EFFORTS and re.search(_BAD_EFFORT, refusal):
        yield replace(fit, declined=fit.declined | {request.effort})
    if too_large:  # The images that the model has already answered can best be spared.
        replies = (at for at, message in enumerate(request.messages) if isinstance(message, AssistantMessage))
        yield replace(fit, unseen=max(fit.unseen, max(replies, default=0)))
    if too_large or re.search(_BAD_IMAGE, refusal):
        yield replace(fit, unseen=len(request.messages))
    # Whatever the words, a refusal of something in the history would come again on every request of the session.
    if not too_large:
        yield replace(fit, stripped=len(request.messages))
        yield replace(fit, unseen=len(request.messages))


def marks(before: Fit[D], after: Fit[D], messages: int) -> dict[str, Any]:
    """What a reply keeps of the corrections that it took, so that the next process sends the same history.

    Each says how many of the `messages` before the reply it spared, which stays true if older ones are dropped.
    """
    ends = {"stripped": (before.stripped, after.stripped), "unseen": (before.unseen, after.unseen)}
    return {name: messages - new for name, (old, new) in ends.items() if new > old}


def recalled(fit: Fit[D], author: Author, messages: Sequence[Message]) -> Fit[D]:
    """The fit that the `marks` on an author's replies stand for."""
    for index, message in enumerate(messages):
        if isinstance(message, AssistantMessage) and message.replay and author.wrote(message):
            spared = {name: message.replay[name] for name in ("stripped", "unseen") if name in message.replay}
            fit = replace(fit, **{name: max(index - count, 0) for name, count in spared.items()})
    return fit
