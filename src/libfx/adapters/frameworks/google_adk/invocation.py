"""One invocation of ADK for each turn, set up anew for each step and each call."""

from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any

from google.adk.agents import InvocationContext, LlmAgent, RunConfig
from google.adk.agents.run_config import StreamingMode  # type: ignore[attr-defined]
from google.adk.events import Event
from google.adk.models.llm_request import LlmRequest
from google.adk.plugins import BasePlugin, PluginManager
from google.adk.runners import Runner
from google.adk.sessions import Session
from google.adk.tools.base_tool import BaseTool
from google.genai import types

from libfx.adapters.frameworks.google_adk import events
from libfx.adapters.scene import Scene
from libfx.core.messages import ToolSpec, UserMessage

# Keys of `Scene.state`.
AGENT = "google-adk agent"
"""The name of the agent in charge."""
ENTERED = "google-adk entered"
"""The latest turn, and the agent whose `before_agent_callback` has run in it."""
STATE = "google-adk."
"""The prefix of each key of ADK's session state."""
CURRENT: ContextVar["Invocation"] = ContextVar("invocation")
RAISED: ContextVar[set[str]] = ContextVar("raised")
"""The ids of the calls whose tools have raised."""
_STREAMING = RunConfig(streaming_mode=StreamingMode.SSE)
_WHOLE = RunConfig()


class Invocation:
    def __init__(self, scene: Scene, root: LlmAgent, runner: Runner, plugins: PluginManager, agent: str | None) -> None:
        """A call names its `agent`, since one before it in the same reply may have transferred to another."""
        self.scene = scene
        stored = scene.state
        given = scene.deps if isinstance(scene.deps, Mapping) else {}
        self.agent = _in_charge(root, agent or stored.get(AGENT), is_new=scene.steps == 0)
        self.has_begun = stored.get(ENTERED) == [scene.turn_id, self.agent.name]
        if scene.scratch.get("turn") != scene.turn_id:
            scene.scratch.update(turn=scene.turn_id, temporary={})
        state = {key.removeprefix(STATE): value for key, value in stored.items() if key.startswith(STATE)}
        self.session = Session.model_construct(
            id=scene.session_id,
            app_name=runner.app_name,
            user_id=str(given.get("user_id", scene.session_id)),
            state=_copied({**given, **state}) | scene.scratch["temporary"],
            events=events.history(scene, root.name),
        )
        prompt = next((each for each in reversed(scene.request.messages) if isinstance(each, UserMessage)), None)
        self.context = InvocationContext(
            invocation_id=f"e-{scene.turn_id}",
            agent=self.agent,
            session=self.session,
            user_content=events.content(prompt, scene.request) if prompt else None,
            run_config=_WHOLE if _checks_replies(self.agent, plugins) else _STREAMING,
            plugin_manager=plugins,
            session_service=runner.session_service,
            artifact_service=runner.artifact_service,
            memory_service=runner.memory_service,
            credential_service=runner.credential_service,
        )
        self.changes: dict[str, Any] = {}
        """To lay over `Scene.state`."""

    def take(self, event: Event) -> None:
        """Add an event to the session, as a session service would."""
        self.session.events.append(event)
        self.session.state.update(event.actions.state_delta)
        for key, value in event.actions.state_delta.items():
            if key.startswith("temp:"):
                self.scene.scratch["temporary"][key] = value
            else:
                self.changes[STATE + key] = value
        if target := event.actions.transfer_to_agent:
            if target not in transfer_targets(self.agent):
                raise ValueError(f"{self.agent.name} may transfer only to: {', '.join(transfer_targets(self.agent))}")
            self.changes[AGENT] = target


def transfer_targets(agent: LlmAgent) -> list[str]:
    targets = list(agent.sub_agents)
    if parent := agent.parent_agent:
        if not agent.disallow_transfer_to_parent:
            targets.append(parent)
        if not agent.disallow_transfer_to_peers:
            targets += [peer for peer in parent.sub_agents if peer is not agent]
    return [target.name for target in targets]


