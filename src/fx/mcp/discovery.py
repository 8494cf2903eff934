"""The two tools by which a model finds and loads MCP tools. They exist only where there is a server."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Annotated

import libfx
from fx.mcp.member import Member
from fx.mcp.roster import Roster, size_of
from fx.tools.bench import Bench
from fx.tools.capability_search import MOST, Capability, capabilities, describe, ranked
from libfx.host import LOADED_TOOLS, one_line


class Discovery:
    """`roster` is asked each time, since a reload replaces it."""

    def __init__(self, bench: Bench, roster: Callable[[], Roster]) -> None:
        self._bench = bench
        self.roster = roster
        self._search = self._make_search()
        self._select = lru_cache(1)(self._make_select)

    def joined(self, own: list[libfx.Tool]) -> list[libfx.Tool]:
        """fx's own tools, with a search that knows of servers, and then the servers'."""
        roster = self.roster()
        if not roster.usable:
            return own
        own = [self._search if tool.name == self._search.name else tool for tool in own]
        return [*own, self._select(roster.summary()), *roster.tools().values()]

    def _make_search(self) -> libfx.Tool:
        @libfx.tool(effect="read")
        async def capability_search(
            query: Annotated[str, "Keywords"], server: Annotated[str, "Search only this MCP server"] = ""
        ) -> libfx.ToolResult:
            """Find skills, and load unlisted tools: those of MCP servers, and the skill installer."""
            roster = self.roster()
            await (self._require(server) if server else roster.start(it for it in roster.usable if it.needs_listing))
            known = list(capabilities(self._bench))
            if server:
                names = {name for name, tool in roster.tools().items() if tool.member.name == server}
                known = [each for each in known if each.name in names]
            found = list(self._fitting(ranked(query, known)[:MOST]))
            loaded = [tool for each in found if not each.location and (tool := roster.tools().get(each.name))]
            result = describe(found, known)
            return libfx.ToolResult("\n".join([result.text, *roster.instructions(loaded)]), result.detail)

        return capability_search

    def _make_select(self, summary: str) -> libfx.Tool:
        about = (
            f"Load one MCP tool by its exact name, mcp_SERVER_TOOL. capability_search finds them. Servers: {summary}."
        )

        @libfx.tool(effect="read", description=about)
        async def mcp_select_tool(name: str) -> libfx.ToolResult:
            roster = self.roster()
            if name not in roster.tools():
                owners = [server for server in roster.members if name.startswith(f"mcp_{server}_")]
                if owners:
                    await self._require(max(owners, key=len))
            if (tool := roster.tools().get(name)) is None or tool not in self._bench.offered():
                advice = "Find its exact name with capability_search."
                raise libfx.ToolExecutionError(
                    f"There is no MCP tool {name[:80]!r}.", suggestion=advice, kind="not_found"
                )
            size = size_of(tool)
            limit = roster.limits.mcp_selected_schema_bytes
            if size > limit:
                problem = f"The schema of {name} has {size} bytes, and mcp_selected_schema_bytes allows {limit}."
                raise libfx.ToolExecutionError(problem, suggestion="Tell the user.")
            text = "\n".join([f"You can now call {name}.", *roster.instructions([tool])])
            return libfx.ToolResult(text, {LOADED_TOOLS: [name]})

        return mcp_select_tool

    async def _require(self, server: str) -> Member:
        roster = self.roster()
        if (member := roster.members.get(server)) is None:
            problem = f"There is no MCP server {server[:80]!r}."
            raise libfx.ToolExecutionError(problem, suggestion=f"Use one of: {roster.summary()}.", kind="not_found")
        await member.refresh()
        if member.state != "ready":
            problem = member.reason or f"MCP server {server} is {member.state}."
            kind = "authorization_required" if member.state == "needs sign-in" else "unavailable"
            raise libfx.ToolExecutionError(problem, suggestion="Tell the user, or do without it.", kind=kind)
        return member

    def _fitting(self, found: list[Capability]) -> Iterable[Capability]:
        """The best matches, within the limits on a result and on the schemas that it loads."""
        roster = self.roster()
        text, schemas = roster.limits.mcp_search_result_bytes, roster.limits.mcp_selected_schema_bytes
        for each in found:
            if tool := roster.tools().get(each.name):
                each = Capability(each.name, one_line(each.description, 200))  # The rest comes with its schema.
                length = len(f"- {each.name}: {each.description}\n".encode())
                size = size_of(tool)
                if length > text or size > schemas:
                    continue
                text, schemas = text - length, schemas - size
            yield each
