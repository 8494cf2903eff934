"""The shell: its parts, its life from start to end, and what its commands may ask of it."""

import asyncio
import contextlib
from collections.abc import Coroutine, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import libfx
from fx.agent.chat import NOT_SET_UP, Chat
from fx.agent.context import scope_of
from fx.agent.launch import Launch
from fx.commands.dialog import NoAnswer
from fx.commands.report import failure_text
from fx.config.choice import Choice
from fx.terminal.shell.asking import Asking
from fx.terminal.shell.chrome import Chrome
from fx.terminal.shell.commands import slash_menu
from fx.terminal.shell.composer import Composer
from fx.terminal.shell.controls import Controls
from fx.terminal.shell.display import Display
from fx.terminal.shell.history import History
from fx.terminal.shell.lines import Lines
from fx.terminal.shell.mentions import Mentions
from fx.terminal.shell.opening import GREETING, NAME
from fx.terminal.shell.panel import Panel, Panels
from fx.terminal.shell.questions import Ask, Choose
from fx.terminal.shell.scenes import compose
from fx.terminal.shell.sequences import ASK_BACKGROUND
from fx.terminal.shell.servers import ServerWatch
from fx.terminal.shell.skill_menu import skill_menu
from fx.terminal.shell.terminal import Terminal
from fx.terminal.shell.turns import Turns
from fx.terminal.streams import inert
from fx.terminal.views.conversation import Conversation
from fx.terminal.views.parts import answer_lines, notice_lines
from fx.terminal.views.theme import choose_theme
from libfx.host import Archive, Clock, Observer

T = TypeVar("T")


