"""MCP in the shell: asks about a project's servers, and says when one needs attention."""

import asyncio
import contextlib
from collections.abc import Mapping
from typing import TYPE_CHECKING

from fx.agent.launch import has_mcp_file
from fx.commands.dialog import NoAnswer
from fx.config.document import ConfigError
from fx.terminal.shell.menu import Item
from fx.terminal.shell.popups import ReviewPopup
from fx.terminal.views.theme import Theme
from fx.terminal.views.wrap import wrapped

if TYPE_CHECKING:
    from fx.mcp.member import Member
    from fx.terminal.shell.shell import Shell

_UNDECIDED = ("unapproved", "changed")
_WELL = ("idle", "ready", "disabled", "rejected")


class ServerWatch:
    """Where there is no MCP file, nothing of MCP is imported."""

    def __init__(self, shell: "Shell") -> None:
        self._shell = shell
        self._root = shell.chat.workspace.root
        self._asked: set[tuple[str, str]] = set()
        self._question: _Trust | None = None
        self._looking: asyncio.Task[None] | None = None

    @property
    def hint(self) -> str:
        if self._looking and self._looking.done():
            with contextlib.suppress(ConfigError):
                roster = self._shell.chat.coder.mcp.roster(self._root)
                ailing = [f"{each.name} {each.state}" for each in roster.members.values() if each.state not in _WELL]
                ailing += ["a file is broken"] * len(roster.problems)
                if ailing:
                    return f"MCP: {ailing[0]}" if len(ailing) == 1 else f"MCP: {len(ailing)} need attention"
        return ""

    def look(self) -> None:
        """At start-up, and after a command, which may have added a server or read the files again."""
        if self._looking and self._question and not self._question.result.done():
            self._looking.cancel()  # The command may have answered it.
        elif self._looking and not self._looking.done():
            return
        if self._shell.chat.choice and has_mcp_file(self._root):
            self._looking = self._shell.spawn(self._ask_all())

    async def _ask_all(self) -> None:
        from fx.commands.mcp import McpCommand

        shell = self._shell
        launch = self._shell.chat.launch
        # A hub of its own warns of nothing, and approves an entry as it showed it, whatever is reloaded meanwhile.
        hub = launch.mcp_hub()
        servers = McpCommand(launch, hub, shell)
        try:
            while member := next(filter(self._needs_asking, hub.roster(self._root).members.values()), None):
                shown = await servers.run(["show", member.name])
                choice = ""
                assert shown
                self._question = _Trust(member.name, member.state, shown.data["entry"])
                with contextlib.suppress(NoAnswer):
                    choice, _ = await shell.asking.pop_up(self._question)
                self._asked.add((member.name, member.entry.fingerprint))
                if choice and (done := await servers.run(["trust", choice, member.name])):
                    await shell.chat.coder.mcp.reload(self._root)
                    shell.notify(f"\n{done.text}")
        finally:
            await hub.close()

    def _needs_asking(self, member: "Member") -> bool:
        return member.state in _UNDECIDED and (member.name, member.entry.fingerprint) not in self._asked


class _Trust(ReviewPopup):
    """Asks about a project's server. This comes up at start-up, so a stray Enter must give the harmless answer."""

    takes_note = False

    def __init__(self, name: str, state: str, entry: Mapping[str, str]) -> None:
        options = [
            Item("", "Not now"),
            Item("approve", "Yes, in this project"),
            Item("reject", "No, and do not ask again"),
        ]
        super().__init__("Allow it?", options, leaving="Esc is not now")
        what = "has changed since you approved it" if state == "changed" else "is not approved yet"
        self._heading = f"This project's MCP server {name} {what}"
        self._entry = entry

    def describe(self, theme: Theme, columns: int) -> tuple[list[str], list[str]]:
        head = wrapped(self._heading, theme, columns, "bold")
        if "command" in self._entry:
            head += wrapped("A program runs as you, outside the sandbox.", theme, columns, "dim")
        text = "\n".join(f"{key}: {value}" for key, value in self._entry.items())
        return head, wrapped(text, theme, columns, "code", "  ", words=False)
