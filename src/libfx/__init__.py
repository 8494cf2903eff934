"""A durable agent that any Python program can embed.

The names here are the public interface. Every module below this one is private, except `libfx.host`.
"""

from libfx.api.agent import Agent, create_agent
from libfx.api.durability import Durability, local, memory
from libfx.api.session import Session
from libfx.api.turn import Turn, TurnResult
from libfx.builtins.results import read_tool_result
from libfx.core.errors import (
    ErrorInfo,
    FxError,
    FxJournalInvalidError,
    FxJournalVersionError,
    FxStoreError,
    ModelError,
    ToolExecutionError,
    ToolOutcomeUnknownError,
)
from libfx.core.events import (
    Event,
    ModelRetry,
    Notice,
    ReasoningDelta,
    ReplyEnd,
    TextDelta,
    ToolEnd,
    ToolProgress,
    ToolRun,
    ToolStart,
    TurnEnd,
    TurnResume,
    TurnStart,
)
from libfx.core.messages import AssistantMessage, ToolCall, ToolMessage, Usage, UserMessage
from libfx.core.summary import SessionInfo
from libfx.engine.gate import PermissionRequest
from libfx.models.base import ModelRequest
from libfx.models.provider import Model, ModelInfo, Provider
from libfx.models.scripted import ScriptedModel
from libfx.tools.function import tool
from libfx.tools.tool import Tool, ToolContext, ToolResult, ToolSource

__version__ = "0.1.0"

__all__ = [
    "Agent",
    "AssistantMessage",
    "Durability",
    "ErrorInfo",
    "Event",
    "FxError",
    "FxJournalInvalidError",
    "FxJournalVersionError",
    "FxStoreError",
    "Model",
    "ModelError",
    "ModelInfo",
    "ModelRequest",
    "ModelRetry",
    "Notice",
    "PermissionRequest",
    "Provider",
    "ReasoningDelta",
    "ReplyEnd",
    "ScriptedModel",
    "Session",
    "SessionInfo",
    "TextDelta",
    "Tool",
    "ToolCall",
    "ToolContext",
    "ToolEnd",
    "ToolExecutionError",
    "ToolMessage",
    "ToolOutcomeUnknownError",
    "ToolProgress",
    "ToolResult",
    "ToolRun",
    "ToolSource",
    "ToolStart",
    "Turn",
    "TurnEnd",
    "TurnResult",
    "TurnResume",
    "TurnStart",
    "Usage",
    "UserMessage",
    "create_agent",
    "local",
    "memory",
    "read_tool_result",
    "tool",
]