class Shell:
    """Holds the parts, which reach each other through it.

    It is its commands' `Dialog`, and its terminal's `Listener`.
    """

    interactive = True

    def __init__(self, terminal: Terminal, launch: Launch, durability: libfx.Durability) -> None:
        self.terminal = terminal
        self.theme = choose_theme(launch.settings().theme, terminal.environment)
        self.ready: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        """Done when start-up is, or the shell ends."""
        self.changed = asyncio.Event()
        """Set whenever something is printed or needs redrawing."""
        self.display = Display(terminal, lambda columns, rows: compose(self, columns, rows))
        self.panels = Panels(self.refresh)
        self.turns = Turns(self)
        self.asking = Asking(self)
        asker = launch.host.asker or self.asking.approve
        self.chat = Chat(launch, durability, asker=asker, inquirer=self.asking.inquire, warn=self.warn)
        self.conversation = Conversation(self.theme, *terminal.size)
        self._mentions = Mentions(self.chat.policy)
        history = History(scope_of(launch.workspace), is_saved=self.chat.settings.prompt_history.enabled)
        sources = [
            slash_menu(lambda: self.chat.settings.slash_menu_categories),
            self._mentions.source,
            skill_menu(self.chat),
        ]
        self.composer = Composer(history, sources, self.refresh)
        self.chrome = Chrome(self)
        self.lines = Lines(self)
        self.controls = Controls(self)
        self.servers = ServerWatch(self)
        self._observer = Observer(launch.host.on_event, None, Clock())
        self._tasks: set[asyncio.Task[None]] = set()
        self._reported: set[type[Exception]] = set()
        self._exit: asyncio.Future[int] = asyncio.get_running_loop().create_future()

    async def run(self, *, session: str | None = None, command: str = "", prompt: str = "") -> int:
        """Serve the user until they leave, and give the exit code. `command` and then `prompt` go first."""
        if not self.chat.settings.startup_scrollback:
            self.display.screen.control("\x1b[H\x1b[2J")
        self.print([self.theme.paint("bold", NAME) + self.theme.paint("dim", GREETING)])
        if command:
            self.lines.add(f"/{command}", "/")
        if prompt:
            self.lines.add(prompt)
        with self.terminal.listening(self), self.display.shown():
            if self.chrome.is_light is None:
                self.display.screen.control(ASK_BACKGROUND)
            servers = self.spawn(self.controls.serve()), self.spawn(self._serve(session))
            try:
                return await self._exit
            finally:
                for server in servers:
                    server.cancel()
                await self._close()

    @property
    def busy(self) -> bool:
        """Whether a turn is running."""
        return self.turns.work is not None

    def print(self, lines: Sequence[str]) -> None:
        """Add styled lines to the scrollback. Whatever they quote must be `inert` already."""
        self.display.print(lines)
        self.changed.set()

    def say(self, text: str) -> None:
        """A command's answer, wrapped to the screen."""
        self.print(answer_lines(self.theme, self.terminal.size[0], text))

    notify = say  # As a `Dialog`.

    def warn(self, text: str) -> None:
        self.print(notice_lines(self.conversation, text))

    def refresh(self) -> None:
        self.changed.set()
        self.display.refresh()

    async def ask(self, question: str, *, secret: bool = False) -> str:
        return await self.show(Ask(question, secret=secret))

    async def choose(self, question: str, options: Mapping[str, str], default: str | None = None) -> str:
        return await self.show(Choose(question, options, default))

    async def show(self, panel: Panel[T]) -> T:
        """Raises NoAnswer if the user leaves it, which ends a command without a word."""
        return await self.panels.show(panel)

    async def open(self, session: str | None) -> None:
        """Go to a stored session and redraw it, or to a new one."""
        self._require_idle()
        conversation = Conversation(self.theme, *self.terminal.size)
        cursor = 0
        info = None
        was_planning = False
        if session:
            async with Archive(self.chat.durability) as archive:
                info, cursor = await archive.describe(session), await archive.head(session)
                self.print(await conversation.recall(archive, session, cursor))
                was_planning = await archive.was_plan_only(session, conversation.last_prompt)
        self.chat.planning |= was_planning
        self.chat.open(session)
        self.conversation, self.turns.cursor = conversation, cursor
        if info and info.unfinished:
            self.print([""])
            self.warn("The last turn is unfinished. /continue finishes it; a new prompt closes it and keeps its steps.")
        self.chrome.apply()
        self.chrome.reread()
        if was_planning and info and not info.unfinished and info.stop_reason == "end_turn":
            await self.turns.offer_again()

    async def use(self, choice: Choice | None = None) -> None:
        """Switch model or provider: by default, to what the settings now say."""
        self._require_idle()
        await self.chat.use(choice)
        self.chrome.apply()

    def reload(self) -> None:
        """Follow the settings as they now are."""
        self.chat.reload()
        self.chrome.apply()
        self.chrome.reread()

    def send(self, text: str) -> None:
        """Send a prompt, or steer the running turn."""
        self.turns.send(text)

    def resume(self) -> None:
        """Go on with the last turn, if it was cut or stopped."""
        self._require_idle()
        self.turns.resume()

    def quit(self) -> None:
        self.on_close(0)

    def spawn(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[None]:
        """Run it as a task, which ends with the shell at the latest. If it fails, the user is told."""

        async def guarded() -> None:
            with self.guarded():
                await work
            self.refresh()

        task = asyncio.create_task(guarded())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: work.close())  # It may have been cancelled before it began.
        return task

    @contextlib.contextmanager
    def guarded(self, *, once: bool = False) -> Iterator[None]:
        """Show any error, and let the shell go on. `once` is for a view, which would fail again in every frame."""
        try:
            yield
        except NoAnswer:
            pass
        except Exception as error:
            if not (once and type(error) in self._reported):
                self.report(error)
            if once:
                self._reported.add(type(error))

    def report(self, error: BaseException) -> None:
        text = failure_text(error)
        if not isinstance(error, libfx.FxError | OSError):
            text = f"fx has a fault: {type(error).__name__}: {text}. Your work is saved."
        self.print(notice_lines(self.conversation, text, "error"))
        self.on_fault(error)

    def on_fault(self, error: BaseException) -> None:
        """Tell the program that embeds the shell."""
        info = libfx.ErrorInfo(type(error).__name__, str(error), str(getattr(error, "code", "")))
        self._observer.event("ui.error", session_id=self.chat.id, error=info)

    def on_input(self, text: str) -> None:
        self.controls.feed(text)

    def on_resize(self) -> None:
        self.display.screen.forget()
        self.display.refresh(at_once=True)

    def on_close(self, exit_code: int) -> None:
        if not self._exit.done():
            self._exit.set_result(exit_code)

    async def _serve(self, session: str | None) -> None:
        for warning in self.chat.settings.warnings:
            self.warn(warning)
        with self.guarded():
            try:
                await self.use()
            except libfx.FxError as error:
                if error.code not in NOT_SET_UP or self.terminal.environment.get("FX_SKIP_ONBOARDING"):
                    raise
                self.lines.add("/setup", "/", first=True)
        with self.guarded():
            if session:
                await self.open(session)
            else:
                self.chrome.apply()
        self._become_ready()
        self.servers.look()
        self.refresh()
        await self.lines.serve()

    def _become_ready(self) -> None:
        if not self.ready.done():
            self.ready.set_result(None)

    async def _close(self) -> None:
        self._become_ready()
        self._mentions.is_closed = True
        self.composer.take()  # The history keeps a draft that was never sent.
        self.lines.cancel()
        has_stopped = await self.turns.stop()
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=2)
        with self.guarded():
            await self.chat.close(wait=has_stopped)
        await self._observer.finish()
        if (self.chrome.is_saved or self.turns.cursor) and not self.chat.launch.host.durability:
            self.print(["", self.theme.paint("dim", f"To go on: fx --resume {inert(self.chat.id)}")])

    def _require_idle(self) -> None:
        if self.busy:
            raise libfx.FxError("That must wait for the turn to end. Esc interrupts it.", code="SessionBusy")
        if self.turns.errands:
            raise libfx.FxError("That must wait for a subagent that is working. Ctrl+X stops it.", code="SessionBusy")
