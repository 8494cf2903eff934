"""One tool call: a row that says what it is, and under it what came of it."""

import re

from fx.commands.outcomes import error_message, exit_failure, output_so_far
from fx.commands.transcript import CallLog
from fx.permissions.questions import without_note
from fx.terminal.cells import width
from fx.terminal.views.diffs import diff_lines
from fx.terminal.views.figures import duration
from fx.terminal.views.look import Look
from fx.terminal.views.parts import indented, more, prompt_lines
from fx.terminal.views.theme import Theme
from fx.terminal.views.wrap import Flow, Row, Span, behind, broken, clipped, painted, shown, wrapped
from libfx.host import to_json

TITLE_ROWS = 2
OUTPUT_ROWS = 3
FAILURE_ROWS = 8
DIFF_ROWS = 24
# How a command ended, as the model is told. The title says it to the user.
_ENDING = re.compile(r"(?m)(?:^\[(?:exit_code|killed by|timed out|still running|what it started).*\]\n?){1,2}\Z")


def title_lines(look: Look, role: str, verb: str, subject: str, notes: list[Span]) -> list[str]:
    """`role` colours the mark. The `notes` stay in view however long the subject is."""
    room = look.columns - 2
    if not look.expanded:
        first, newline, _ = subject.strip().partition("\n")
        subject = clipped(first + (" …" if newline else ""), room * TITLE_ROWS - width(verb) - room // 2)
    first, *rest = subject.split("\n")
    lines: list[list[Span]] = [[(shown(verb), "bold"), (f" {shown(first)}".rstrip(), "")]]
    lines += [[(shown(line), "")] for line in rest]
    lines[-1] += notes
    head, *rows = (
        Row.of("", painted(look.theme, row), Flow("", gap, index > 0, words=True))
        for line in lines
        for index, (row, gap) in enumerate(broken(line, room))
    )
    return [behind("  ", head, lead=f"{look.theme.paint(role, '✗' if role == 'error' else '●')} "), *indented(rows)]


def call_lines(look: Look, call: CallLog) -> list[str]:
    """For a call that has ended, or never will."""
    notes = [(f" · {shown(note)}", role) for note, role in _notes(call) if note] + change_counts(call.changes)
    role = {"success": "success", "error": "error", "pending": "warning"}[call.status]
    inner = Look(look.theme, look.columns - 2, expanded=look.expanded)
    body: list[str] = []
    if call.end:
        result, note = without_note(call.end)
        body = (prompt_lines(inner, note) if note else []) + _body(inner, call, result, failed=call.end.is_error)
    return [*title_lines(look, role, *words_of(call), notes), *indented(body)]


def words_of(call: CallLog) -> tuple[str, str]:
    """A call's verb and its subject. For a tool that fx has no words for, the subject is the arguments."""
    verb, _, subject = call.label.partition(" ")
    if call.name == "ask_user_question":
        return "Ask", "you"
    if verb == "Run":
        return verb, str(call.input.get("command", ""))
    if not subject and verb == call.name:
        values = {name: value if isinstance(value, str) else to_json(value) for name, value in call.input.items()}
        subject = ", ".join(f"{name}: {value}" for name, value in values.items())
    return verb, subject


def change_counts(changes: list[dict[str, int]]) -> list[Span]:
    spans = []
    if added := sum(file["added"] for file in changes):
        spans.append((f" +{added}", "success"))
    if removed := sum(file["removed"] for file in changes):
        spans.append((f" -{removed}", "error"))
    return spans


def output_rows(text: str) -> list[str]:
    """What a command has printed. A progress bar is one row, in its latest state."""
    return [line.rstrip("\r").rpartition("\r")[2] for line in text.rstrip().split("\n")] if text.strip() else []


def dim_rows(rows: list[str], theme: Theme, columns: int) -> list[str]:
    return [theme.paint("dim", clipped(row, columns)) for row in rows]


def _notes(call: CallLog) -> list[Span]:
    if call.end is None:
        return [("not finished", "warning")]
    seconds = call.detail.get("duration_ms", 0) / 1000
    notes = [(duration(seconds) if seconds >= 1 else "", "dim"), (exit_failure(call), "error")]
    if call.detail.get("state") == "running":
        notes += [(f"running as {call.detail['session_id']}", "accent"), (call.detail["server_url"] or "", "accent")]
    return notes


def _body(look: Look, call: CallLog, result: str, *, failed: bool) -> list[str]:
    theme, columns = look.theme, look.columns
    if failed:
        why = _first(look, wrapped(error_message(result), theme, columns, "error"), OUTPUT_ROWS + 1)
        return _output_lines(look, output_so_far(result), FAILURE_ROWS) + why
    if call.changes:
        return [line for file in call.changes for line in _file_lines(look, call, file)]
    if "exit_code" in call.detail:
        return _output_lines(look, _ENDING.sub("", result), OUTPUT_ROWS if call.status == "success" else FAILURE_ROWS)
    if look.expanded:
        return wrapped(result.rstrip(), theme, columns, "dim", words=False) if result.strip() else []
    return wrapped(result.replace("\n\n", "\n"), theme, columns, "dim") if call.name == "ask_user_question" else []


def _output_lines(look: Look, text: str, limit: int) -> list[str]:
    if look.expanded:
        return [
            line for row in output_rows(text) for line in wrapped(row, look.theme, look.columns, "dim", words=False)
        ]
    rows = [row for row in output_rows(text) if row.strip()]
    if len(rows) <= limit + 1:
        return dim_rows(rows, look.theme, look.columns)
    return [more(look, len(rows) - limit, "earlier line"), *dim_rows(rows[-limit:], look.theme, look.columns)]


def _file_lines(look: Look, call: CallLog, file: dict[str, str]) -> list[str]:
    """A file's diff. If the call changed several, each comes under its path as the call wrote it."""
    lines = _first(look, diff_lines(file["diff"], look.theme, look.columns), DIFF_ROWS)
    if len(call.changes) == 1:
        return lines
    as_written = (path for path in words_of(call)[1].split(", ") if file["path"].endswith(f"/{path}"))
    return wrapped(max(as_written, key=len, default=file["path"]), look.theme, look.columns) + lines


def _first(look: Look, lines: list[str], limit: int) -> list[str]:
    return lines if look.expanded or len(lines) <= limit + 1 else [*lines[:limit], more(look, len(lines) - limit)]
