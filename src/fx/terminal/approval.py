"""Asks the person at a terminal whether a call may run."""

import asyncio
import contextlib
import os
import termios

import libfx
from fx.permissions.access import Access
from fx.permissions.gate import Answer, describe
from fx.terminal.streams import Stream

PREVIEW_LINES = 40
_ANSWERS: dict[bytes, Answer] = {b"y": "once", b"yes": "once", b"a": "session", b"always": "session"}


class TerminalAsker:
    def __init__(self, keyboard: int, screen: Stream) -> None:
        self._keyboard = keyboard
        self._screen = screen

    async def __call__(self, access: Access, request: libfx.PermissionRequest) -> Answer:
        where = f"\n  in {access.cwd}" if access.cwd not in ("", ".") else ""
        self._screen.line(f"fx wants to {describe(access)}{where}", "1")
        for sign, style, argument in (("-", "31", "old_string"), ("+", "32", "new_string"), ("+", "32", "content")):
            if text := request.input.get(argument):
                lines = text.removesuffix("\n").split("\n")
                self._screen.line("\n".join(f"  {sign}{line}" for line in lines[:PREVIEW_LINES]), style)
                if len(lines) > PREVIEW_LINES:
                    self._screen.line(f"  ... and {len(lines) - PREVIEW_LINES} more lines")
        if request.input.get("replace_all"):
            self._screen.line("  everywhere in the file")
        with contextlib.suppress(termios.error):
            termios.tcflush(self._keyboard, termios.TCIFLUSH)  # Keys typed before the question don't answer it.
        self._screen.raw("Allow it? [y]es, [a]lways in this run, [N]o: ")
        line = b""
        try:
            line = await self._read_line()
        finally:
            if not line.endswith(b"\n"):  # After Ctrl+C or Ctrl+D, the cursor is still on the question's line.
                self._screen.raw("\n")
        return _ANSWERS.get(line.strip().lower(), "no")

    async def _read_line(self) -> bytes:
        loop, ready = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(self._keyboard, ready.set)
        try:
            await ready.wait()
        finally:
            loop.remove_reader(self._keyboard)
        with contextlib.suppress(OSError):  # The terminal has closed.
            return os.read(self._keyboard, 4096)
        return b""
