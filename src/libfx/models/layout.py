"""The order of a reply's parts, with the provider's state for each, so that it can be sent back as it came.

A message holds its text, reasoning and calls once. A layout only points into them.
"""

from typing import Any, Literal

import msgspec
from msgspec import Struct

from libfx.core.messages import AssistantMessage, ToolCall

VERSION = 1
Kind = Literal["text", "reasoning", "call", "opaque"]


class Place(Struct, omit_defaults=True):
    kind: Kind
    spans: list[tuple[int, int]] = []
    """Where it lies in the message's text, or in its reasoning."""
    state: dict[str, Any] = {}


class Layout(Struct):
    version: int
    sizes: tuple[int, int, int]
    """Of the text, reasoning and calls. A message that has lost some of them must not be sent as signed."""
    places: list[Place]


class Part(Struct):
    kind: Kind
    state: dict[str, Any] = {}
    text: str = ""
    call: ToolCall = ToolCall("")


def stored(places: list[Place], sizes: tuple[int, int, int]) -> dict[str, Any] | None:
    """What to keep as a reply's `replay`: nothing, if its text and calls say it all."""
    if not any(place.state or place.kind == "reasoning" for place in places):
        return None
    layout: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(Layout(VERSION, sizes, places)))
    return layout


def parts(message: AssistantMessage) -> list[Part]:
    """The parts to send back. None is blank, and no reasoning lacks the part that it led to."""
    calls = iter(message.calls)
    found = []
    for place in _places(message):
        source = message.text if place.kind == "text" else message.reasoning
        text = "".join(source[start:end] for start, end in place.spans)
        if place.kind == "call":
            found.append(Part("call", place.state, call=next(calls)))
        elif place.kind != "text" or text.strip():
            found.append(Part(place.kind, place.state, text))
    while found and found[-1].kind == "reasoning":
        found.pop()
    if not found and message.text.strip():  # It lies in no part, as the mark for a character that was cut short does.
        return [Part("text", text=message.text)]
    return found


def _places(message: AssistantMessage) -> list[Place]:
    if message.replay and (layout := _read(message.replay)):
        text, reasoning, calls = layout.sizes
        whole = len(message.text) in (0, text) and (len(message.reasoning), len(message.calls)) == (reasoning, calls)
        if whole and sum(place.kind == "call" for place in layout.places) == calls:
            return layout.places
    return [Place("text", [(0, len(message.text))]), *(Place("call") for _ in message.calls)]


def _read(replay: dict[str, Any]) -> Layout | None:
    try:
        layout = msgspec.convert(replay, Layout)
    except msgspec.ValidationError:
        return None
    return layout if layout.version == VERSION else None
