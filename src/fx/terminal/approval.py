"""Asks the person at a terminal whether a call may run."""

import contextlib
import re
import termios

from fx.permissions.access import Access
from fx.permissions.questions import Answer, Decision, Question
from fx.terminal.dialog import read_line
from fx.terminal.streams import BOLD, DIM, GREEN, RED, YELLOW, Stream
from libfx.host import abridge, to_json

PREVIEW_LINES = 40
_PREVIEWED = {"old_string": ("-", RED), "new_string": ("+", GREEN), "content": ("+", GREEN), "input": ("", "")}
"""The arguments that hold a change to a file, each with the sign and the style of its lines."""
_CHOICES: dict[str, Decision] = {"yes": "once", "always": "session", "workspace": "workspace", "no": "no"}


class TerminalAsker:
    def __init__(self, keyboard: int, screen: Stream) -> None:
        self._keyboard = keyboard
        self._screen = screen

    async def __call__(self, question: Question) -> Answer:
        self._show(question)
        with contextlib.suppress(termios.error):
            termios.tcflush(self._keyboard, termios.TCIFLUSH)  # Keys typed before the question don't answer it.
        network = "[w]orkspace may use the network from now on, " if question.offers_network else ""
        self._screen.line('To add a note for the model, write it after a colon: "n: use the other branch".', DIM)
        self._screen.raw(f"Allow it? [y]es, [a]lways in this run, {network}[N]o: ")
        line = b""
        try:
            line = await read_line(self._keyboard)
        finally:
            if not line.endswith(b"\n"):  # After Ctrl+C or Ctrl+D, the cursor is still on the question's line.
                self._screen.raw("\n")
        return _answer(line.decode(errors="replace").strip(), question)

    def _show(self, question: Question) -> None:
        request = question.request
        who = f"Subagent {question.subagent}" if question.subagent else "fx"
        for need, grant in zip(question.needs, question.grants, strict=True):
            where = f"\n  in {need.access.cwd}" if need.access.cwd not in ("", ".") else ""
            self._screen.line(f"{who} wants to {need.access}{where}", BOLD)
            if need.otherwise == "ask":
                self._screen.line(f"  It is held because {need.reason}.")
            if grant.tree:
                self._screen.line(f'  "always" covers {grant}', DIM)
            if need.access == Access(request.name):
                self._screen.line(f"  {abridge(to_json(request.input), 4000)}")
        if question.caution:
            self._screen.line(f"  Caution: {question.caution}", YELLOW)
        for argument, (sign, style) in _PREVIEWED.items():
            text = request.input.get(argument)
            if isinstance(text, str) and text:
                lines = text.removesuffix("\n").split("\n")
                self._screen.line("\n".join(f"  {sign}{line}" for line in lines[:PREVIEW_LINES]), style)
                if len(lines) > PREVIEW_LINES:
                    self._screen.line(f"  ... and {len(lines) - PREVIEW_LINES} more lines")
        if request.input.get("replace_all"):
            self._screen.line("  everywhere in the file")


def _answer(line: str, question: Question) -> Answer:
    """Any other line is a refusal, and goes to the model: "a better idea is..." must not mean "always"."""
    word, note = [*re.split(r"\s*[:\t]\s*", line, maxsplit=1), ""][:2]
    choice = next((choice for name, choice in _CHOICES.items() if word.lower() in (name, name[0])), None)
    if choice is None or (choice == "workspace" and not question.offers_network):
        return Answer("no", line if " " in line else "")
    return Answer(choice, note)
