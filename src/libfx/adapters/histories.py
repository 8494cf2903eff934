"""For adapters whose framework may rewrite its history, and for the images in any history."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from libfx.adapters.base import LEFT_OUT
from libfx.adapters.scene import Scene
from libfx.core.images import identify
from libfx.core.messages import AssistantMessage, Message, ToolMessage
from libfx.core.state import OUTPUT_TOOL
from libfx.models.base import ModelRequest

T = TypeVar("T")


class Drop(NamedTuple):
    """Takes back the last items of a history. If a compaction has come since, the summary is not among them."""

    items: int
    compactions: int


def rewritten(scene: Scene, convert: Callable[[Message], Iterable[T | Drop]]) -> list[T]:
    """As `Scene.history`, for a `convert` that may yield a `Drop`."""
    history: list[T] = []
    for item in scene.history(convert):
        if isinstance(item, Drop):
            summary = 0 if item.compactions == scene.compactions else scene.preface
            del history[max(summary, len(history) - item.items) :]
        else:
            history.append(item)
    return history


def difference(scene: Scene, before: Sequence[T], after: Sequence[T]) -> tuple[Drop, Sequence[T]]:
    """What to drop from the end of one history, and what to add, to get the other."""
    shared = 0
    for old, new in zip(before, after, strict=False):
        if old is not new and old != new:
            break
        shared += 1
    return Drop(len(before) - shared, scene.compactions), after[shared:]


def latest_results(scene: Scene) -> list[ToolMessage]:
    """The tool results since the framework's last finished step, which it has therefore not seen."""
    results: list[ToolMessage] = []
    for message in reversed(scene.request.messages):
        if isinstance(message, AssistantMessage) and (message.calls or scene.native(message)):
            break
        if isinstance(message, ToolMessage) and message.name != OUTPUT_TOOL:
            results.append(message)
    return results[::-1]


def parts_of(message: Message, request: ModelRequest) -> Iterator[str | tuple[str, bytes]]:
    """A message's text, and then the MIME type and the bytes of each image."""
    if message.text.strip():
        yield message.text
    for image in message.images:
        data = request.images.get(image.sha256)
        yield (identify(data).mime_type, data) if data else LEFT_OUT
