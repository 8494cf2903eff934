"""What the user has sent, dealt with one line at a time: a prompt, a slash command or a `!command`."""

import asyncio
import time
from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING

import libfx
from fx.commands.slash.words import read_command
from fx.terminal.shell.commands import run_command
from fx.terminal.shell.composer import Image
from fx.terminal.shell.opening import RAIL
from fx.terminal.streams import inert
from fx.terminal.views.call import output_rows
from fx.terminal.views.wrap import wrapped

if TYPE_CHECKING:
    from fx.terminal.shell.shell import Shell

SLOW_SECONDS = 0.5
OUTPUT_ROWS = 6


class Lines:
    """Lines wait here for start-up, and for the command before them. They do not wait for a turn."""

    def __init__(self, shell: "Shell") -> None:
        self.output: list[str] = []
        """The latest lines of the `!command` that is running."""
        self.slow_at = 0.0
        """When the line in hand will count as slow, by the loop's clock."""
        self._shell = shell
        self._queue: deque[tuple[str, str, Sequence[Image]]] = deque()
        self._kind = ""
        self._grown = asyncio.Event()
        self._running: asyncio.Task[None] | None = None

    @property
    def waiting(self) -> list[str]:
        return [text for _, text, _ in self._queue]

    @property
    def is_running(self) -> bool:
        return self._running is not None

    @property
    def may_open_panel(self) -> bool:
        """Whether lines are being dealt with, and are not held up by start-up or a `!command`."""
        return self._shell.ready.done() and (self._kind != "!" if self._running else bool(self._queue))

    @property
    def hint(self) -> str:
        return "Running: Esc stops it" if self.is_running and asyncio.get_running_loop().time() >= self.slow_at else ""

    def submit(self) -> None:
        """Take the draft. Only what was typed makes it a command: a long paste never does."""
        composer = self._shell.composer
        typed = composer.editor.text
        kind = _kind_of(typed)
        images = [] if kind else composer.images.copy()
        if composer.text.strip() or images:
            del composer.images[: len(images)]
            self.add(composer.take(), kind, images)

    def add(self, text: str, kind: str = "", images: Sequence[Image] = (), *, first: bool = False) -> None:
        """`kind` is "/", "!", or empty for a prompt."""
        self._queue.insert(0 if first else len(self._queue), (kind, text, images))
        self._grown.set()

    def cancel(self) -> bool:
        """Stop the line in hand, and give those that wait back to the composer. False if there was none."""
        if not (self._running or self._queue):
            return False
        while self._queue:
            _, text, images = self._queue.pop()
            self._shell.composer.put_back(text)
            self._shell.composer.images[:0] = images
        if self._running:
            self._running.cancel()
        return True

    async def serve(self) -> None:
        while True:
            while not self._queue:
                self._grown.clear()
                await self._grown.wait()
            self.slow_at = asyncio.get_running_loop().time() + SLOW_SECONDS
            self._kind, text, images = self._queue.popleft()
            self._running = self._shell.spawn(self._handle(self._kind, text, images))
            await asyncio.wait([self._running])
            if self.hint and self._shell.chat.settings.notifications.max:
                self._shell.display.ring()
            self._running = None
            self.slow_at = 0
            self._shell.refresh()

    async def _handle(self, kind: str, text: str, images: Sequence[Image]) -> None:
        shell = self._shell
        shell.turns.withdraw_offer()
        if not kind:
            shell.turns.send(text, images)
            return
        command = read_command(text)
        echo = "/plan" if command and command[0] == "plan" else text.strip()  # Its task is shown as a prompt.
        shell.print(["", *wrapped(echo, shell.theme, shell.terminal.size[0], "", shell.theme.paint("dim", RAIL))])
        if command:
            try:
                await run_command(shell, *command)
            except libfx.FxError as error:
                if error.code == "UnknownCommand" and not shell.composer.editor.text:
                    shell.composer.put_back(text)
                raise
            shell.servers.look()
        else:
            await self._run(text[1:].strip())

    async def _run(self, command: str) -> None:
        from fx.agent.user_commands import run_for_user

        shell = self._shell
        latest = ""
        began = time.monotonic()

        def show(text: str) -> None:
            nonlocal latest
            latest = (latest + text)[-4096:]
            self.output = output_rows(latest)[-OUTPUT_ROWS:]
            shell.refresh()

        def finish(output: str, ending: str) -> None:
            self.output = []
            if output:
                shell.print(inert(output).split("\n"))
            if ending:
                shell.print([shell.theme.paint("dim", f"{ending} after {time.monotonic() - began:.1f}s")])

        await run_for_user(shell.chat, command, show, finish)


def _kind_of(typed: str) -> str:
    if read_command(typed):
        return "/"
    return "!" if typed.startswith("!") and typed[1:].strip() else ""
