"""Another framework's agent, as the `adapter` of `libfx.create_agent`.

Each function is named for its extra. With no `agent` it makes a plain one, which calls `create_agent`'s `model`.
`deps` is what the framework gives to the agent's tools, or a function that makes it from the session's context.
By default it is that context.
"""

from typing import TYPE_CHECKING, Any

from libfx.adapters.loading import load_adapter

if TYPE_CHECKING:
    from libfx.adapters.base import Adapter

__all__ = ["claude_sdk", "google_adk", "langgraph", "openai_sdk", "pydantic_ai"]


def pydantic_ai(agent: Any = None, *, deps: Any = None) -> "Adapter":
    """For a `pydantic_ai.Agent`."""
    return load_adapter("pydantic-ai", agent, deps=deps)


def openai_sdk(agent: Any = None, *, deps: Any = None, run_config: Any = None) -> "Adapter":
    """For an `agents.Agent` of the OpenAI Agents SDK, and those that it hands off to."""
    return load_adapter("openai-sdk", agent, deps=deps, run_config=run_config)


def langgraph(agent: Any = None, *, deps: Any = None, **arguments: Any) -> "Adapter":
    """For the arguments of LangChain's `create_agent`, with the model first, or for a compiled LangGraph."""
    return load_adapter("langgraph", agent, deps=deps, **arguments)


def google_adk(agent: Any = None, *, deps: Any = None) -> "Adapter":
    """For an `LlmAgent` of Google's Agent Development Kit, or its `App` or `Runner`."""
    return load_adapter("google-adk", agent, deps=deps)


def claude_sdk(agent: Any = None) -> "Adapter":
    """For the `ClaudeAgentOptions` of the Claude Agent SDK."""
    return load_adapter("claude-sdk", agent)
