"""The shell, as its commands see it."""

import asyncio
import contextlib
import time
from collections.abc import Coroutine, Mapping, Sequence
from importlib import import_module
from typing import Any, TypeVar

import libfx
from fx.agent.chat import Chat
from fx.agent.launch import Launch
from fx.commands.dialog import NoAnswer
from fx.config.choice import Choice
from fx.permissions.questions import Answer, Question
from fx.terminal.shell.editor import Editor
from fx.terminal.shell.keys import Decoder, Key
from fx.terminal.shell.panel import Panel
from fx.terminal.shell.questions import Ask, Choose
from fx.terminal.shell.screen import Frame, Screen
from fx.terminal.shell.terminal import Terminal
from fx.terminal.slash.table import COMMANDS
from fx.terminal.streams import inert
from fx.terminal.views.conversation import Conversation
from fx.terminal.views.status import Status, status_line
from fx.terminal.views.theme import Theme
from libfx.host import Archive, new_id

T = TypeVar("T")


class Shell:
    """It is a `Dialog` too."""

    interactive = True

    def __init__(self, terminal: Terminal, launch: Launch, durability: libfx.Durability) -> None:
        self.terminal = terminal
        self.theme = Theme(color=not terminal.environment.get("NO_COLOR"))
        self.chat = Chat(launch, durability, asker=self._approve, warn=self.warn)
        self.conversation = Conversation(self.theme, terminal.size[0])
        self.busy = False
        """Whether a turn is running."""
        self._screen, self._keys, self._editor = Screen(terminal.write), Decoder(), Editor()
        self._final = ["fx · /help for commands"]
        self._panels: list[Panel[Any]] = []
        self._tasks: set[asyncio.Task[None]] = set()
        self._following: asyncio.Task[None] | None = None
        self._exit: asyncio.Future[int] = asyncio.get_running_loop().create_future()

    def print(self, lines: Sequence[str]) -> None:
        """Add styled lines to the scrollback. Whatever they quote must be `inert` already."""
        self._final += lines
        self.refresh()

    def notify(self, text: str) -> None:
        self.print(inert(text).split("\n"))

    def warn(self, text: str) -> None:
        self.print([self.theme.paint("warning", line) for line in inert(text).split("\n")])

    async def ask(self, question: str, *, secret: bool = False) -> str:
        return await self.show(Ask(question, secret=secret))

    async def choose(self, question: str, options: Mapping[str, str], default: str | None = None) -> str:
        return await self.show(Choose(question, options, default))

    async def show(self, panel: Panel[T]) -> T:
        """Raises NoAnswer if the user leaves it, which ends a command without a word."""
        self._panels.append(panel)
        try:
            self.refresh()
            return await panel.result
        finally:
            self._panels.remove(panel)
            self.refresh()

    async def open(self, session: str | None) -> None:
        """Go to a stored session and redraw it, or to a new one."""
        self.chat.id, cursor = session or new_id(), 0
        self.conversation = Conversation(self.theme, self.terminal.size[0])
        if session:
            cursor = (await self.chat.session.snapshot()).cursor
            async with Archive(self.chat.durability) as archive:
                self.print(await self.conversation.recall(archive, session, cursor))
        self._cursor = cursor
        self._listen()

    async def use(self, choice: Choice | None = None) -> None:
        """Switch model or provider: by default, to what the settings now say."""
        await self.chat.use(choice)
        self._listen()

    def send(self, text: str) -> None:
        """Send a prompt, or steer the running turn."""
        if self.busy:
            self._spawn(self.chat.session.steer(text))
        else:
            self.chat.session.prompt(text, plan_mode=self.chat.planning)

    def quit(self) -> None:
        self.on_close(0)

    def refresh(self) -> None:
        columns, rows = size = self.terminal.size
        if self._panels:
            frame = self._panels[-1].draw(self.theme, columns, rows)
        else:
            status = Status(mode=self.chat.mode, model=self.chat.choice.model.id if self.chat.choice else "")
            frame = self._editor.draw("┃ ", columns, 10).over([status_line(status, self.theme, columns)])
        final, self._final = self._final, []
        if not (self._panels and self._panels[-1].fullscreen):
            frame = frame.under([*self.conversation.live(time.time(), rows // 2), ""])
        self._screen.draw(final, frame, size)

    async def run(self) -> int:
        self._cursor = 0
        with self.terminal.listening(self):
            await self._guard(self.use())
            self.refresh()
            code = await self._exit
            for task in self._tasks:
                task.cancel()
            await self.chat.close()
            self._screen.draw([], Frame([]), self.terminal.size)
            return code

    def on_input(self, text: str) -> None:
        for key in self._keys.feed(text) + self._keys.settle():
            self._press(key)
        self.refresh()

    def on_resize(self) -> None:
        self.conversation.columns = self.terminal.size[0]
        self.refresh()

    def on_close(self, exit_code: int) -> None:
        if not self._exit.done():
            self._exit.set_result(exit_code)

    def _press(self, key: Key) -> None:
        if panel := next((panel for panel in reversed(self._panels) if not panel.result.done()), None):
            panel.leave() if key.name in ("escape", "ctrl+c") else panel.press(key)
        elif key.name in ("ctrl+c", "ctrl+d"):
            self.quit()
        elif key.name == "enter":
            self._spawn(self._submit(self._editor.text))
            self._editor.set("")
        else:
            self._editor.press(key)

    async def _submit(self, text: str) -> None:
        name, _, words = text.partition(" ")
        for command in COMMANDS:
            if name.startswith("/") and name[1:] in (command.name, *command.aliases):
                module, _, function = command.handler.partition(":")
                await getattr(import_module(f"fx.terminal.slash.{module}"), function)(self, words.strip())
                return
        self.send(text)

    async def _approve(self, question: Question) -> Answer:
        return Answer("once" if await self.choose("Allow it?", {"yes": "", "no": ""}) == "yes" else "no")

    def _listen(self) -> None:
        async def follow() -> None:
            async with contextlib.aclosing(self.chat.session.stream(self._cursor)) as events:
                async for event in events:
                    self._cursor, self.busy = event.cursor, not isinstance(event, libfx.TurnEnd)
                    self.print(self.conversation.add(event, time.time()))

        if self._following:
            self._following.cancel()
        self._following = self._spawn(follow())

    def _spawn(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[None]:
        self._tasks.add(task := asyncio.create_task(self._guard(work)))
        task.add_done_callback(self._tasks.discard)
        return task

    async def _guard(self, work: Coroutine[Any, Any, object]) -> None:
        try:
            await work
        except NoAnswer:
            pass
        except Exception as error:
            self.warn(str(error) if isinstance(error, libfx.FxError) else repr(error))
        self.refresh()
