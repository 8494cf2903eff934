"""The two ways to start: an agent, or an engine."""

from typing import TYPE_CHECKING, Unpack

from msgspec.structs import replace

from libfx.api.agent import Agent, link_of_agent
from libfx.api.assembly import assemble
from libfx.api.durability import Deployment, Durability, default
from libfx.api.options import AgentOptions, HostOptions, check
from libfx.builtins.plans import write_todos
from libfx.builtins.results import read_tool_result
from libfx.core.limits import MIB, Limits
from libfx.tools.tool import Tool

if TYPE_CHECKING:
    from libfx.api.embedded import Engine
    from libfx.stores.persistence import MemoryPersistence, Persistence


def create_agent(*, durability: Durability | None = None, **options: Unpack[AgentOptions]) -> Agent:
    """Check the options and return an agent. Nothing is opened until it is used."""
    if not isinstance(durability, Durability | None):
        raise TypeError("durability must be libfx.local(...), libfx.postgres(...), libfx.memory() or libfx.world(...).")
    check(options)
    if (limits := options.get("subagents")) is None:
        return assemble(options, durability or default(), _built_in(options))
    from libfx.builtins.subagents.family import Family
    from libfx.builtins.subagents.tool import subagent_tool

    family = Family(limits, options.get("host", HostOptions()).modes)
    options["tools"] = [*options.get("tools", ()), subagent_tool(family)]
    agent = assemble(options, durability or default(), _built_in(options), family)
    family.link = link_of_agent(agent)
    return agent


async def create_engine(
    *,
    persistence: "Persistence | None" = None,
    checkpoint_after_bytes: int = MIB,
    session_id: str = "engine",
    context: object = None,
    **options: Unpack[AgentOptions],
) -> "Engine":
    """Load one conversation from `persistence`, or start one from a `checkpoint` or from nothing."""
    from libfx.api.embedded import open_engine
    from libfx.stores.persisted import PersistedStore
    from libfx.stores.persistence import HostImages

    check(options)
    if options.get("subagents"):
        raise ValueError("An engine has one conversation, and so no subagents. Use create_agent.")
    if persistence is not None and options.get("checkpoint") is not None:
        raise ValueError("Give persistence or checkpoint, not both.")
    if persistence is not None and not (hasattr(persistence, "load") and hasattr(persistence, "append")):
        raise TypeError("persistence needs async load() and append(...) methods: see libfx.Persistence.")
    persistence = create_memory_persistence() if persistence is None else persistence
    limits = replace(options.get("limits", Limits()), checkpoint_after_bytes=checkpoint_after_bytes)
    store = PersistedStore(lambda _: persistence, limits.checkpoint_bytes, options.get("host", HostOptions()).clock)
    options["limits"] = limits
    options["close_cut_turns"] = True
    if options.get("media_store") is None:
        options["media_store"] = HostImages.of(persistence)
    agent = assemble(options, Durability(Deployment(store)), _built_in(options))
    return await open_engine(agent, store, session_id, context)


def create_memory_persistence() -> "MemoryPersistence":
    """A persistence for tests. Engines that are given the same one take over from each other."""
    from libfx.stores.persistence import MemoryPersistence

    return MemoryPersistence()


def _built_in(options: AgentOptions) -> dict[str, Tool]:
    tools: list[Tool] = [write_todos, read_tool_result]
    if options.get("built_in_tools"):
        from libfx.builtins.waits import ask_user, durable_wait

        tools = [ask_user, durable_wait, *tools]
    return {tool.name: tool for tool in tools}