def stepped(agent: Any, model: Any) -> LlmAgent:
    """A copy of the tree that can be run again for each step."""

    def once(callback: Any) -> Any:
        return lambda callback_context: None if CURRENT.get().has_begun else callback(callback_context=callback_context)

    update = {
        "sub_agents": [stepped(each, model) for each in agent.sub_agents],
        "before_agent_callback": [once(callback) for callback in agent.canonical_before_agent_callbacks],
        "model": model or agent.model,
    }
    copy: LlmAgent = agent.clone(update)
    return copy


class Offering(BasePlugin):
    """The first plugin. Gives each request libfx's instructions, and the tools that libfx chose."""

    async def on_tool_error_callback(self, *, tool_context: Any, **_: Any) -> None:
        RAISED.get(set()).add(tool_context.function_call_id)

    async def before_model_callback(self, *, callback_context: Any, llm_request: LlmRequest) -> None:
        if (invocation := CURRENT.get(None)) is None:  # It is the agent of an AgentTool, which inherits plugins.
            return
        scene = invocation.scene
        if withheld := scene.own_tools - {spec.name for spec in scene.request.tools}:
            tools = llm_request.config.tools or []
            for tool in tools:
                if isinstance(tool, types.Tool) and tool.function_declarations:
                    tool.function_declarations = [f for f in tool.function_declarations if f.name not in withheld]
            llm_request.config.tools = [tool for tool in tools if getattr(tool, "function_declarations", None) != []]
        llm_request.append_tools([_Declared(spec) for spec in scene.added_tools])
        llm_request.append_instructions([scene.request.instructions] if scene.request.instructions else [])
        if scene.effort:
            llm_request.config = _with_effort(llm_request.config, invocation.agent.canonical_model, scene.effort)


class _Declared(BaseTool):
    def __init__(self, spec: ToolSpec) -> None:
        super().__init__(name=spec.name, description=spec.description)
        self._schema = spec.input_schema

    def _get_declaration(self) -> types.FunctionDeclaration:
        return types.FunctionDeclaration(
            name=self.name, description=self.description, parameters_json_schema=self._schema
        )


def _with_effort(config: types.GenerateContentConfig, model: object, effort: str) -> Any:
    """Each of ADK's model classes reads it from a config class of its own."""
    fields: dict[str, Any] = dict(config) | {"effort": effort}
    if "anthropic" in type(model).__module__:
        from google.adk.models.anthropic_llm import AnthropicGenerateContentConfig

        return AnthropicGenerateContentConfig.model_construct(**fields)
    if "openai" in type(model).__module__:
        from google.adk.integrations.openai import OpenAIGenerateContentConfig

        return OpenAIGenerateContentConfig.model_construct(**fields)
    level = {"none": "minimal", "xhigh": "high", "max": "high"}.get(effort, effort)
    return config.model_copy(
        update={"thinking_config": types.ThinkingConfig(thinking_level=types.ThinkingLevel(level))}
    )


def _checks_replies(agent: LlmAgent, plugins: PluginManager) -> bool:
    """Whether an `after_model_callback` may change a reply. It cannot be streamed then, since that shows it."""
    default = BasePlugin.after_model_callback
    has_plugin = any(type(plugin).after_model_callback is not default for plugin in plugins.plugins)
    return has_plugin or bool(agent.after_model_callback)


def _in_charge(root: LlmAgent, name: str | None, *, is_new: bool) -> LlmAgent:
    """A new turn goes to the agent that spoke last, unless that one could not hand it back."""
    agent: Any = root.find_agent(name or root.name) or root
    chain = [agent]
    while chain[-1].parent_agent:
        chain.append(chain[-1].parent_agent)
    return root if is_new and any(each.disallow_transfer_to_parent for each in chain) else agent


def _copied(value: Any) -> Any:
    """Callbacks change lists in place. The deps may hold objects that cannot be copied."""
    if type(value) is dict:
        return {key: _copied(item) for key, item in value.items()}
    return [_copied(item) for item in value] if type(value) is list else value
