"""`fx mcp` and `/mcp`: the servers, their approval and their sign-in."""

import asyncio
import re
import shlex
from typing import Any

from msgspec import to_builtins

import libfx
from fx.agent.launch import Launch
from fx.commands import mcp_features
from fx.commands.browser import open_browser
from fx.commands.dialog import Dialog
from fx.commands.report import Report, columns, invalid_arguments
from fx.config.document import ConfigError
from fx.config.redaction import Redactor
from fx.config.saving import save_settings, section
from fx.mcp import trust
from fx.mcp.entries import NAME, SECTIONS, Entry, name_for, path_of
from fx.mcp.hub import Hub
from fx.mcp.member import Member
from fx.mcp.resolving import resolve
from fx.mcp.tokens import Tokens
from libfx.host import counted


class McpCommand:
    """`run` returns None for words that are not a command. Only a sign-in, a resource or a prompt connects."""

    def __init__(self, launch: Launch, hub: Hub, dialog: Dialog) -> None:
        self._launch = launch
        self._hub = hub
        self._dialog = dialog
        self._root = launch.workspace.root

    async def run(self, words: list[str]) -> Report | None:
        match words:
            case [] | ["list"]:
                return self._list()
            case ["path"]:
                path = path_of("profile", self._root)
                return Report({"kind": "mcp", "path": path}, path)
            case ["show", name]:
                return self._show(self._member(name))
            case ["reload"]:
                await self._changed("")
                return self._list()
            case ["add", "--transport", ("http" | "sse") as kind, name, url]:
                return await self._add(name, {"type": kind, "url": url})
            case ["add", "--transport", "stdio", name, *command] | ["add", name, *command]:
                return await self._add_program(name, command)
            case ["remove", name]:
                return await self._remove(name)
            case ["login" | "auth", name] | ["login" | "auth", name, "--open"]:
                return await self._login(name)
            case ["logout", name]:
                return await self._logout(name)
            case ["resource" | "prompt" as kind, action, name, *rest]:
                return await mcp_features.run(self._member(name), kind, action, rest)
        return await self._trust(words[1:] if words[0] == "trust" else words)

    def _list(self) -> Report:
        roster = self._hub.roster(self._root)
        servers = [member.facts() for member in roster.members.values()]
        rows = [[*(it[key] for key in ("name", "source", "type", "state")), _count(it["tools"])] for it in servers]
        listing = columns(rows) if rows else "There are no MCP servers. Add one with `fx mcp add NAME COMMAND`."
        text = "\n\n".join([listing, *roster.problems, *filter(None, (each["reason"] for each in servers))])
        return Report({"kind": "mcp", "servers": servers, "errors": roster.problems}, text, ok=not roster.problems)

    def _show(self, member: Member) -> Report:
        """A project's entry is shown whole, since that is what the user is to judge. The profile's holds secrets."""
        fields = to_builtins(member.entry.fields)
        if member.entry.origin != "project":
            fields |= {key: dict.fromkeys(fields[key], "***") for key in ("environment", "headers") if key in fields}
            if "url" in fields:
                fields["url"] = re.sub(r"\?.*", "?***", fields["url"])
        redact = str if member.entry.origin == "project" else Redactor()
        entry = {key: redact(_written(value)) for key, value in fields.items()}
        source = "the editor" if member.entry.origin == "client" else path_of(member.entry.origin, self._root)
        lines = [f"{member.name}: {member.state}, from {source}"]
        lines += [f"  {key}: {value}" for key, value in entry.items()]
        return Report({"kind": "mcp", **member.facts(), "entry": entry}, "\n".join([*lines, member.reason]).rstrip())

    async def _add_program(self, name: str, command: list[str]) -> Report | None:
        if not command or name.startswith("-"):
            return None
        return await self._add(name, {"type": "stdio", "command": command[1:] if command[0] == "--" else command})

    async def _add(self, name: str, entry: dict[str, Any]) -> Report:
        if not re.fullmatch(NAME, name):
            raise invalid_arguments(f"{name[:80]!r} cannot name a server. Use 1 to 64 letters, digits, _ or -.")
        program = "".join(entry.get("command", ())[:1])
        if program.startswith(("https://", "http://", "--transport")):
            raise invalid_arguments(f"For an address, use: add --transport http {name} URL")
        if program.startswith("-"):  # Other agents take -e, --scope and the like there.
            where = f"Variables and other fields go in {path_of('profile', self._root)}."
            raise invalid_arguments(
                f"The program comes straight after the name, and {program[:80]!r} is not one. {where}"
            )
        try:
            libfx.McpServer(name, entry.get("command", ()), url=entry.get("url"))
        except ValueError as error:
            raise invalid_arguments(str(error)) from None
        await asyncio.to_thread(save_settings, lambda data: section(data, "mcp").update({name: entry}), "mcp.json")
        unused = "An editor uses it only with the setting acp_profile_servers, in a new session."
        then = "It starts when it is needed." if "profile" in self._hub.origins else unused
        return await self._changed(f"Saved {name} in {path_of('profile', self._root)}. {then}")

    async def _remove(self, name: str) -> Report:
        def change(data: dict[str, Any]) -> None:
            for servers in (section(data, key) for key in SECTIONS if key in data):
                for given in [given for given in servers if name_for(given) == name]:
                    del servers[given]

        if not await asyncio.to_thread(save_settings, change, "mcp.json"):
            self._configured(name)
            raise invalid_arguments(f"{name} is this project's. Turn it off with: trust reject {name}")
        await asyncio.to_thread(Tokens(name).secret.delete)
        return await self._changed(f"Removed {name}.")

    async def _trust(self, words: list[str]) -> Report | None:
        """What is approved is the entry that this hub shows, even if the file has changed since it was read."""
        members = self._hub.roster(self._root).members
        entries = {name: each.entry for name, each in members.items() if each.entry.origin == "project"}
        match words:
            case []:
                return self._list()
            case ["reset"]:
                await asyncio.to_thread(trust.reset, self._root)
                return await self._changed("No server of this project is approved or rejected now.")
            case ["approve-all"]:
                chosen = list(entries.values())
            case ["approve" | "reject", name] if name in entries:
                chosen = [entries[name]]
            case ["approve" | "reject", name]:
                raise invalid_arguments(f"{name[:80]!r} is not a server of {path_of('project', self._root)}.")
            case _:
                return None
        await asyncio.to_thread(trust.decide, chosen, self._root, approve=words[0] != "reject")
        names = ", ".join(entry.name for entry in chosen) or "nothing, since this project has no servers"
        return await self._changed(f"{'Rejected' if words[0] == 'reject' else 'Approved'} {names}.")

    async def _login(self, name: str) -> Report:
        async def show(url: str) -> None:
            self._dialog.notify(f"To sign in to {name}, open this address on this machine:\n{url}")
            open_browser(url)

        async with libfx.McpClient(resolve(self._remote(name), self._root, open_url=show)) as client:
            await client.sign_in()
        return await self._changed(f"Signed in to {name}.")

    async def _logout(self, name: str) -> Report:
        entry = self._remote(name)
        secret = Tokens(name).secret
        if not secret.exists():
            return Report({"kind": "mcp", "changed": False}, f"You were not signed in to {name}.")
        try:
            await libfx.McpClient(resolve(entry, self._root)).sign_out()
        finally:
            await asyncio.to_thread(secret.delete)
        return await self._changed(f"Signed out of {name}.")

    async def _changed(self, text: str) -> Report:
        self._launch.reload()
        try:
            await self._hub.reload(self._root)
        except ConfigError as error:
            raise ConfigError(f"{text} The servers were not reloaded, and run on as before. {error}".strip()) from None
        return Report({"kind": "mcp", "changed": True}, text)

    def _member(self, name: str) -> Member:
        roster = self._hub.roster(self._root)
        if name not in roster.members:
            known = f"There are: {', '.join(roster.members)}." if roster.members else "There are none."
            raise invalid_arguments(" ".join([f"There is no MCP server {name[:80]!r}.", known, *roster.problems]))
        return roster.members[name]

    def _configured(self, name: str) -> Entry:
        entry = self._member(name).entry
        if entry.origin == "client":
            raise invalid_arguments(f"{name} is the editor's server. Change it in the editor's settings.")
        return entry

    def _remote(self, name: str) -> Entry:
        entry = self._configured(name)
        if entry.origin == "project":
            raise invalid_arguments(
                f"A project's server gets no stored credentials. Add {name} to your own with `fx mcp add`."
            )
        if entry.fields.type == "stdio" or entry.fields.bearer_token_env:
            raise invalid_arguments(
                f"{name} has no sign-in: it is a program on this machine, or has a token of its own."
            )
        return entry


def _written(value: Any) -> str:
    """A field's value as text, with nothing invisible in it."""
    text = shlex.join(map(str, value)) if isinstance(value, list) else str(value)
    return text if text.isprintable() else ascii(text)


def _count(tools: int | None) -> str:
    return "" if tools is None else counted(tools, "tool")
