"""An agent and those that it can hand off to: what is supported of them, and which is in charge."""

from collections.abc import Callable
from typing import Any, NoReturn

import agents
from agents import Agent, FunctionTool, Handoff, RunConfig

from libfx.adapters.scene import Scene

Refuse = Callable[[str, str], NoReturn]
_HOSTED = agents.WebSearchTool, agents.FileSearchTool, agents.CodeInterpreterTool, agents.ImageGenerationTool
_FILTER = "Shape the history with RunConfig.call_model_input_filter."


class Team:
    def __init__(self, first: Agent[Any], config: RunConfig, refuse: Refuse) -> None:
        self.first = first
        self.agents: dict[str, Agent[Any]] = {}
        self.handoffs: dict[str, list[Handoff[Any, Any]]] = {}
        self._config = config
        self._refuse = refuse
        if config.handoff_input_filter or config.nest_handoff_history:
            refuse("filtering or nesting the history at a handoff", _FILTER)
        if config.sandbox or config.input_queue:
            refuse("RunConfig's sandbox or input_queue", "Use function tools, and session.steer.")
        self._add(first)

    @property
    def tool_names(self) -> set[str] | None:
        if any(agent.mcp_servers for agent in self.agents.values()):
            return None
        handoffs = {each.tool_name for listed in self.handoffs.values() for each in listed}
        return handoffs | {tool.name for agent in self.agents.values() for tool in agent.tools}

    def in_charge(self, scene: Scene) -> Agent[Any]:
        """Each turn starts with the first agent. A handoff takes effect once the calls of its reply are over."""
        state = scene.state
        if state.get("turn") != scene.turn_id:
            return self.first
        handed_to = None if scene.has_open_calls else state.get("next")
        return self.agents.get(handed_to or state["agent"], self.first)

    def state_after_step(self, agent: Agent[Any], scene: Scene) -> dict[str, Any]:
        return {"turn": scene.turn_id, "agent": agent.name, "next": None} if len(self.agents) > 1 else {}

    def _add(self, agent: Agent[Any]) -> None:
        if (known := self.agents.get(agent.name)) is not None:
            if known is not agent:
                self._refuse(f"two agents named {agent.name!r}", "A session stores the name, so rename one.")
            return
        self._check(agent)
        self.agents[agent.name] = agent
        self.handoffs[agent.name] = [
            each if isinstance(each, Handoff) else agents.handoff(each) for each in agent.handoffs
        ]
        for each in self.handoffs[agent.name]:
            if each.input_filter or each.nest_handoff_history:
                self._refuse(f"the input filter or nested history of {each.tool_name}", _FILTER)
            if not isinstance(target := each._agent_ref and each._agent_ref(), Agent):
                self._refuse(f"{each.tool_name}, whose agent is not known", "Make it with agents.handoff(agent).")
            self._add(target)

    def _check(self, agent: Agent[Any]) -> None:
        if type(agent).__module__.startswith("agents.sandbox"):
            self._refuse(f"the sandbox agent {agent.name}", "Use an agents.Agent with function tools.")
        is_checked = agent.output_guardrails or self._config.output_guardrails or agent.output_type not in (None, str)
        if callable(agent.tool_use_behavior) or (agent.tool_use_behavior != "run_llm_again" and is_checked):
            self._refuse(
                f"the tool_use_behavior of {agent.name}",
                "It may name the tools to stop at, on an agent with no output type and no output guardrail.",
            )
        for tool in agent.tools:
            if isinstance(tool, FunctionTool):
                self._check_function(tool)
            elif isinstance(tool, agents.HostedMCPTool):
                if tool.tool_config.get("require_approval") != "never":
                    self._refuse("approvals for a HostedMCPTool", "Reach that server through libfx.McpToolSource.")
            elif not isinstance(tool, _HOSTED):
                self._refuse(f"a {type(tool).__name__}", "Make it a function tool, so that each call is recorded.")

    def _check_function(self, tool: FunctionTool) -> None:
        if tool.defer_loading or tool.qualified_name != tool.name:
            self._refuse(f"the namespace or deferred loading of {tool.name}", "Offer it as a plain function tool.")
        if any(getattr(inner, "needs_approval", False) for inner in getattr(tool._agent_instance, "tools", ())):
            self._refuse(
                f"approvals inside the agent of {tool.name}", "Hand off to it, or have the whole call approved."
            )
