"""Saves the choice of a model, with its effort and its speed."""

from typing import Any

import libfx
from fx.agent.launch import Launch
from fx.commands.provider import overrides
from fx.commands.report import Report
from fx.config.routes import Route
from fx.config.saving import save_settings, section
from libfx.host import check_support, served_id

_EFFORTS = {
    "auto": "Leave it to the model",
    "none": "No reasoning",
    "minimal": "Almost no reasoning",
    "low": "Quick and cheap",
    "medium": "Balanced",
    "high": "Slower, for hard problems",
    "xhigh": "Slower still",
    "max": "As much as it can",
}


def efforts_of(info: libfx.ModelInfo) -> dict[str, str]:
    """The levels that the model takes, and what they mean. If its catalog does not say, all are offered."""
    if info.efforts is None:
        return dict(_EFFORTS)
    return {level: _EFFORTS.get(level, "") for level in ("auto", *info.efforts)} if info.efforts else {}


def speeds_of(info: libfx.ModelInfo) -> dict[str, str]:
    """The tiers that the model is known to have, and what they mean."""
    tiers = {"standard": "The usual price"}
    if info.supports_fast:
        tiers["fast"] = "Faster, and dearer"
    if info.supports_ultrafast:
        tiers["ultrafast"] = "The fastest, and the dearest"
    return tiers


def speed_of(model: libfx.Model) -> str:
    if model.ultrafast:
        return "ultrafast"
    return "fast" if model.fast else "standard"


def use_model(launch: Launch, route: Route, id: str, effort: str, speed: str) -> Report:
    """Use the model from now on, and in later runs.

    Raises FxError, with nothing saved, if it cannot do what is asked.
    """
    name = route.provider.name
    id = served_id(route.provider, id)
    check_support(route.provider, id, None if effort == "auto" else effort, speed)
    asked = {"effort": effort, "fast_mode": speed == "fast", "ultrafast_mode": speed == "ultrafast"}

    def change(data: dict[str, Any]) -> None:
        section(data, "models")[name] = id
        # A default is written only over another value, which keeps the file short.
        data |= {key: value for key, value in asked.items() if key in data or value not in ("auto", False)}

    save_settings(change)
    launch.override(models={name: id}, **asked)
    said = [id, f"effort {effort}" if effort != "auto" else "", speed if speed != "standard" else ""]
    later = [f"In later runs: {line}" for line in overrides(launch.settings(), name, id)]
    text = "\n".join([f"fx now uses {', '.join(filter(None, said))}.", *later])
    return Report({"kind": "model", "provider": name, "model": id, **asked}, text)
