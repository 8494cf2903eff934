"""An agent's interactive shell on a pseudo-terminal: how soon it can be typed into, and what it costs when idle."""

import contextlib
import os
import re
import select
import termios
import time
from collections.abc import Iterator

from figures import Figures
from peers import Peer
from processes import descendants_activity
from sandbox import RunFailed, Sandbox
from turns import serve

SETTLE_SECONDS, IDLE_SECONDS = 3, 2
_PATIENCE = 60
_ESCAPES = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|[\]P_].*?(\x07|\x1b\\))")
_ANSWERS = {
    b"\x1b[6n": b"\x1b[1;1R",
    b"\x1b]10;?": b"\x1b]10;rgb:ffff/ffff/ffff\x1b\\",
    b"\x1b]11;?": b"\x1b]11;rgb:0000/0000/0000\x1b\\",
    b"\x1b[c": b"\x1b[?62;22c",
}


class _Terminal:
    """It answers what a real one would."""

    def __init__(self, master: int) -> None:
        self._master = master
        self._output = bytearray()

    def shows(self, text: str | None, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0 and select.select([self._master], [], [], left)[0]:
            self._output += (data := os.read(self._master, 65_536))
            os.write(self._master, b"".join(answer * data.count(query) for query, answer in _ANSWERS.items()))
            if text and text in _ESCAPES.sub("", self._output.decode(errors="replace")):
                return True
        return False

    def time_of(self, text: str, keys: str = "") -> float:
        """The keys are typed again now and then, since some agents drop those that come early."""
        deadline = time.monotonic() + _PATIENCE
        while time.monotonic() < deadline:
            os.write(self._master, keys.encode())
            if self.shows(text, 0.25):
                return time.monotonic()
        raise RunFailed(f"{text} never showed; the output ends: {bytes(self._output[-600:])!r}")


def run(peer: Peer, box: Sandbox) -> Figures:
    with serve([]), _pseudo_terminal() as (master, slave):
        terminal, started = _Terminal(master), time.monotonic()
        with box.start(terminal=slave) as process:
            frame = terminal.time_of(peer.first_frame)
            key = terminal.time_of("Ж", "Ж")
            editor = terminal.time_of("ЮЖ", "\x1b[HЮ")
            terminal.shows(None, SETTLE_SECONDS)
            before = descendants_activity()
            terminal.shows(None, IDLE_SECONDS)
            after = descendants_activity()
            if process.poll() is not None:
                raise RunFailed("it ended by itself")
    return {
        "frame_ms": (frame - started) * 1e3,
        "key_ms": (key - started) * 1e3,
        "editor_ms": (editor - started) * 1e3,
        "idle_mb": after.resident_bytes / 1e6,
        "idle_wakes_per_s": max(after.switches - before.switches, 0) / IDLE_SECONDS,
    }


@contextlib.contextmanager
def _pseudo_terminal() -> Iterator[tuple[int, int]]:
    master, slave = os.openpty()
    with open(master, "rb"), open(slave, "rb"):
        termios.tcsetwinsize(slave, (40, 120))
        modes = termios.tcgetattr(slave)
        modes[3] &= ~termios.ECHO  # So that only the program can show a key.
        termios.tcsetattr(slave, termios.TCSANOW, modes)
        yield master, slave
