"""The coding agent that every front end drives."""

import asyncio
import os
from collections.abc import Callable
from functools import cache, cached_property
from math import inf
from typing import TYPE_CHECKING, Any, Self

import msgspec

import libfx
from fx.agent.briefing import Briefing
from fx.agent.budget import SessionBudget
from fx.agent.context import Context
from fx.agent.external_tools import ExternalTools
from fx.agent.launch import Launch, has_mcp_file
from fx.agent.prompt import system_prompt
from fx.agent.snapshotter import Snapshotter, finish_rewinds
from fx.agent.store import AGENT
from fx.config.choice import Choice, window_advice
from fx.config.routes import key_variables
from fx.config.settings import MAX_CONTEXT_BYTES, MODES
from fx.execution.runner import Runner
from fx.execution.sandbox.sandbox import Sandbox
from fx.permissions.consent import Consent, Consents
from fx.permissions.gate import Gate, GateServices
from fx.permissions.questions import Asker
from fx.skills.library import Library
from fx.tools import tools_for
from fx.tools.bench import Bench
from fx.tools.inquiries import Inquirer
from fx.tools.traits import Traits, traits_of
from fx.web.searcher import choose_searcher
from fx.workspace.instructions import Loader
from fx.workspace.paths import Workspace
from libfx.host import Approval, Deferral, Denial, GateRequest, HostOptions, new_id

if TYPE_CHECKING:
    from fx.mcp.hub import Hub


class _Equipment(msgspec.Struct, frozen=True):
    """What the turns that share a `Context` work with."""

    gate: Gate
    tools: list[libfx.Tool]
    skills: Library
    external: ExternalTools
    briefing: Briefing | None
    """None if the settings turn AGENTS.md off."""
    snapshotted: Workspace | None
    """None if no snapshots are taken."""

    def offered(self) -> list[libfx.Tool]:
        tools = [tool for tool in self.tools if tool.name != "skill" or self.skills.skills]
        return [tool for tool in self.external.joined(tools) if self.gate.offers(tool.name)]


