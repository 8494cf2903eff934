"""All the MCP servers of a run, or of an editor's session. None starts until it is needed, and none outlives fx."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

import msgspec

import libfx
from fx.config.document import ConfigError
from fx.config.settings import Settings
from fx.mcp.catalog import catalog_path
from fx.mcp.entries import Entry, Fields, Origin, name_for, read_entries
from fx.mcp.member import Member
from fx.mcp.resolving import resolve
from fx.mcp.roster import Roster
from fx.tools.inquiries import Inquirer
from libfx.host.mcp import dialer_of

if TYPE_CHECKING:
    from fx.execution.guardian import Guardian


class Attached(NamedTuple):
    """A server that an editor gave."""

    server: libfx.McpServer
    always_loaded: bool = True


class Hub:
    """`settings` gives a workspace's, and `keys` are the variables that hold the models' credentials."""

    def __init__(
        self,
        settings: Callable[[str], Settings],
        warn: Callable[[str], None] = lambda _: None,
        inquirer: Inquirer | None = None,
        keys: Collection[str] = (),
    ) -> None:
        self._settings = settings
        self._warn = warn
        self._inquirer = inquirer
        self._keys = keys
        self._guardian: Guardian | None = None
        self._rosters: dict[str, Roster] = {}
        self._members: dict[tuple[str, Origin, str], Member] = {}
        self._attached: dict[str, Member] = {}
        self.origins: list[Origin] = ["project", "profile"]

    def roster(self, root: str) -> Roster:
        """A workspace's servers. Of two with one name, an editor's beats the profile's, and that the project's."""
        if root not in self._rosters:
            own = self._attached
            (entries, problems) = self._entries(root)
            members = {name: self._member(entry, root) for name, entry in entries.items() if name not in own}
            self._rosters[root] = Roster(own | members, problems, self._settings(root).context_limits)
            for problem in filter(None, [*problems, *(each.reason for each in members.values() if not each.client)]):
                self._warn(problem)
        return self._rosters[root]

    def attach(self, servers: Sequence[Attached], *, profile: bool = False) -> None:
        """Call it before the first `roster`. Without `profile`, the profile's servers are left out."""
        self.origins = ["project", "profile"] if profile else ["project"]
        for server, always_loaded in servers:
            name = name_for(server.name)
            client = self._client(msgspec.structs.replace(server, name=name))
            fields = Fields(type=server.type or "stdio")
            self._attached[name] = Member(Entry(name, "client", fields), client, always_loaded=always_loaded)

    def identify(self, name: str) -> tuple[str, str, str] | None:
        """The server behind a tool, its own name for it, and its title."""
        for roster in self._rosters.values():
            if tool := roster.tools().get(name):
                title = tool.listed.title or tool.listed.annotations.get("title") or tool.listed.name
                return tool.member.name, tool.listed.name, str(title)
        return None

    async def reload(self, root: str) -> None:
        """A running server whose entry is the same runs on. Raises ConfigError, and then changes nothing."""
        entries = {name: entry for origin in self.origins for name, entry in read_entries(origin, root).items()}

        def runs_on(member: Member) -> bool:
            is_unchanged = member.state == "ready" and entries.get(member.name) == member.entry
            return is_unchanged and self._why_off(member.entry, root) is None

        gone = [place for place, member in self._members.items() if place[0] == root and not runs_on(member)]
        self._rosters.pop(root, None)
        await _close([self._members.pop(place) for place in gone])

    async def close(self) -> None:
        try:
            await _close([*self._members.values(), *self._attached.values()])
        finally:
            if self._guardian:
                self._guardian.close()

    def _entries(self, root: str) -> tuple[dict[str, Entry], list[str]]:
        entries: dict[str, Entry] = {}
        problems: list[str] = []
        for origin in self.origins:
            try:
                entries |= read_entries(origin, root)
            except ConfigError as error:
                problems.append(str(error))
        return entries, problems

    def _member(self, entry: Entry, root: str) -> Member:
        """A workspace's sessions share it, as it was first read, until a reload."""
        if (place := (root, entry.origin, entry.name)) not in self._members:
            try:
                off = self._why_off(entry, root)
                client = None if off else self._client(resolve(entry, root, self._keys))
            except ConfigError as error:
                off = ("invalid", str(error))
                client = None
            self._members[place] = (
                Member(entry, off=off) if off else Member(entry, client, path=catalog_path(entry, root))
            )
        return self._members[place]

    def _why_off(self, entry: Entry, root: str) -> tuple[str, str] | None:
        """The state and the reason of a server that may not run. None if it may."""
        if not entry.fields.enabled:
            return "disabled", ""
        if entry.origin != "project":
            return None
        from fx.mcp.trust import trust_in

        if (trust := trust_in(entry, root, self._settings(root))) in ("approved", "rejected"):
            return None if trust == "approved" else (trust, "")
        what = "has changed since you approved it" if trust == "changed" else "is not approved"
        advice = f"See `fx mcp show {entry.name}`, then `fx mcp trust approve {entry.name}` (or /mcp trust)."
        return trust, f"This project's MCP server {entry.name} {what}, so it is off. {advice}"

    def _client(self, server: libfx.McpServer) -> libfx.McpClient:
        client = libfx.McpClient(server, elicit=self._elicit if self._inquirer else None)
        dialer = dialer_of(client)
        dialer.guard = self._guard
        dialer.redact = _redact
        return client

    def _guard(self) -> "Guardian":
        from fx.execution.guardian import Guardian

        self._guardian = self._guardian or Guardian()
        return self._guardian

    async def _elicit(self, server: str, request: dict[str, object]) -> dict[str, object]:
        from fx.mcp.forms import fill_in

        assert self._inquirer
        return await fill_in(server, request, self._inquirer)


async def _close(members: Collection[Member]) -> None:
    await asyncio.gather(*(member.client.close() for member in members if member.client))


def _redact(text: str) -> str:
    from fx.config.redaction import Redactor

    return Redactor()(text)
