"""Runs a command on a real pseudo-terminal, and reads its screen."""

import contextlib
import fcntl
import os
import re
import select
import struct
import subprocess
import termios

import pyte

from support.fx import COMMAND
from support.screens import Screen
from support.waiting import PATIENCE, wait_until

KEYBOARD_MODE = re.compile(rb"\x1b\[[<>][\d;]*[um]")  # pyte would print part of it.


class Terminal:
    """Use it in `with`. `program` is what the arguments follow."""

    def __init__(self, fx, *arguments, program=COMMAND, columns=100, rows=200, **streams):
        self.screen = Screen(columns, rows)
        self.received = b""
        self._parser = pyte.ByteStream(self.screen)
        self.screen.write_process_input = self._answer
        self._master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
        self._first_modes = termios.tcgetattr(slave)
        self.process = subprocess.Popen(
            [*program, *arguments],
            cwd=fx.work,
            env=fx.env,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(slave, termios.TIOCSCTTY, 0),
            **dict.fromkeys(("stdin", "stdout", "stderr"), slave) | streams,
        )
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.hang_up()
        with self.process:
            self.process.kill()

    def read(self):
        while self._has_more() and (data := self._read()):
            self.received += data
            self._parser.feed(KEYBOARD_MODE.sub(b"", data))

    @property
    def text(self):
        self.read()
        rows = [self.screen.buffer[row] for row in range(self.screen.cursor.y + 1)]
        lines = ("".join(row[column].data for column in range(self.screen.columns)).rstrip() for row in rows)
        return "\n".join(lines).rstrip()

    @property
    def is_as_found(self):
        return termios.tcgetattr(self._master) == self._first_modes and not self.screen.cursor.hidden

    def cell(self, text):
        """The cell where a text first starts."""
        row, line = next((row, line) for row, line in enumerate(self.text.split("\n")) if text in line)
        return self.screen.buffer[row][line.index(text)]

    def wait_for(self, text, count=1):
        wait_until(lambda: self.process.poll() is not None or self.text.count(text) >= count)
        assert self.text.count(text) >= count, self.text

    def type(self, keys):
        os.write(self._master, keys.encode())

    def resize(self, columns):
        self.read()
        self.screen.resize(columns=columns)
        fcntl.ioctl(self._master, termios.TIOCSWINSZ, struct.pack("4H", self.screen.lines, columns, 0, 0))

    def finish(self):
        """The exit code."""
        wait_until(lambda: self.text is not None and self.process.poll() is not None)
        assert "Traceback" not in self.text, self.text
        return self.process.wait(PATIENCE)

    def hang_up(self):
        if self._master is not None:
            os.close(self._master)
            self._master = None

    def _answer(self, report):
        with contextlib.suppress(OSError):
            self.type(report)

    def _has_more(self):
        """An update that has begun is waited for, since a terminal never shows half of one."""
        patience = PATIENCE / 10 if self.screen.is_updating else 0
        return self._master is not None and select.select([self._master], [], [], patience)[0]

    def _read(self):
        try:
            return os.read(self._master, 65536)
        except OSError:  # Linux's way to say that the other end has closed.
            return b""
