"""`/subagents` and Ctrl+X: see what the subagents do, and direct them."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import TypeVar

import libfx
from fx.commands.background import show_background, stop_background
from fx.commands.dialog import NoAnswer
from fx.commands.slash.processes import own_jobs
from fx.config.settings import MODES
from fx.terminal.shell.panel import Panel
from fx.terminal.shell.shell import Shell
from fx.terminal.slash.errands import errand
from fx.terminal.slash.picker import Row
from fx.terminal.slash.session_picker import pick_session
from fx.terminal.slash.subagent_views import ChildChat, Manager
from fx.terminal.slash.transcript import by_turn
from fx.terminal.views.figures import spending
from libfx.host import Archive, Child, Children, Profile, counted

T = TypeVar("T")
REFRESH_SECONDS = 0.5
_INHERIT = "inherit"


async def subagents(shell: Shell, words: str) -> None:
    if not shell.chat.coder.delegates:
        raise libfx.FxError("A permission rule denies `subagent`, so there are none.", code="SubagentsOff")
    await _Controller(shell).run()


class _Controller:
    """Fills the manager's list, and carries out what the user orders there."""

    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self._children = Children.of(shell.chat.session, planning=shell.chat.planning)
        self._known: dict[str, Child] = {}
        self._shows_archives = False
        self._new: str | None = None
        """A child that has just been added, and is to be selected."""

    async def run(self) -> None:
        manager = Manager()
        await self._fill(manager)
        serving = self._shell.spawn(self._serve(manager))
        try:
            await self._live(manager, self._fill)
        finally:
            serving.cancel()

    async def _serve(self, manager: Manager) -> None:
        while True:
            action, at = await manager.orders.get()
            try:
                # One that is under way is finished, even if the manager is closed meanwhile.
                if await asyncio.shield(self._act(action, at)):
                    return manager.abandon()
            except NoAnswer:
                pass
            except libfx.FxError as error:
                manager.warning = str(error)
            manager.awaits_dialog &= not manager.orders.empty()
            await self._fill(manager)
            self._shell.refresh()

    async def _act(self, action: str, at: str | None) -> bool:
        """True if the manager is to close."""
        shell = self._shell
        if action == "open" and at == shell.asking.session:
            return True  # Its question comes up.
        if action == "archives":
            self._shows_archives = not self._shows_archives
        elif action == "create":
            await self._create()
        elif action == "attach":
            await self._attach()
        elif at in self._known:
            await self._direct(action, await self._children.describe(at))
        elif at and action == "stop":
            await stop_background(shell.chat.workspace, at, own_jobs(shell.chat))
        elif at and action == "open":
            shell.say(show_background(shell.chat.workspace, at).text)
            return True
        return False

    async def _direct(self, action: str, child: Child) -> None:
        children = self._children
        if action == "open":
            await self._read(child)
        elif action == "message":
            await self._message(child)
        elif action == "stop":
            await children.stop(child.id)
        elif action == "resume" and child.status in ("interrupted", "paused", "failed", "cancelled"):
            errand(self._shell, children, child.id, await children.send(child))
        elif action == "resume":
            raise libfx.FxError(f"{child.name} was not stopped. Press m to give it more work.")
        elif action == "settings":
            await self._configure(child)
        elif action == "archive":
            await children.stop(child.id)
            await children.configure(child, closed=not child.profile.closed)
        elif action == "detach":
            await children.detach(child)

    async def _create(self) -> None:
        if (name := await self._shell.ask("The subagent's name:")) and (text := await self._shell.ask("Its task:")):
            id, receipt = await self._children.create(name, Profile(), text)
            self._new = id
            self._shows_archives = False
            errand(self._shell, self._children, id, receipt)

    async def _attach(self) -> None:
        async with Archive(self._shell.chat.durability) as archive:
            id = await pick_session(self._shell, archive, "attach", but=self._shell.chat.id)
        self._new = (await self._children.attach(id)).id

    async def _message(self, child: Child) -> None:
        if text := await self._shell.ask(f"To {child.name}:"):
            child = await self._children.describe(child.id)  # It may have finished meanwhile.
            receipt = await self._children.send(child, text)
            if not child.is_working:  # Else whoever set it to work is waiting for it.
                errand(self._shell, self._children, child.id, receipt)

    async def _configure(self, child: Child) -> None:
        shell, profile = self._shell, child.profile
        now = {"name": child.name, "model": profile.model, "effort": profile.effort, "mode": profile.mode}
        field = await shell.choose(f"Change what of {child.name}?", {key: now[key] or _INHERIT for key in now})
        if field == "mode":
            modes = dict.fromkeys((_INHERIT, *MODES), "")
            value = await shell.choose("Its mode, which is never above this session's:", modes, profile.mode)
        else:
            value = await shell.ask(f"Its {field}{'' if field == 'name' else ', or nothing to inherit it'}:")
        if field == "name":
            await self._children.configure(child, name=value)
        else:
            await self._children.configure(child, name="", **{field: None if value in ("", _INHERIT) else value})

    async def _read(self, child: Child) -> None:
        shell = self._shell
        head = 0

        async def follow(chat: ChildChat) -> None:
            nonlocal head
            if (latest := await archive.head(child.id)) != head:
                head = latest
                chat.show(by_turn(await archive.events(child.id)) or [[]])

        async with Archive(shell.chat.durability) as archive:
            while True:
                chat = ChildChat(f"{child.name} · {child.id}", [[]], shell.theme, shell.terminal.size)
                head = 0
                await follow(chat)
                await self._live(chat, follow)
                if not chat.wants_to_write:
                    return
                with contextlib.suppress(NoAnswer):
                    await self._message(child)

    async def _live(self, panel: Panel[T], refresh: Callable[..., Awaitable[None]]) -> T:
        async def keep_fresh() -> None:
            while True:
                await asyncio.sleep(REFRESH_SECONDS)
                await refresh(panel)
                self._shell.refresh()

        task = self._shell.spawn(keep_fresh())
        try:
            return await self._shell.show(panel)
        finally:
            task.cancel()

    async def _fill(self, manager: Manager) -> None:
        tree = await self._children.tree()
        self._known = {child.id: child for child, _ in tree}
        rows = [self._row(child, depth) for child, depth in tree if child.profile.closed == self._shows_archives]
        jobs = {id: job.record for id, job in own_jobs(self._shell.chat).items() if job.running}
        if not self._shows_archives:
            rows += [Row(id, id, job.command, "running", job.server_url or "") for id, job in jobs.items()]
        working = sum(child.is_working for child, _ in tree)
        manager.headline = f"{counted(len(tree), 'subagent')}, {working} working · {counted(len(jobs), 'command')}"
        manager.title = "Archived subagents" if self._shows_archives else "Subagents"
        manager.empty = "None is archived." if self._shows_archives else "There are none. Press c to create one."
        manager.show(rows, self._new)
        self._new = None

    def _row(self, child: Child, depth: int) -> Row:
        profile = child.profile
        asks = child.id == self._shell.asking.session
        facts = [profile.model, profile.effort, profile.mode, *spending(child.usage), child.id]
        error = child.error.message if child.error else ""
        more = "Enter shows its question." if asks else error
        status = "awaiting approval" if asks else child.status
        note = f"{' · '.join(filter(None, facts))}\n{more}"
        return Row(child.id, "  " * (depth - 1) + child.name, child.task, status, note)
