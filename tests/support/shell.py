"""Drives the inline shell on a real pseudo-terminal that has a scrollback."""

import time

from support.fx import COMMAND
from support.terminal import Terminal
from support.waiting import PATIENCE

ENTER, TAB, SHIFT_TAB, ESC, BACKSPACE = "\r", "\t", "\x1b[Z", "\x1b[27u", "\x7f"
UP, DOWN, RIGHT, LEFT, PAGE_UP, PAGE_DOWN = "\x1b[A", "\x1b[B", "\x1b[C", "\x1b[D", "\x1b[5~", "\x1b[6~"


def ctrl(letter):
    return chr(ord(letter.upper()) - 64)


def paste(text):
    return f"\x1b[200~{text}\x1b[201~"


def said(request):
    """What the user has said in a request."""
    return [message["content"] for message in request.json["messages"] if message["role"] == "user"]


class Shell(Terminal):
    """Use it in `with`. `text` is the scrollback and the screen, or the alternate screen while that is up."""

    def __init__(self, fx, *arguments, columns=100, rows=30, program=COMMAND):
        super().__init__(fx, *arguments, program=program, columns=columns, rows=rows)

    @property
    def text(self):
        self.read()
        return "\n".join([*self.screen.scrollback, *self.screen.shown]).rstrip()

    @property
    def draft(self):
        """The composer's rows: the last that have a rail."""
        lines = self.text.split("\n")
        end = max((index + 1 for index, line in enumerate(lines) if line.startswith("┃")), default=0)
        start = max((index + 1 for index, line in enumerate(lines[:end]) if not line.startswith("┃")), default=0)
        return "\n".join(line[2:] for line in lines[start:end])

    @property
    def status(self):
        return self.text.rpartition("\n")[2]

    def until(self, condition):
        """Wait, and show the screen if it is in vain."""
        deadline = time.monotonic() + PATIENCE / 2
        while True:
            has_ended = self.process.poll() is not None
            self.read()
            if condition():
                return
            assert not has_ended and time.monotonic() < deadline, self.text
            time.sleep(0.01)

    def wait_for(self, text, count=1):
        self.until(lambda: self.text.count(text) >= count)

    def wait_gone(self, text):
        self.until(lambda: text not in self.text)

    def wait_draft(self, text):
        self.until(lambda: self.draft == text)

    def ready(self):
        """Wait until start-up is over, which is when the status line names a mode."""
        self.until(lambda: {"ask", "auto", "yolo"} & set(self.status.split()))
        return self

    def send(self, text):
        self.type(text + ENTER)

    def quit(self):
        self.send(ctrl("u") + "/quit")
        return self.finish()

    def idle(self):
        """Wait until no turn is running, which is when the terminal's own cursor is back in the composer."""
        self.until(lambda: not self.screen.cursor.hidden and self.screen.shown[self.screen.cursor.y].startswith("┃"))
        return self
