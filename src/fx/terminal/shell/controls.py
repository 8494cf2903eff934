"""Sends each key to a panel, to the shell itself or to the composer."""

import asyncio
import contextlib
import os
import re
import shlex
from collections.abc import Awaitable, Callable, Coroutine
from typing import TYPE_CHECKING, Any

import libfx
from fx.config.settings import MODES
from fx.terminal.shell.commands import run_command
from fx.terminal.shell.keys import Decoder, Key
from fx.terminal.shell.lines import SLOW_SECONDS
from fx.terminal.shell.questions import HistorySearch

if TYPE_CHECKING:
    from fx.terminal.shell.shell import Shell

CLEAR_SECONDS = 0.5
EXIT_SECONDS = 3
_COMMANDS = {"ctrl+o": "transcript", "ctrl+p": "model", "ctrl+x": "subagents"}
_LEAVE, _CLEAR = "Ctrl+C again to leave", "Esc again to clear"


class Controls:
    def __init__(self, shell: "Shell") -> None:
        self.hint_until = 0.0
        self._hint = ""
        self._shell = shell
        self._loop = asyncio.get_running_loop()
        self._decoder = Decoder()
        self._keys: asyncio.Queue[Key] = asyncio.Queue()
        self._settling: asyncio.TimerHandle | None = None
        self._interrupted_at = -1.0
        self._command: asyncio.Task[None] | None = None
        """The latest that a key has started."""
        self._actions: dict[str, Callable[[], Awaitable[None]]] = {
            "escape": self._on_escape,
            "shift+tab": self._next_mode,
            "ctrl+g": self._edit,
            "ctrl+r": self._search,
            "ctrl+v": self._paste_image,
        }

    @property
    def hint(self) -> str:
        """What pressing the last key again would do, for as long as it would."""
        return self._hint if self._loop.time() < self.hint_until else ""

    def feed(self, text: str) -> None:
        if self._settling:
            self._settling.cancel()
        self._take(self._decoder.feed(text))
        if patience := self._decoder.patience:
            self._settling = self._loop.call_later(patience, lambda: self._take(self._decoder.settle()))

    async def serve(self) -> None:
        while True:
            key = await self._keys.get()
            with self._shell.guarded():
                await self._press(key)
            self._shell.display.refresh(at_once=True)

    def _take(self, keys: list[Key]) -> None:
        for key in keys:
            if key.name == "background":
                self._shell.chrome.hear_background(key.text)
            elif key.name == "place":
                self._shell.display.hear_place(key.text)
            else:
                self._keys.put_nowait(key)

    async def _press(self, key: Key) -> None:
        shell = self._shell
        composer = self._shell.composer
        if key.name not in ("ctrl+c", "escape"):
            self._hint = ""
        if key.name == "ctrl+z":
            with shell.display.hidden():
                shell.terminal.suspend()
        elif key.name == "ctrl+l":
            shell.display.redraw()
        elif key.name == "ctrl+c":
            self._on_ctrl_c()
        elif panel := shell.panels.taker(key):
            try:
                if key.name == "escape":
                    panel.leave()
                else:
                    panel.press(key)
            except Exception as error:
                panel.result.set_exception(error)
            if panel.result.done():
                await self._wait_for_panel()
        elif key.name in self._actions:
            await self._actions[key.name]()
        elif key.name in _COMMANDS and not composer.completion.menu.items:
            await self._start(run_command(shell, _COMMANDS[key.name]))
        elif key.name == "ctrl+d" and not (composer.editor.text or shell.busy or shell.lines.is_running):
            if shell.lines.waiting:
                shell.lines.add("/quit", "/")
            else:
                shell.quit()
        else:
            await self._type(key)

    async def _type(self, key: Key) -> None:
        shell = self._shell
        if key.name == "paste" and await self._attach_dropped(key.text):
            return
        if await shell.composer.press(key):
            shell.lines.submit()
            await self._wait_for_panel()
        if shell.composer.editor.text or shell.panels.is_asking:
            shell.panels.typed()
        else:
            shell.panels.quiet_at = 0

    async def _attach_dropped(self, text: str) -> bool:
        """A file that is dropped on a terminal arrives as a paste of its path, quoted for a shell."""
        is_for_command = self._shell.composer.editor.text.startswith(("/", "!"))
        if not is_for_command and re.fullmatch(r"(?i)['\"]?/.{1,4096}\.(png|jpe?g|gif|webp)['\"]? ?", text):
            from fx.terminal.shell.attachments import attach_file

            with contextlib.suppress(ValueError, libfx.FxError):
                [path] = [text] if os.path.isfile(text) else shlex.split(text)
                await attach_file(self._shell, path)
                return True
        return False

    async def _start(self, command: Coroutine[Any, Any, None]) -> None:
        self._command = self._shell.spawn(command)
        await self._wait_for_panel()

    async def _wait_for_panel(self) -> None:
        """The keys typed after a command are its panel's. So they wait until it opens one, ends, or proves slow."""
        shell = self._shell

        def is_under_way() -> bool:
            return shell.lines.may_open_panel or bool(self._command and not self._command.done())

        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(SLOW_SECONDS):
                while shell.panels.is_closing or (is_under_way() and not shell.panels.opened):
                    shell.changed.clear()
                    await shell.changed.wait()

    def _on_ctrl_c(self) -> None:
        shell = self._shell
        composer = self._shell.composer
        if panel := shell.panels.opened:
            panel.abandon()
        elif self.hint == _LEAVE:
            shell.quit()
        else:
            if not self._interrupt():
                shell.turns.withdraw_offer()
                composer.set("")
                composer.images.clear()
            self._show_hint(_LEAVE, EXIT_SECONDS)

    async def _on_escape(self) -> None:
        composer = self._shell.composer
        if composer.completion.menu.items:
            composer.completion.close()
        elif self._loop.time() < self._interrupted_at + 1:
            pass  # A second press must not stop the steer that the first let through.
        elif self._interrupt():
            self._interrupted_at = self._loop.time()
        elif self.hint == _CLEAR:
            composer.set("")
            self._hint = ""
        elif composer.editor.text:
            self._show_hint(_CLEAR, CLEAR_SECONDS)

    def _interrupt(self) -> bool:
        if self._shell.lines.cancel():
            return True
        self._shell.turns.interrupt()
        return self._shell.busy

    async def _next_mode(self) -> None:
        chat = self._shell.chat
        chat.mode = MODES[(MODES.index(chat.mode) + 1) % len(MODES)]
        if chat.mode == "yolo":
            self._show_hint("Nothing is asked or sandboxed", EXIT_SECONDS)

    async def _edit(self) -> None:
        from fx.terminal.shell.desktop import edit

        shell = self._shell
        with shell.display.hidden():
            text = await edit(shell.terminal, shell.composer.text)
        shell.composer.set(text)

    async def _paste_image(self) -> None:
        from fx.terminal.shell.attachments import attach_clipboard

        await attach_clipboard(self._shell)

    async def _search(self) -> None:
        async def search() -> None:
            composer = self._shell.composer
            composer.recall(await self._shell.show(HistorySearch(composer.history.entries())))

        await self._start(search())

    def _show_hint(self, hint: str, seconds: float) -> None:
        self._hint = hint
        self.hint_until = self._loop.time() + seconds
