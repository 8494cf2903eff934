"""A durable agent that any Python program can embed.

The names here are the public interface, with `libfx.sync`, `libfx.web`, `libfx.adapters`, `libfx.chatgpt` and
`libfx.grok`. Every other module is private, and `libfx.host`, which serves fx, may change in any release.
"""

from typing import TYPE_CHECKING

from libfx.api.agent import Agent
from libfx.api.couriers import wake_handler
from libfx.api.durability import Durability, WakeBackend, local, memory, postgres, world
from libfx.api.options import Subagents
from libfx.api.providers import list_models
from libfx.api.session import Session
from libfx.api.tracker import TurnResult
from libfx.api.turn import Turn
from libfx.builtins.skills.skill import Skill
from libfx.core.compaction import CompactionPolicy
from libfx.core.errors import (
    AgentSessionFailedError,
    ErrorInfo,
    FxError,
    FxFencedError,
    FxJournalInvalidError,
    FxJournalVersionError,
    FxSessionNotFoundError,
    FxStoreError,
    ModelError,
    SignInError,
    ToolExecutionError,
    ToolOutcomeUnknownError,
)
from libfx.core.events import (
    CallInfo,
    CompactionFinished,
    CompactionStarted,
    Event,
    Idle,
    InterruptRaised,
    InterruptResolved,
    ModelRetry,
    Notice,
    PlanUpdated,
    ReasoningDelta,
    ReplyEnd,
    SteerMessage,
    TaskStarted,
    TextDelta,
    TimerStarted,
    ToolEnd,
    ToolProgress,
    ToolRun,
    ToolStart,
    TurnEnd,
    TurnResume,
    TurnStart,
    TurnYield,
)
from libfx.core.limits import Limits, ModelLimit
from libfx.core.messages import AssistantMessage, Image, Message, ToolCall, ToolMessage, Usage, UserMessage, WebSource
from libfx.core.on_demand import on_demand
from libfx.core.plans import Plan, PlanTask
from libfx.core.session_info import SessionInfo
from libfx.core.version import VERSION
from libfx.create import create_agent, create_engine, create_memory_persistence
from libfx.engine.gate import PermissionRequest
from libfx.engine.observer import Diagnostic
from libfx.engine.spend import ModelCall, SpendLimit, UsageReport
from libfx.models.base import ModelRequest
from libfx.models.credentials import Credentials
from libfx.models.provider import Model, ModelInfo, Prices, Provider
from libfx.models.scripted import ScriptedModel
from libfx.tools.function import tool
from libfx.tools.outcomes import ToolInputRequested, ToolResult, ToolTaskStarted
from libfx.tools.policies import ToolPolicy
from libfx.tools.tool import Tool, ToolContext, ToolSource

if TYPE_CHECKING:
    from libfx import adapters as adapters
    from libfx import chatgpt as chatgpt
    from libfx import grok as grok
    from libfx import sync as sync
    from libfx import web as web
    from libfx.api.embedded import Engine, EngineTurn
    from libfx.api.snapshot import MessagePage, QueuedInput, SessionSnapshot
    from libfx.builtins.budgets import Budget
    from libfx.builtins.skills.adapter import SkillsAdapter, create_skills_adapter
    from libfx.builtins.tracing import OpenTelemetryHooks
    from libfx.core.graph import render_session_graph
    from libfx.stores.media import LocalDirectoryMediaStore, MediaStore
    from libfx.stores.persistence import Persistence
    from libfx.stores.s3 import S3MediaStore
    from libfx.tools.connectors.connector import Connector, ConnectorResult, ConnectorRetry
    from libfx.tools.connectors.http import HttpConnector
    from libfx.tools.connectors.openapi import openapi_manifest
    from libfx.tools.connectors.tools import ConnectorToolSource, connector_tool
    from libfx.tools.mcp.client import McpClient
    from libfx.tools.mcp.server import McpError, McpOAuth, McpServer
    from libfx.tools.mcp.tools import McpToolSource, create_mcp_adapter, merge_tool_policies
    from libfx.tools.provider_tool import ProviderTool

