"""The operations that configured connectors expose. A request lists one only after a search has found it."""

import copy

import libfx
from fx.config.connectors import read_entries
from fx.tools.bench import Bench
from libfx.host import one_line, set_deferred


class Connectors:
    """As their files were when a turn began."""

    def __init__(self, bench: Bench) -> None:
        entries = read_entries(bench.workspace.root, bench.runner.secrets).values()
        for entry in entries:
            if entry.reason:
                bench.warn(entry.reason)
        self._tools = [tool for entry in entries for tool in entry.tools]
        for tool in self._tools:
            set_deferred(tool)
        about = {each.name: one_line(each.data.get("description", ""), 100) for each in entries if each.tools}
        self._summary = ", ".join(f"{name} ({text})" if text else name for name, text in about.items())

    def joined(self, others: list[libfx.Tool]) -> list[libfx.Tool]:
        if not self._tools:
            return others
        return [*(self._telling(tool) if tool.name == "capability_search" else tool for tool in others), *self._tools]

    def _telling(self, search: libfx.Tool) -> libfx.Tool:
        search = copy.copy(search)
        search.description += f" It also loads the tools of these services: {self._summary}."
        return search
