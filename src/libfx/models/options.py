"""Fits what a session asks for to what its model offers, so that settings outlive a change of model."""

from typing import Any

from msgspec.structs import replace

from libfx.models.base import ModelRequest, Speed
from libfx.models.encoder import Encoder
from libfx.models.provider import ModelInfo

EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")


def fitted(request: ModelRequest, encoder: Encoder[Any], *, can_search: bool) -> tuple[ModelRequest, list[str]]:
    """The request to send, and what to tell the user of how it differs."""
    info, declined, changes = encoder.target.info, encoder.fit.declined, []
    effort = _nearest_effort(request.effort, info)
    if (effort := None if effort in declined else effort) != request.effort:
        changes.append(f"{request.model} does not take the effort {request.effort}: using {effort or 'its default'}.")
    speed: Speed = request.speed if _offers(info, request.speed) and request.speed not in declined else "standard"
    if speed != request.speed:
        changes.append(f"{request.model} has no {request.speed} tier here: using the standard one.")
    tools = request.tools if info.supports_tool_use else ()
    if not can_search and any(tool.search for tool in tools):
        tools = tuple(tool for tool in tools if not tool.search)
        changes.append(f"{encoder.target.provider.name} cannot search the web, so that tool is not offered.")
    return replace(request, effort=effort, speed=speed, tools=tools), changes


def _nearest_effort(effort: str | None, info: ModelInfo) -> str | None:
    if effort is None or info.efforts is None or effort in info.efforts:
        return effort
    if effort not in EFFORTS:
        return effort if info.efforts else None
    wanted = EFFORTS.index(effort)
    known = [level for level in EFFORTS if level in info.efforts]
    return min(known, key=lambda level: (level == "none", abs(EFFORTS.index(level) - wanted)), default=None)


def _offers(info: ModelInfo, speed: Speed) -> bool:
    """A tier that is not known to be missing is tried."""
    return {"fast": info.supports_fast, "ultrafast": info.supports_ultrafast}.get(speed) is not False