# Most runs need none of these, and so do not wait for them.
_ON_DEMAND = {
    "Engine": "libfx.api.embedded",
    "EngineTurn": "libfx.api.embedded",
    "SkillsAdapter": "libfx.builtins.skills.adapter",
    "create_skills_adapter": "libfx.builtins.skills.adapter",
    "MessagePage": "libfx.api.snapshot",
    "QueuedInput": "libfx.api.snapshot",
    "SessionSnapshot": "libfx.api.snapshot",
    "Budget": "libfx.builtins.budgets",
    "LocalDirectoryMediaStore": "libfx.stores.media",
    "MediaStore": "libfx.stores.media",
    "ProviderTool": "libfx.tools.provider_tool",
    "Persistence": "libfx.stores.persistence",
    "McpClient": "libfx.tools.mcp.client",
    "McpError": "libfx.tools.mcp.server",
    "McpOAuth": "libfx.tools.mcp.server",
    "McpServer": "libfx.tools.mcp.server",
    "McpToolSource": "libfx.tools.mcp.tools",
    "create_mcp_adapter": "libfx.tools.mcp.tools",
    "merge_tool_policies": "libfx.tools.mcp.tools",
    "adapters": "libfx.adapters",
    "render_session_graph": "libfx.core.graph",
    "OpenTelemetryHooks": "libfx.builtins.tracing",
    "S3MediaStore": "libfx.stores.s3",
    "Connector": "libfx.tools.connectors.connector",
    "ConnectorResult": "libfx.tools.connectors.connector",
    "ConnectorRetry": "libfx.tools.connectors.connector",
    "HttpConnector": "libfx.tools.connectors.http",
    "openapi_manifest": "libfx.tools.connectors.openapi",
    "ConnectorToolSource": "libfx.tools.connectors.tools",
    "connector_tool": "libfx.tools.connectors.tools",
    "chatgpt": "libfx.chatgpt",
    "grok": "libfx.grok",
    "sync": "libfx.sync",
    "web": "libfx.web",
}
if not TYPE_CHECKING:  # Else a type checker would take any name to be here.
    __getattr__ = on_demand(__name__, _ON_DEMAND)

__version__ = VERSION
API_VERSION = 3

__all__ = [
    "API_VERSION",
    "Agent",
    "AgentSessionFailedError",
    "AssistantMessage",
    "Budget",
    "CallInfo",
    "CompactionFinished",
    "CompactionPolicy",
    "CompactionStarted",
    "Connector",
    "ConnectorResult",
    "ConnectorRetry",
    "ConnectorToolSource",
    "Credentials",
    "Diagnostic",
    "Durability",
    "Engine",
    "EngineTurn",
    "ErrorInfo",
    "Event",
    "FxError",
    "FxFencedError",
    "FxJournalInvalidError",
    "FxJournalVersionError",
    "FxSessionNotFoundError",
    "FxStoreError",
    "HttpConnector",
    "Idle",
    "Image",
    "InterruptRaised",
    "InterruptResolved",
    "Limits",
    "LocalDirectoryMediaStore",
    "McpClient",
    "McpError",
    "McpOAuth",
    "McpServer",
    "McpToolSource",
    "MediaStore",
    "Message",
    "MessagePage",
    "Model",
    "ModelCall",
    "ModelError",
    "ModelInfo",
    "ModelLimit",
    "ModelRequest",
    "ModelRetry",
    "Notice",
    "OpenTelemetryHooks",
    "PermissionRequest",
    "Persistence",
    "Plan",
    "PlanTask",
    "PlanUpdated",
    "Prices",
    "Provider",
    "ProviderTool",
    "QueuedInput",
    "ReasoningDelta",
    "ReplyEnd",
    "S3MediaStore",
    "ScriptedModel",
    "Session",
    "SessionInfo",
    "SessionSnapshot",
    "SignInError",
    "Skill",
    "SkillsAdapter",
    "SpendLimit",
    "SteerMessage",
    "Subagents",
    "TaskStarted",
    "TextDelta",
    "TimerStarted",
    "Tool",
    "ToolCall",
    "ToolContext",
    "ToolEnd",
    "ToolExecutionError",
    "ToolInputRequested",
    "ToolMessage",
    "ToolOutcomeUnknownError",
    "ToolPolicy",
    "ToolProgress",
    "ToolResult",
    "ToolRun",
    "ToolSource",
    "ToolStart",
    "ToolTaskStarted",
    "Turn",
    "TurnEnd",
    "TurnResult",
    "TurnResume",
    "TurnStart",
    "TurnYield",
    "Usage",
    "UsageReport",
    "UserMessage",
    "WakeBackend",
    "WebSource",
    "connector_tool",
    "create_agent",
    "create_engine",
    "create_mcp_adapter",
    "create_memory_persistence",
    "create_skills_adapter",
    "list_models",
    "local",
    "memory",
    "merge_tool_policies",
    "openapi_manifest",
    "postgres",
    "render_session_graph",
    "tool",
    "wake_handler",
    "world",
]


def __dir__() -> list[str]:
    return sorted({*__all__, *_ON_DEMAND, "__version__"})
