"""Imports a framework, once it is known to be installed in a version that its adapter was written for."""

import re
from importlib import import_module
from typing import TYPE_CHECKING, Any

from libfx.core.errors import FxError
from libfx.core.extras import needs

if TYPE_CHECKING:
    from libfx.adapters.base import Adapter

FRAMEWORKS = {
    "pydantic-ai": ("pydantic-ai-slim", "2.85", "3"),
    "openai-sdk": ("openai-agents", "0.30", "1"),
    "langgraph": ("langgraph", "1.3", "2"),
    "google-adk": ("google-adk", "2.17", "3"),
    "claude-sdk": ("claude-agent-sdk", "0.2.205", "0.3"),
}
"""By extra: the distribution, its first version that is supported, and the first after that which is not."""


def load_adapter(name: str, agent: Any = None, **options: Any) -> "Adapter":
    from importlib import metadata

    distribution, first, limit = FRAMEWORKS[name]
    with needs(name, f"The {name} adapter"):
        version = metadata.version(distribution)
        if not _numbers(first) <= _numbers(version) < _numbers(limit):
            raise FxError(
                f"The {name} adapter does not support {distribution} {version}. "
                f"Run `pip install '{distribution}>={first},<{limit}'`.",
                code="FX_ADAPTER_UNSUPPORTED",
            )
        module = import_module(f"libfx.adapters.frameworks.{name.replace('-', '_')}")
    adapter: Adapter = module.adapt(agent, **options)
    return adapter


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)[:3]]