class Coder:
    """Use it in `async with`. Leaving waits for running turns, and kills what their commands left behind."""

    def __init__(
        self,
        model: Choice | libfx.ScriptedModel,
        launch: Launch,
        durability: libfx.Durability,
        *,
        asker: Asker | None,
        warn: Callable[[str], None],
        inquirer: Inquirer | None = None,
        can_rewind: bool = False,
        keep_logs: bool = True,
    ) -> None:
        self._launch = launch
        self._durability = durability
        self._inquirer = inquirer
        hosted = frozenset(tool.name for tool in launch.host.tools)
        self._consents = Consents()
        self._gate_services = GateServices(
            consents=self._consents, asker=asker, settings=launch.settings, reload=launch.reload, hosted=hosted
        )
        self._warn = warn
        self._warn_once = cache(warn)
        self._can_rewind = can_rewind
        self._snapshotter = Snapshotter(durability, self._warn_once)
        self.runner = Runner((), warn, self._consents.revoke_commands, keep_logs=keep_logs)
        self.runner.distrust(launch.widened().folders)
        self.budget = SessionBudget(launch, durability, lambda id: self._agent.session(id))
        self._create_agent(model)

    async def __aenter__(self) -> Self:
        if self._can_rewind:
            await finish_rewinds(self._durability, self._warn)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self, *, timeout: float | None = None) -> None:
        try:
            await self._agent.close(timeout=timeout)
        finally:
            self.runner.close()
            if "mcp" in vars(self):
                await self.mcp.close()
            await self._snapshotter.close()

    @cached_property
    def mcp(self) -> "Hub":
        return self._launch.mcp_hub(warn=self._warn_once, inquirer=self._inquirer, keys=self.runner.secrets)

    async def prepare(self, workspace: Workspace, signal: asyncio.Event) -> None:
        """Before a turn: start the MCP servers that it needs at once, unless `signal` is set first. Raises FxError."""
        if hub := self._hub_for(workspace.root):
            await hub.roster(workspace.root).prepare(signal)

    async def switch(self, model: Choice) -> None:
        """Use another model, of any provider, once running turns have ended. Earlier `session` objects go stale."""
        self._launch.settings()  # If they are broken, the agent stays open.
        await self._agent.close()
        self._create_agent(model)

    def session(
        self,
        workspace: Workspace,
        id: str | None = None,
        *,
        system: str | None = None,
        timeout: float | None = None,
    ) -> libfx.Session:
        """A stored session, or a new one, whose next turns work in `workspace`."""
        mode = self._launch.settings(workspace).permission_mode
        context = Context.of(self._launch.widened(workspace), mode, system, timeout)
        if equipment := self._equipment.get(context):
            equipment.skills.forget()
            equipment.external.look()
        return self._agent.session(id or new_id(), context=context, scope=context.scope)

    def consent(self, session: str) -> Consent:
        return self._consents.of(session)

    def sandbox(self, workspace: Workspace) -> Sandbox:
        return self.runner.sandbox(workspace.root, lambda: self._launch.settings(workspace).sandbox)

    def skills_named(self, workspace: Workspace, prompt: str) -> list[str]:
        """The text of each skill that the prompt names as `$name`, to be sent after it. Raises FxError."""
        mode = self._launch.settings(workspace).permission_mode
        return self._equip(Context.of(workspace, mode)).skills.named_in(prompt) if "$" in prompt else []

    def warn_of_guessed_window(self) -> None:
        """Call it when the conversation seems full. If the window's size is a guess, it may be far from that."""
        if self._window_advice:
            self._warn_once(self._window_advice)

    def tools(self, workspace: Workspace) -> list[libfx.Tool]:
        equipment = self._equip(Context.of(workspace, "ask"))
        return equipment.external.joined(equipment.tools)

    async def list_tools(self, context: Any) -> list[libfx.Tool]:
        """libfx calls this before each request: a Coder is its agent's tool source."""
        equipment = self._equip(context)
        await equipment.external.follow()
        return equipment.offered()

    def _hub_for(self, root: str) -> "Hub | None":
        """None unless the hub is in use already, or this folder may have servers."""
        return self.mcp if "mcp" in vars(self) or has_mcp_file(root) else None

    def _create_agent(self, model: Choice | libfx.ScriptedModel) -> None:
        settings = self._launch.settings()
        choice = model if isinstance(model, Choice) else None
        route = choice.route if choice else None
        provider = choice.provider if choice else None
        self._gate_services.reviewer = route.connection.reviewer_model if route else None
        self.runner.secrets.update(key_variables(settings, route))
        self._window_advice = window_advice(choice, settings) if choice else ""
        self.traits = traits_of(choice.provider, choice.model.id, settings.vision_model) if choice else Traits()
        self._equipment: dict[Context, _Equipment] = {}
        self._searcher = choose_searcher(settings, provider.name if provider else None, self._warn_once)
        if self._searcher and self._searcher.key_variable:
            self.runner.secrets.add(self._searcher.key_variable)
        workspace = self._launch.workspace
        gate = Gate(self._gate_services, workspace, settings.permission_mode, self.sandbox(workspace).enforced)
        self.delegates = self._launch.host.built_in_tools and gate.offers("subagent")
        compact_at = settings.auto_compact_percent / 100
        self._agent = libfx.create_agent(
            name=AGENT,
            model=model.model if isinstance(model, Choice) else model,
            provider=provider,
            adapter=choice.adapter if choice else None,
            instructions=self._instructions,
            tool_sources=[self],
            durability=self._durability,
            max_steps=settings.max_agent_steps or None,
            max_tool_result_bytes=settings.max_tool_result_bytes,
            # In base64, that many bytes of images leave room for text in the smallest request limit, 32 MB.
            limits=libfx.Limits(instructions_bytes=2 * MAX_CONTEXT_BYTES, context_image_bytes=20 << 20),
            # A local model can be slow, and silence has a timeout of its own.
            run_model_limit=libfx.ModelLimit(attempts=settings.max_model_attempts, timeout=inf, total_timeout=inf),
            compaction=libfx.CompactionPolicy(trigger=compact_at, keep=compact_at / 4),
            spend_limit=self.budget,
            subagents=libfx.Subagents() if self.delegates else None,
            close_cut_turns=True,
            plan_mode_tools=lambda tool: tool.effect == "read",
            on_event=self._launch.host.on_event or _trace_log(provider, self._warn),
            host=HostOptions(gate=self._gate, before_turn_end=self._snapshotter.end_turn, modes=MODES, exclusive=True),
        )

    async def _gate(self, request: GateRequest) -> Denial | Deferral | Approval | None:
        self._consents.note_lineage(request)
        equipment = self._equip(request.context)
        ruling = await (equipment.briefing or equipment.gate)(request)
        if request.lineage and isinstance(ruling, Denial) and ruling.halt:  # Its parent's turn goes on.
            self._warn(f"Subagent {request.lineage[-1].name}: {ruling.halt.message}")
        if equipment.snapshotted and not isinstance(ruling, Denial | Deferral):
            await self._snapshotter.before_call(request, equipment.snapshotted)
        return ruling

    def _instructions(self, stored: Any) -> str:
        context = msgspec.convert(stored, Context)
        equipment = self._equip(stored)
        loader = equipment.briefing.loader if equipment.briefing else None
        return system_prompt(context.workspace, context.system, loader, equipment.skills.catalog(), self._launch.host)

    def _equip(self, stored: Any) -> _Equipment:
        """The equipment for a prompt's stored context. It is made on first use."""
        context = msgspec.convert(stored, Context)
        if context not in self._equipment:
            workspace = context.workspace
            settings = self._launch.settings(workspace)
            sandbox = self.sandbox(workspace)
            self.runner.distrust(workspace.folders)
            gate = Gate(self._gate_services, workspace, context.mode, sandbox.enforced)
            skills = Library(workspace.root, settings, self._warn_once, gate.offers_skill)
            bench = Bench(
                workspace=workspace,
                files=self._launch.host.files,
                runner=self.runner,
                sandbox=sandbox,
                may_show=gate.may_show,
                withheld=gate.withheld,
                terms=gate.terms,
                inquire=self._inquirer,
                may_follow=gate.may_follow,
                traits=self.traits,
                searcher=self._searcher,
                skills=skills,
                offered=lambda: self._equip(context).offered(),
                settings=settings,
                warn=self._warn_once,
                command_timeout=context.command_timeout,
            )
            loader = Loader(settings.context_limits, self._warn_once, lambda path: gate.policy.may_read(path))
            briefing = Briefing(gate, workspace, loader) if settings.context else None
            snapshotted = workspace if self._can_rewind and settings.snapshots else None
            external = ExternalTools(bench, self._hub_for)
            tools = self._launch.host.joined(tools_for(bench))
            self._equipment[context] = _Equipment(gate, tools, skills, external, briefing, snapshotted)
        return self._equipment[context]


def _trace_log(
    provider: libfx.Provider | None, warn: Callable[[str], None]
) -> Callable[[libfx.Diagnostic], None] | None:
    if os.environ.get("FX_TRACE", "").lower() in ("", "0", "false", "off") and not os.environ.get("FX_TRACE_LOG"):
        return None
    from fx.agent.trace_log import TraceLog

    return TraceLog(provider, warn)
