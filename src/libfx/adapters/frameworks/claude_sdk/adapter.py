"""The Claude Agent SDK adapter."""

import contextlib
import functools
import logging
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, get_args

import msgspec
from claude_agent_sdk import ClaudeAgentOptions, EffortLevel

from libfx.adapters.base import Adapter, Step, own_tool
from libfx.adapters.endpoints import Endpoint
from libfx.adapters.frameworks.claude_sdk import program, tools
from libfx.adapters.frameworks.claude_sdk.tools import OUR_SERVER, OwnTool
from libfx.adapters.frameworks.claude_sdk.transcript import Transcript, content, entries_of, take_prompt
from libfx.adapters.scene import Scene
from libfx.core.errors import ModelError, ToolExecutionError
from libfx.core.json_data import to_json
from libfx.core.messages import ToolCall, ToolSpec
from libfx.core.state import OUTPUT_TOOL
from libfx.models.base import Listener, ModelRequest
from libfx.tools.output import output_tool
from libfx.tools.tool import Tool, ToolContext

_PLAIN = ClaudeAgentOptions(tools=[], setting_sources=[], stderr=logging.getLogger("libfx").debug)
_LIBFX_KEEPS_SESSIONS = "libfx keeps the session, so leave it out."
_REFUSED = {
    "resume": _LIBFX_KEEPS_SESSIONS,
    "continue_conversation": _LIBFX_KEEPS_SESSIONS,
    "session_id": _LIBFX_KEEPS_SESSIONS,
    "fork_session": _LIBFX_KEEPS_SESSIONS,
    "session_store": _LIBFX_KEEPS_SESSIONS,
    "enable_file_checkpointing": _LIBFX_KEEPS_SESSIONS,
    "agents": "Their calls would not be recorded. Give create_agent `subagents`.",
    "skills": "Give create_agent libfx's skills.",
    "plugins": "Give their hooks and tools in the options.",
    "max_budget_usd": "Give create_agent a `spend_limit`.",
    "permission_prompt_tool_name": "Give create_agent an `on_permission`.",
}
_EFFORTS: dict[str | None, Any] = {"none": "low", "minimal": "low"} | {each: each for each in get_args(EffortLevel)}
_SUPPORTED_HOOKS = ("UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure")
_CLOUDS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")
_OTHER_PROVIDER_VARIABLES = ("ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", *_CLOUDS)


