"""A run of tool calls. They are drawn in the order asked, and those with nothing to show share a row."""

from collections import Counter

import libfx
from fx.commands.transcript import CallLog
from fx.terminal.cells import width
from fx.terminal.views.call import call_lines, change_counts, dim_rows, output_rows, title_lines, words_of
from fx.terminal.views.look import Look
from fx.terminal.views.parts import indented, more
from libfx.host import counted

LIVE_CALLS, LIVE_OUTPUT_ROWS = 4, 5
_KEPT_OUTPUT = 4096
_KINDS = {
    "read_file": ("read", ""),
    "read_tool_result": ("read", ""),
    "glob_files": ("search", "searches"),
    "grep_files": ("search", "searches"),
    "shell": ("command", ""),
}


class Calls:
    def __init__(self, look: Look) -> None:
        self._look = look
        self._queue: dict[str, CallLog] = {}
        self._output: dict[str, str] = {}
        self._group: list[CallLog] = []
        """Calls that have ended, and whose row the next may join."""

    @property
    def are_running(self) -> bool:
        return any(call.ran and not call.end for call in self._queue.values())

    def add(self, event: libfx.ToolStart | libfx.ToolRun | libfx.ToolProgress | libfx.ToolEnd) -> list[str]:
        match event:
            case libfx.ToolStart():
                self._queue[event.id] = CallLog(event.name, event.input)
            case libfx.ToolRun() if event.id in self._queue:
                self._queue[event.id].ran = True
            case libfx.ToolProgress():
                self._output[event.id] = (self._output.get(event.id, "") + event.text)[-_KEPT_OUTPUT:]
            case libfx.ToolEnd():
                self._queue.setdefault(event.id, CallLog(event.name, {})).end = event
                self._output.pop(event.id, None)
        lines = []
        while (first := next(iter(self._queue), None)) is not None and self._queue[first].end:
            lines += self._settle(self._queue.pop(first))
        return lines

    def flush(self) -> list[str]:
        """The row of the calls that were grouped. Call it before anything else is drawn."""
        lines = self._group_lines()
        self._group = []
        return lines

    def abandon(self) -> list[str]:
        """Draw the calls that a dead process left. Those that have not ended still may."""
        lines = [line for call in self._queue.values() for line in self._settle(call)]
        self._queue = {id: call for id, call in self._queue.items() if not call.end}
        return lines + self.flush()

    def live(self) -> list[str]:
        look = self._look
        lines = self._group_lines()
        open_calls = [(id, call) for id, call in self._queue.items() if not call.end and call.name != "write_todos"]
        for id, call in open_calls[:LIVE_CALLS]:
            lines += title_lines(look, "accent" if call.ran else "dim", *words_of(call), [])
            latest = output_rows(self._output.get(id, ""))[-min(LIVE_OUTPUT_ROWS, look.live_rows // 2) :]
            lines += indented(dim_rows(latest, look.theme, look.columns - 2))
        if len(open_calls) > LIVE_CALLS:
            lines.append(more(look, len(open_calls) - LIVE_CALLS, "more call"))
        return lines

    def _settle(self, call: CallLog) -> list[str]:
        look = self._look
        went_well = call.status == "success"
        if went_well and call.name == "write_todos":
            return []  # Its plan is drawn instead.
        if (
            not went_well
            or look.expanded
            or call.detail.keys() & {"session_id", "noted"}
            or not (look.collapse or call.name == "read_file")
        ):
            return self.flush() + call_lines(look, call)
        is_full = not look.collapse and width(f"● Read {_paths([*self._group, call])}") > look.columns
        lines = self.flush() if is_full else []
        self._group.append(call)
        return lines

    def _group_lines(self) -> list[str]:
        look, group = self._look, self._group
        if not group:
            return []
        changes = change_counts([file for call in group for file in call.changes])
        if len(group) == 1:
            return title_lines(look, "success", *words_of(group[0]), changes)
        if not look.collapse:
            return title_lines(look, "success", "Read", _paths(group), [])
        kinds = Counter(("edit", "") if call.changes else _KINDS.get(call.name, ("other", "")) for call in group)
        notes = [(f" · {counted(count, *kind)}", "dim") for kind, count in kinds.items()]
        return title_lines(look, "success", counted(len(group), "tool call"), "", notes + changes)


def _paths(reads: list[CallLog]) -> str:
    return ", ".join(dict.fromkeys(words_of(call)[1] for call in reads))
