"""Picks a saved session, by its title or by anything that was said in it."""

import asyncio
import os
import time
from collections.abc import Callable, Sequence

import libfx
from fx.agent.context import scope_of, workspace_of
from fx.commands.session_search import Hit, SessionSearch
from fx.terminal.shell.keys import Key
from fx.terminal.shell.shell import Shell
from fx.terminal.slash.picker import Picker, Row
from fx.workspace.paths import Workspace
from libfx.host import Archive, counted

MOST = 200
"""It stops looking once it has this many. An older one is found by typing more."""
_UNITS = (("y", 365 * 86_400), ("d", 86_400), ("h", 3600), ("m", 60))


async def pick_session(shell: Shell, archive: Archive, action: str, query: str = "", *, but: str = "") -> str:
    """The id of the one that the user picks. `action` says what Enter does with it. Raises NoAnswer."""
    picker = SessionPicker(SessionSearch(archive), shell.chat.workspace, query, shell.refresh, but)
    picker.keys = (f"Enter {action}", "Tab folders", "↑↓ move", "Esc close")
    try:
        return await shell.show(picker)
    finally:
        await picker.stop()


class SessionPicker(Picker):
    """Sessions are listed as they are found, so the wait for the first does not grow with their number."""

    def __init__(
        self, search: SessionSearch, workspace: Workspace, query: str, redraw: Callable[[], None], but: str = ""
    ) -> None:
        super().__init__("", query=query)
        self._search = search
        self._but = but
        self._home = scope_of(workspace)
        self._everywhere = False
        self._redraw = redraw
        self._looking: asyncio.Task[None] | None = None
        self.on_query()

    async def stop(self) -> None:
        if self._looking:
            self._looking.cancel()
            await asyncio.wait([self._looking])

    def matches(self) -> Sequence[Row]:
        return self.rows

    def on_query(self) -> None:
        if self._looking:
            self._looking.cancel()
        self.title = "Sessions in all folders" if self._everywhere else "Sessions in this folder"
        self.rows = []
        self.is_loading = True
        self.update()
        self._looking = asyncio.create_task(self._look())

    def press(self, key: Key) -> None:
        if key.name == "tab":
            self._everywhere = not self._everywhere
            self.on_query()
        else:
            super().press(key)

    async def _look(self) -> None:
        self.rows = rows = list[Row]()
        try:
            async for hit in self._search.find(self.query, None if self._everywhere else self._home):
                if hit.info.id != self._but:
                    rows.append(self._row(hit))
                if len(rows) == MOST:
                    break
                self._show()
            what = "Nothing matches" if self.query else "No session is saved"
            self.empty = f"{what}." if self._everywhere else f"{what} in this folder. Tab looks in all of them."
        except libfx.FxError as error:
            self.empty = self.warning = str(error)
        self.is_loading = False
        self._show()

    def _show(self) -> None:
        self.update(self.selected and self.selected.key)
        self._redraw()

    def _row(self, hit: Hit) -> Row:
        info = hit.info
        root = workspace_of(hit.info.scope).root if hit.info.scope else ""
        latest = "" if info.preview.startswith(info.title.removesuffix("…")) else info.preview
        detail = hit.excerpt or (os.path.basename(root) if self._everywhere else latest)
        facts = [counted(info.turns, "turn"), "unfinished" if info.unfinished else "", info.id, root]
        note = f"{' · '.join(filter(None, facts))}\n{hit.excerpt or info.preview}"
        return Row(info.id, info.title or "(an image)", detail, _ago(time.time() - info.updated_at), note)


def _ago(seconds: float) -> str:
    return next((f"{int(seconds // size)}{unit} ago" for unit, size in _UNITS if seconds >= size), "now")
