"""The user's other programs: their editor, and the clipboard."""

import asyncio
import base64
import contextlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence

import libfx
from fx.terminal.shell.terminal import Terminal

_SECONDS = 5
_PNG_SCRIPT = "the clipboard as «class PNGf»"
# For each desktop: what copies its input, and what prints the clipboard's image.
_MAC = ("pbcopy",), ("osascript", "-e", _PNG_SCRIPT)
_DESKTOPS = {
    "WAYLAND_DISPLAY": (("wl-copy",), ("wl-paste", "--type", "image/png")),
    "DISPLAY": (("xclip", "-selection", "clipboard"), ("xclip", "-selection", "clipboard", "-t", "image/png", "-o")),
}


async def edit(terminal: Terminal, text: str) -> str:
    """The text as the user's editor leaves it. Raises FxError."""
    editor = terminal.environment.get("VISUAL") or terminal.environment.get("EDITOR") or "vi"
    with tempfile.TemporaryDirectory(prefix="fx-") as folder:
        path = os.path.join(folder, "prompt.md")
        with open(path, "w", encoding="utf-8", errors="replace") as file:
            file.write(text)
        if code := await terminal.lend(["/bin/sh", "-c", _editing(editor), "sh", path]):
            advice = "Set EDITOR to one that is installed." if code == 127 else "The draft is as it was."
            raise libfx.FxError(f"The editor, {editor}, ended with code {code}. {advice}", code="EditorFailed")
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read().removesuffix("\n")


def _editing(editor: str) -> str:
    """A shell in between would die of a Ctrl+C that the editor outlives, and would not pass SIGTERM on."""
    is_one_program = not re.search(r"^\s*\w+=|[;&|()\n]", editor)
    return f'exec {editor} "$1"' if is_one_program else f'trap : INT QUIT; {editor} "$1"'


async def copy(terminal: Terminal, text: str) -> None:
    """By the desktop's own program, or else by asking the terminal, which works over SSH too."""
    data = text.encode(errors="replace")
    for command, _ in _programs(terminal.environment):
        if await asyncio.to_thread(_run, command, data) is not None:
            return
    terminal.write(f"\x1b]52;c;{base64.b64encode(data).decode()}\x07")


async def clipboard_image(terminal: Terminal) -> bytes:
    """Raises FxError."""
    programs = _programs(terminal.environment)
    for _, command in programs:
        if data := await asyncio.to_thread(_run, command, None):
            is_hex = command[0] == "osascript"  # It prints «data PNGf89504E47...».
            return bytes.fromhex(data.decode().partition("PNGf")[2].partition("»")[0]) if is_hex else data
    problem = "The clipboard holds no image." if programs else "Reading the clipboard needs wl-paste or xclip."
    raise libfx.FxError(f"{problem} To attach a file: /image PATH", code="InvalidImage")


def _programs(environment: Mapping[str, str]) -> list[tuple[Sequence[str], Sequence[str]]]:
    found = [pair for variable, pair in _DESKTOPS.items() if environment.get(variable)]
    if sys.platform == "darwin" and not environment.get("SSH_TTY"):
        found.insert(0, _MAC)
    return [(copier, paster) for copier, paster in found if shutil.which(paster[0])]


def _run(command: Sequence[str], input: bytes | None) -> bytes | None:
    """What it printed, or None if it fails. A copier stays behind to serve the text, so its output is not read."""
    out = subprocess.PIPE if input is None else subprocess.DEVNULL
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        done = subprocess.run(command, input=input or b"", stdout=out, stderr=subprocess.DEVNULL, timeout=_SECONDS)
        return None if done.returncode else done.stdout or b""
    return None
