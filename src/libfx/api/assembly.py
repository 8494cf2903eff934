"""Builds an agent from options that have been checked."""

from collections.abc import Collection, Mapping
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from libfx.api.agent import Agent, check_instructions
from libfx.api.couriers import Courier
from libfx.api.durability import Durability, deployment_of
from libfx.api.intake import Intake
from libfx.api.link import Link
from libfx.api.options import AgentOptions, HostOptions
from libfx.api.providers import provider_in, wire_for, with_credentials
from libfx.core.checkpoints import Maker
from libfx.core.ids import checked
from libfx.core.json_data import plain
from libfx.core.limits import Limits, ModelLimit
from libfx.core.masks import Masks
from libfx.core.steps import Policy
from libfx.core.version import VERSION
from libfx.engine.gate import ApprovalGate
from libfx.engine.images import ImageStore
from libfx.engine.observer import Observer
from libfx.engine.offers import Offers
from libfx.engine.runtime import Runtime
from libfx.models.base import ModelClient
from libfx.models.presets import GATEWAY
from libfx.models.provider import Model, ModelInfo, Provider, access_of
from libfx.models.scripted import ScriptedClient, ScriptedModel
from libfx.models.vetting import VettingClient, served_id
from libfx.net.transport import Transport, transport_for
from libfx.tools.tool import Tool, spec_of
from libfx.tools.toolbox import Toolbox

if TYPE_CHECKING:
    from libfx.api.exports import Seed
    from libfx.engine.family import Family
    from libfx.engine.harness import Harness


def assemble(
    options: AgentOptions, durability: Durability, built_in: Mapping[str, Tool], family: "Family | None" = None
) -> Agent:
    deployment = deployment_of(durability)
    host = options.get("host", HostOptions())
    limits = options.get("limits", Limits())
    provider = provider_in(options)
    if provider:
        provider = with_credentials(provider, options, host.clock)
    if isinstance(instructions := options.get("instructions", ""), str):
        check_instructions(instructions, limits.instructions_bytes)
    name = checked("agent name", options.get("name", "default"))
    about = {"agent": name, "provider": provider.name if provider else None}
    observer = Observer(options.get("on_event"), options.get("hooks"), host.clock, **about)
    transport = host.transport or transport_for(options.get("http_client"))
    client, model, harness = _client(options, provider, _observed(transport, observer, options))
    toolbox = _toolbox(options, built_in, harness.tool_names if harness else ())
    gate = host.gate or ApprovalGate(options.get("on_permission"), observer)
    runtime = Runtime(
        agent=name,
        maker=Maker(VERSION, model.id, tuple(sorted(toolbox.own))),
        store=deployment.store,
        images=ImageStore(deployment.store, options.get("media_store")),
        clock=host.clock,
        timing=deployment.timing,
        policy=Policy(
            max_steps=options.get("max_steps", 64),
            max_parallel_calls=int(limits.parallel_tools),
            max_context_bytes=limits.state_bytes,
            resume_unasked=not options.get("close_cut_turns", False),
            drop_steers_on_cancel=options.get("drop_steers_on_cancel", False),
        ),
        limits=limits,
        observer=observer,
        client=client,
        harness=harness,
        model=model,
        model_info=partial(_model_info, provider),
        compaction=options.get("compaction"),
        model_limit=options.get("run_model_limit", ModelLimit()),
        spend_limit=options.get("spend_limit"),
        instructions=instructions,
        offers=Offers(toolbox, built_in["write_todos"], options.get("plan_mode_tools", ())),
        gate=family.guard(gate) if family else gate,
        family=family,
        before_turn_end=host.before_turn_end,
        interrupt_deadline=options.get("interrupt_deadline"),
        max_result_bytes=options.get("max_tool_result_bytes", 64 * 1024),
        masks=access_of(provider).masks if provider else Masks(),
    )
    if (output := options.get("output")) is None and harness:
        output = harness.output
    if output is not None:
        runtime.offers.expect(output)
    seed = _seed(options.get("checkpoint"), limits)
    courier = Courier(runtime, deployment, _identity(runtime, toolbox, provider and provider.base_url))
    intake = Intake(runtime, courier, seed, exclusive=host.exclusive)
    deployment.attach()
    link = Link(runtime, durability, courier, intake, resize_image=options.get("resize_image"), output=output)
    return Agent(link, deployment, transport)


def _observed(transport: Transport, observer: Observer, options: AgentOptions) -> Transport:
    if options.get("on_event") is None:
        return transport
    from libfx.engine.observed_transport import ObservedTransport

    return ObservedTransport(transport, observer)


def _seed(checkpoint: bytes | None, limits: Limits) -> "Seed | None":
    if checkpoint is None:
        return None
    from libfx.api.exports import Seed

    return Seed(checkpoint, limits.checkpoint_bytes)


def _model_info(provider: Provider | None, model: str) -> ModelInfo:
    if provider is None:
        return ModelInfo()
    served = served_id(provider, model)
    return replace(provider.info(served), context_window=provider.context_window(served))


def _toolbox(options: AgentOptions, built_in: Mapping[str, Tool], adapter_tools: Collection[str] | None) -> Toolbox:
    names = list(options.get("built_in_tools", ()))
    if unknown := [name for name in names if name not in built_in]:
        raise ValueError(f"There is no built-in tool {unknown[0]!r}. Choose from: {', '.join(built_in)}.")
    tools = [*options.get("tools", ()), *(built_in[name] for name in names)]
    return Toolbox(tools, options.get("tool_sources", ()), options.get("tool_policies", {}), adapter_tools)


def _identity(runtime: Runtime, toolbox: Toolbox, server: object) -> object:
    """What makes two agents the same agent. Functions are left out, since a process may define them anew."""
    tools = {
        name: (spec_of(tool), tool.effect, tool.writes, bool(tool.requires_approval))
        for name, tool in toolbox.own.items()
    }
    instructions = None if callable(runtime.instructions) else runtime.instructions
    bounds = runtime.policy, runtime.limits, runtime.model_limit, runtime.compaction
    return runtime.model, server, instructions, tools, bounds


def _client(
    options: AgentOptions, provider: Provider | None, transport: Transport
) -> tuple[ModelClient, Model, "Harness | None"]:
    """The client, the model, and an adapter's harness. If there is a harness, it is the client too."""
    if (adapter := options.get("adapter")) is None:
        return *_own_client(options, provider, transport), None
    adapter.admit([name for name, value in options.items() if value])
    if provider is None:
        harness = adapter.bind(None, transport)
        return harness, Model(harness.model), harness
    client, model = _own_client(options, provider, transport)
    harness = adapter.bind((provider, client), transport)
    return harness, model, harness


def _own_client(options: AgentOptions, provider: Provider | None, transport: Transport) -> tuple[ModelClient, Model]:
    if isinstance(model := options.get("model", GATEWAY.default_model), ScriptedModel):
        return ScriptedClient(model), Model("scripted")
    assert provider and model
    choice = Model(model) if isinstance(model, str) else model
    client = VettingClient(provider, wire_for(provider, options, transport))
    return client, replace(choice, id=plain(choice.id), effort=plain(choice.effort))
