"""Runs slash commands in the shell, and reads their pickers."""

import json
import re

from support.shell import Shell


class Slash(Shell):
    def run(self, line, expected):
        """Send a line, and wait until this text has appeared once more. Returns all that is new, unwrapped."""
        self.until(lambda: not self.screen.is_alternate)
        before = self.said.count(expected)
        self.send(f"{line} " if line.startswith("/") else line)  # The space closes the menu.
        self.until(lambda: self.said.count(expected) > before)
        return self.said.rpartition(f"┃ {line}")[2]

    def turn(self, prompt, reply):
        self.run(prompt, reply)
        self.until(lambda: re.search(r"(?m)^<?\d+s · ↑", self.text.rpartition(reply)[2]))  # The turn's footer.

    def page(self, title):
        """Wait for the picker or page with this title."""
        self.until(lambda: self.screen.is_alternate and self.text.startswith(title))

    def wait_selected(self, text):
        self.until(lambda: any(line.startswith("❯") and text in line for line in self.text.split("\n")))

    def wait_closed(self):
        self.until(lambda: not self.screen.is_alternate)

    @property
    def said(self):
        return " ".join(self.text.split())


def saved(fx):
    return json.loads((fx.profile / "settings.json").read_text())
