"""One session that an editor has open. Each has a chat of its own, and so its own workspace, model and servers."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Sequence
from datetime import UTC, datetime

from acp import RequestError
from msgspec.structs import replace

import libfx
from fx.acp import commands
from fx.acp.asking import Asking
from fx.acp.calls import McpName
from fx.acp.content import Prompt
from fx.acp.editor import Editor
from fx.acp.errors import invalid
from fx.acp.options import Options
from fx.acp.view import View
from fx.acp.wire import Json, current_request, log
from fx.acp.work import Work
from fx.agent.chat import Chat
from fx.agent.launch import Launch
from fx.agent.store import saved_sessions
from fx.commands.dialog import NoAnswer
from fx.mcp.hub import Attached
from libfx.host import Archive, new_id, one_line, read_memo, write_memo

SYSTEM_PROMPT_MEMO = "fx.acp.system_prompt.v1"
MCP_NAMES_MEMO = "fx.acp.mcp_names.v1"
STOP_SECONDS = 10
HELD_UP_SECONDS = 5
CATALOG_SECONDS = 2
"""How long a session's start waits for a list of models, if it has none from before."""


class Session:
    """Call `start` first, and `close` whether or not that succeeds."""

    options: Options

    def __init__(self, editor: Editor, launch: Launch) -> None:
        self.editor = editor
        self.asking = asking = Asking(self)
        inquirer = asking.inquire if asking.has_forms else None
        # Agents that share one handle on a store must have the same model.
        self.chat = Chat(launch, saved_sessions(), asker=asking.approve, inquirer=inquirer, warn=self.warn)
        self.chat.open(editor.session)
        self.view = View(editor, self.chat)
        self.opened_at = time.time()
        self._work: Work | None = None
        self._warnings = list(self.chat.settings.warnings)
        """They wait for a prompt, since editors expect no message outside one."""
        self._catalog: asyncio.Task[None] | None = None
        self._stored_names: dict[str, McpName] = {}
        self._shown: dict[str, object] = {}
        """What the editor was last told of the things that may change."""

    @property
    def work(self) -> Work | None:
        return self._work if self._work and not self._work.task.done() else None

    async def start(self, servers: Sequence[Attached], *, profile_servers: bool, system_prompt: str | None) -> None:
        """With no `system_prompt`, the stored one holds. A session with one is stored at once."""
        chat = self.chat
        await chat.use(None)
        chat.coder.mcp.attach(servers, profile=profile_servers)
        chat.coder.mcp.roster(chat.workspace.root)
        self.options = Options(chat, log.info)
        self._catalog = asyncio.create_task(self.options.learn_models(self.options.choice.route))
        await asyncio.wait([self._catalog], timeout=0 if self.options.choice.provider.models else CATALOG_SECONDS)
        stored = await read_memo(chat.session, SYSTEM_PROMPT_MEMO)
        if system_prompt not in (None, stored):
            await write_memo(chat.session, SYSTEM_PROMPT_MEMO, system_prompt)
        chat.launch.host = replace(chat.launch.host, addendum=system_prompt or stored or "")

    async def is_listed(self) -> bool:
        """Whether the store files it under a folder, as it does from the first prompt on."""
        info = await self.chat.describe()
        return bool(info and info.scope)

    async def recall(self, *, replay: bool) -> None:
        """Read the stored session. Without `replay`, nothing is shown, and only the last turn is read."""
        names = await read_memo(self.chat.session, MCP_NAMES_MEMO) or {}
        id = self.chat.id
        self._stored_names = {name: McpName(*each) for name, each in names.items()}
        self.view.mcp_names |= self._stored_names
        async with Archive(self.chat.durability) as archive:
            if replay:
                events = await archive.events(id)
                images = await _prompt_images(archive, id, events)
            else:
                events = await archive.latest(id, await archive.head(id), turns=1, records=4096)
                images = {}
        self.view.recall(events, images, replay=replay)

    def opened(self, info: libfx.SessionInfo | None) -> Json:
        """The reply to the request that opened it. An editor may drop updates until it has that."""

        def announce() -> None:
            self.editor.update("available_commands_update", availableCommands=commands.available())
            self.view.spent = info.usage if info else libfx.Usage()
            self._show_info(info)
            self.view.show_usage()
            if info and info.unfinished:
                self.view.show_pause()
            if self._catalog:
                self._catalog.add_done_callback(lambda task: None if task.cancelled() else self.show_options())

        current_request.get().on_reply = announce
        self._shown = {"mode": self.options.mode, "options": self.options.listed()}
        return {"modes": self.options.modes(), "configOptions": self._shown["options"]}

    async def prompt(self, prompt: Prompt, *, steers: bool, continues: bool) -> Json:
        if not (prompt.text or prompt.images or continues):
            raise invalid("The prompt is empty.")
        while (work := self.work) and work.stop.is_set():
            await asyncio.wait([work.task])
        if work and steers:
            return await self._steer(work, prompt)
        if work:
            raise RequestError(-32600, "A turn is running in this session. Wait for it, cancel it, or steer it.")
        self._work = work = Work(lambda: self._run(prompt, continues=continues))
        try:
            return {"stopReason": await work.stop_reason()}
        except asyncio.CancelledError:  # By `$/cancel_request`.
            work.cancel()
            raise

    def cancel(self) -> None:
        if self.work:
            self.work.cancel()

    async def close(self) -> None:
        if self._catalog:
            self._catalog.cancel()
        if work := self.work:
            work.cancel()
            await asyncio.wait([work.task], timeout=STOP_SECONDS)
        await self.chat.close(wait=self.work is None)

    async def send(self, prompt: Prompt) -> None:
        """Run a turn. If that drafts a plan, and the user agrees to it, run that too."""
        chat = self.chat

        async def begin(signal: asyncio.Event) -> libfx.Turn:
            chat.check(has_images=bool(prompt.images))
            if (
                self.view.cursor and await self.chat.describe() is None
            ):  # Its turn would have no history, and go unseen.
                raise libfx.FxError("This session has been deleted. Start another.", code="SessionNotFound")
            input = await prompt.blocks(chat.coder.skills_named(chat.workspace, prompt.text))
            return chat.session.prompt(input, signal=signal, plan_mode=chat.planning)

        plan = await self.follow(begin)
        if plan and plan.status == "draft" and await self._agrees():
            chat.planning = False
            await self.follow(lambda _: chat.session.execute_plan(plan.revision))

    async def follow(self, begin: Callable[[asyncio.Event], Awaitable[libfx.Turn]]) -> libfx.Plan | None:
        """Show a turn to its end. Returns the plan that it wrote, if it ended well."""
        chat = self.chat
        work = self._work
        plan = None
        assert work
        with work.in_turn():
            if self.options.choice is not chat.choice:
                await chat.use(self.options.choice)
            await chat.coder.prepare(chat.workspace, work.stop)
            turn = await begin(work.stop)
            await self._until_stored(turn)
            async with contextlib.aclosing(work.events_of(turn)) as events:
                async for event in events:
                    self.view.add(event)
                    plan = event.plan if isinstance(event, libfx.PlanUpdated) else plan
                    if self.view.mcp_names != self._stored_names:
                        self._stored_names = dict(self.view.mcp_names)
                        await write_memo(chat.session, MCP_NAMES_MEMO, self._stored_names)
        return plan if work.end and work.end.stop_reason == "end_turn" and not work.stop.is_set() else None

    def show_options(self) -> None:
        mode = self.options.mode
        if self._note_change("mode", mode):
            self.editor.update("current_mode_update", currentModeId=mode)
        options = self.options.listed()
        if self._note_change("options", options):
            self.editor.update("config_option_update", configOptions=options)

    def warn(self, text: str) -> None:
        log.warning("%s", one_line(text, 2000))
        if self.work:
            self.view.notice(text)
        else:
            self._warnings.append(text)

    async def _run(self, prompt: Prompt, *, continues: bool) -> None:
        for warning in dict.fromkeys(self._warnings):
            self.view.notice(warning)
        self._warnings = []
        try:
            if continues:
                await self.follow(lambda signal: self._resume(prompt, signal))
            elif command := commands.command_in(prompt.text):
                await commands.run(self, *command, prompt)
            else:
                await self.send(prompt)
        finally:
            self._show_info(await self.chat.describe())
            self.show_options()

    async def _resume(self, prompt: Prompt, signal: asyncio.Event) -> libfx.Turn:
        """Go on with the last turn. Any text of the prompt joins it as a steer."""
        input = prompt.as_steer([])
        turn = await self.chat.resume(signal)
        await self._until_stored(turn)
        if prompt.text:
            await self.chat.session.steer(input, only_joins=True)
        return turn

    async def _steer(self, work: Work, prompt: Prompt) -> Json:
        input = prompt.as_steer(self.chat.coder.skills_named(self.chat.workspace, prompt.text))
        id = new_id()
        self.view.steers[id] = current_request.get().id
        try:
            await work.has_begun.wait()
            if not work.task.done():
                await self.chat.session.steer(input, message_id=id, only_joins=True)
            await asyncio.wait([work.task])
        finally:
            is_unread = id in self.view.steers
            self.view.steers.pop(id, None)
        if is_unread and not work.was_cancelled:
            raise RequestError(-32600, "The turn ended before it read this steer. Send it again, as a prompt.")
        steering = "dropped" if is_unread else "absorbed"
        return {"stopReason": await work.stop_reason(), "_meta": {"fx": {"steering": steering}}}

    async def _until_stored(self, turn: libfx.Turn) -> None:
        waiting = "Waiting for the session. Another fx is probably working in it."
        late = asyncio.get_running_loop().call_later(HELD_UP_SECONDS, self.warn, waiting)
        try:
            await turn.accepted
        finally:
            late.cancel()

    async def _agrees(self) -> bool:
        with contextlib.suppress(NoAnswer):
            options = {"yes": "Yes, carry it out", "no": "No, keep planning"}
            return await self.asking.choose("Go ahead with this plan?", options) == "yes"
        return False

    def _show_info(self, info: libfx.SessionInfo | None) -> None:
        if info is None:
            return
        facts = {"title": info.title or None, "updatedAt": timestamp(info.updated_at)}
        if self._note_change("info", facts):
            self.editor.update("session_info_update", **facts)
        if self.view.spent.cost != info.usage.cost:  # The store counts reviews too.
            self.view.spent = info.usage
            self.view.show_usage()

    def _note_change(self, what: str, value: object) -> bool:
        """Record what the editor is to be told, and return whether it differs from the last time."""
        before = self._shown.get(what)
        self._shown[what] = value
        return before != value


async def _prompt_images(archive: Archive, session: str, events: Sequence[libfx.Event]) -> dict[str, bytes | None]:
    """By SHA-256."""
    images = {}
    for image in (image for event in events if isinstance(event, libfx.TurnStart) for image in event.images):
        with contextlib.suppress(libfx.FxError):  # A lost image must not keep the rest from being shown.
            images[image.sha256] = await archive.image(session, image)
    return images


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