class ClaudeSdk(Adapter):
    name = "claude-sdk"
    protocols = ("anthropic-messages",)

    def __init__(self, agent: Any = None) -> None:
        options = _PLAIN if agent is None else agent
        if not isinstance(options, ClaudeAgentOptions):
            raise TypeError("claude_sdk takes a ClaudeAgentOptions.")
        self._check(options)
        self._options = replace(options, output_format=None)
        self._schema = (options.output_format or {}).get("schema")
        self._own: dict[str, OwnTool] = {}
        self._is_listed = False
        model = None if agent is None else options.model or "default"
        super().__init__(model, None, None, output_tool(self._schema) if self._schema else None)

    def _check(self, options: ClaudeAgentOptions) -> None:
        for name, advice in _REFUSED.items():
            if getattr(options, name):
                self.refuse(f"the option {name}", advice)
        if options.permission_mode == "plan":
            self.refuse("the permission mode plan", "Prompt with plan_mode=True.")
        for event in (options.hooks or {}).keys() - _SUPPORTED_HOOKS:
            self.refuse(f"the hook {event}", f"It supports {', '.join(_SUPPORTED_HOOKS)}.")
        named = [*(options.tools if isinstance(options.tools, list) else ()), *options.allowed_tools]
        for name in (rule.partition("(")[0] for rule in named):
            if name not in tools.BUILT_IN and not name.startswith("mcp__"):
                self.refuse(f"the tool {name}", f"Of Claude Code's, it supports {', '.join(tools.BUILT_IN)}.")
        servers = options.mcp_servers
        if not isinstance(servers, dict) or any(config.get("type") != "sdk" for config in servers.values()):
            self.refuse("an MCP server outside this process", "Give it to create_agent as a tool source.")
        if OUR_SERVER in servers:
            self.refuse(f"a server named {OUR_SERVER}", "Rename it.")

    async def connect(self, endpoint: Endpoint, stack: contextlib.AsyncExitStack) -> Any:
        """Environment variables that point Claude Code at this endpoint alone, with an empty config folder."""
        return dict.fromkeys(_OTHER_PROVIDER_VARIABLES, "") | {
            "ANTHROPIC_BASE_URL": endpoint.base_url.removesuffix("/v1"),
            "ANTHROPIC_API_KEY": endpoint.api_key,
            "ANTHROPIC_MODEL": endpoint.model,
            "ANTHROPIC_CUSTOM_HEADERS": "\n".join(f"{name}: {value}" for name, value in endpoint.headers),
            "CLAUDE_CONFIG_DIR": stack.enter_context(tempfile.TemporaryDirectory(prefix="libfx-claude-")),
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    async def list_tools(self, scene: Scene) -> Sequence[Tool]:
        if not self._is_listed:
            self._own = await tools.listed(self._options)
            self._is_listed = True
        return [self._tool(scene, name, own) for name, own in self._own.items()]

    def _tool(self, scene: Scene, name: str, own: OwnTool) -> Tool:
        run = functools.partial(self._call, scene, own)
        asks = tools.needs_approval(self._options, own)
        tool = own_tool(name, own.spec.description, own.spec.input_schema, run, requires_approval=asks)
        if own.wire_name in tools.READS:
            tool.effect, tool.writes = "read", False
        return tool

    async def step(self, scene: Scene, listener: Listener) -> Step:
        if (most := self._options.max_turns) and scene.steps >= most:
            raise ModelError(f"The agent has had its max_turns, {most}.", code="FX_ADAPTER_FAILED")
        specs = list(scene.request.tools)
        if scene.wants_output and self.output and self._schema:
            specs.append(ToolSpec(OUTPUT_TOOL, self.output.description, self._schema))
        offered = [self._own.get(spec.name) or OwnTool(spec, OUR_SERVER) for spec in specs]
        options = self._options_for(scene.model)
        added = {"append-system-prompt": scene.request.instructions} if scene.request.instructions else {}
        options = replace(
            options,
            tools=[own.wire_name for own in offered if not own.server],
            mcp_servers=tools.stand_ins(offered),
            extra_args=options.extra_args | added,
            effort=_EFFORTS.get(scene.effort, options.effort),
        )
        entries = entries_of(scene, self._wire_name)
        prompt = take_prompt(entries)
        transcript = Transcript(entries)
        step = await program.ask_model(options, transcript, prompt, listener)
        calls = [self._recorded(call, scene) for call in step.calls]
        return msgspec.structs.replace(step, calls=calls, native=transcript.native(scene.request.model, len(calls)))

    async def ask(self, request: ModelRequest, listener: Listener) -> Step:
        options = self._options_for(None if request.model == self.model else request.model)
        options = replace(options, system_prompt=request.instructions, tools=[], mcp_servers={}, hooks=None)
        prompt = [block for message in request.messages for block in content(message, request)]
        return await program.ask_model(options, Transcript(()), prompt, listener)

    def _options_for(self, model: str | dict[str, str] | None) -> ClaudeAgentOptions:
        options = self._options
        if isinstance(model, dict):
            return replace(options, env=options.env | model, model=model["ANTHROPIC_MODEL"])
        return replace(options, model=model) if model else options

    def _wire_name(self, name: str) -> str:
        own = self._own.get(name)
        return own.wire_name if own else f"mcp__{OUR_SERVER}__{name}"

    def _recorded(self, call: ToolCall, scene: Scene) -> ToolCall:
        """A call as the journal holds it, under libfx's name for the tool."""
        names = (name for name, own in self._own.items() if own.wire_name == call.name)
        name = next(names, call.name.removeprefix(f"mcp__{OUR_SERVER}__"))
        is_answer = name == OUTPUT_TOOL and scene.wants_output
        return ToolCall(name, to_json({"answer": call.input}) if is_answer else call.arguments, call.id)

    async def _call(self, scene: Scene, own: OwnTool, input: dict[str, Any], ctx: ToolContext) -> Any:
        raised: list[Exception] = []
        options = tools.watched(self._options_for(scene.model), own, raised)
        try:
            if tools.runs_in_process(options, own):
                return await tools.call_server(options, own, input)
            call = ToolCall(own.wire_name, to_json(input), ctx.call_id)
            entries = entries_of(scene, self._wire_name)
            options = replace(options, tools=[each.wire_name for each in self._own.values() if not each.server])
            return await tools.call_program(options, own, entries, call, is_approved=scene.is_approved(ctx.call_id))
        except ToolExecutionError as error:
            raise (raised[0] if raised else error) from None
