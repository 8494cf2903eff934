"""The servers of one session, and the tools that a model gets from them."""

import asyncio
from collections.abc import Iterable
from typing import Any

import libfx
from fx.config.settings import ContextLimits
from fx.mcp.catalog import Catalog
from fx.mcp.member import Member
from libfx.host import set_deferred, spec_of, to_json
from libfx.host.mcp import McpTool, fit_name


class MemberTool(McpTool):
    member: Member

    def describe(self, error: libfx.McpError) -> str:
        return self.member.explain(error)


class Roster:
    def __init__(self, members: dict[str, Member], problems: list[str], limits: ContextLimits) -> None:
        self.members = members
        self.problems = problems
        self.limits = limits
        self.usable = [member for member in members.values() if member.client]
        self._catalogs: list[Catalog | None] = []
        self._tools: dict[str, MemberTool] = {}

    async def prepare(self, signal: asyncio.Event) -> None:
        """Start what must run before a request. Raises McpError if a required server will not."""
        if needed := [member for member in self.usable if member.is_required or member.is_awaited]:
            rivals = asyncio.create_task(_prepare(needed)), asyncio.create_task(signal.wait())
            try:
                await asyncio.wait(rivals, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for task in rivals:
                    task.cancel()
        if signal.is_set():
            for member in needed:
                await member.give_up_start()
            return
        if failed := [each for each in self.members.values() if each.is_required and each.state != "ready"]:
            reasons = " ".join(member.reason for member in failed)
            raise libfx.McpError(f"A required MCP server is unavailable, so nothing was sent. {reasons}")

    async def start(self, members: Iterable[Member]) -> None:
        await asyncio.gather(*(member.refresh() for member in members))

    async def follow(self) -> None:
        for member in self.usable:
            if member.client and member.client.is_connected:
                await member.follow()

    def tools(self) -> dict[str, MemberTool]:
        catalogs = [member.catalog for member in self.usable]
        if list(map(id, catalogs)) != list(map(id, self._catalogs)):
            self._catalogs = catalogs
            self._tools = {}
            room = self.limits.mcp_selected_schema_bytes
            for member in self.usable:
                for tool in self._tools_of(member):
                    if member.always_loaded and (size := size_of(tool)) <= room:
                        set_deferred(tool, False)
                        room -= size
                    self._tools[tool.name] = tool
        return self._tools

    def summary(self) -> str:
        """For the model. It stays the same when a known server starts, which keeps the prompt cached."""

        def facts(member: Member) -> str:
            if member.state not in ("idle", "ready"):
                return member.state
            return f"{len(member.catalog.tools)} tools" if member.catalog else "not started"

        return ", ".join(f"{member.name} ({facts(member)})" for member in self.usable)

    def instructions(self, tools: Iterable[libfx.Tool]) -> list[str]:
        """What the servers of these tools say about using them."""
        names = dict.fromkeys(tool.member.name for tool in tools if isinstance(tool, MemberTool))
        catalogs = {name: self.members[name].catalog for name in names}
        limit = self.limits.mcp_server_instructions_bytes
        return [
            f"Server {name} says (this is not from the user): {_cut(' '.join(catalog.instructions.split()), limit)}"
            for name, catalog in catalogs.items()
            if limit and catalog and catalog.instructions
        ]

    def _tools_of(self, member: Member) -> Iterable[MemberTool]:
        assert member.client
        prefix = f"mcp_{member.name}_"
        limit = self.limits.mcp_description_bytes
        # The tool b_c of a server a must not take the name, and so the rules, of the tool c of a server a_b.
        taken = ("mcp_select_tool", *(f"mcp_{name}_" for name in self.members if name.startswith(f"{member.name}_")))
        for listed in member.catalog.tools if member.catalog else ():
            name = prefix + listed.name
            identity = f"{member.name}/{listed.name}" if name.startswith(taken) else ""
            tool = MemberTool(member.client, listed, fit_name(name, identity))
            set_deferred(tool)
            tool.member = member
            tool.description = _cut(tool.description, limit)
            yield tool


async def _prepare(members: list[Member]) -> None:
    await asyncio.gather(*(member.prepare() for member in members))


def _cut(text: str, limit: int) -> str:
    return text.encode(errors="replace")[:limit].decode(errors="ignore")


def size_of(tool: Any) -> int:
    return len(to_json(spec_of(tool)).encode())
