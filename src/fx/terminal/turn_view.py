"""Shows one turn in normal scrollback: replies on one stream, and progress on another."""

from collections.abc import Callable

import libfx
from fx.commands.outcomes import error_message, exit_failure
from fx.commands.transcript import CallLog, TurnLog
from fx.permissions.questions import without_note
from fx.terminal.replies import MarkdownReplies, RawReplies
from fx.terminal.streams import DIM, RED, YELLOW, Stream
from libfx.host import one_line


class TurnView:
    """`detailed` also prints each edit's diff and each command's output."""

    def __init__(self, out: Stream, progress: Stream, *, detailed: bool = False, theme: str | None = None) -> None:
        self.log = TurnLog()
        self.on_full: Callable[[], None] = lambda: None
        """Called when the conversation's size sets off a compaction."""
        self._replies = MarkdownReplies(out, theme) if out.is_terminal else RawReplies(out)
        self._progress = progress
        self._detailed = detailed
        self._announced: CallLog | None = None

    async def follow(self, turn: libfx.Turn) -> libfx.TurnResult:
        try:
            async for event in turn.lines():
                self.log.add(event)
                self._show(event)
            result = await turn.result
            if result.stop_reason == "end_turn" and result.text and not self.log.text:
                # The reply was stored before a crash, and may never have been shown.
                self._replies.add(result.text)
                self.log.steps.append(result.text)
                self.log.final = result.text
            return result
        finally:
            self._replies.end()

    def _show(self, event: libfx.Event) -> None:
        match event:
            case libfx.TextDelta():
                self._replies.add(event.delta)
            case libfx.ReplyEnd():
                self._replies.end()
            case libfx.ModelRetry():
                self._replies.retry()
                plan = f"Retrying in {event.delay:.1f} s (attempt {event.attempt + 1} of {event.attempt_limit})."
                self._progress.line(f"fx: {event.error.message} {plan}", YELLOW)
            case libfx.ToolRun() if event.id in self.log.calls:
                self._announce(self.log.calls[event.id])
            case libfx.ToolEnd():
                self._ended(self.log.calls[event.id], event)
            case libfx.TurnResume():
                self._progress.line("fx: Continuing the turn that was interrupted.", YELLOW)
            case libfx.CompactionStarted():
                if event.trigger == "threshold":
                    self.on_full()
                self._progress.line("● Compact the conversation", DIM)
            case libfx.CompactionFinished():
                from fx.terminal.views.compaction import outcome

                self._progress.line(f"  {outcome(event)}", DIM if event.summary else YELLOW)
            case libfx.Notice():
                self._progress.line(f"fx: {event.text}", YELLOW)

    def _announce(self, call: CallLog) -> None:
        if call is not self._announced:
            self._announced = call
            self._progress.line(f"● {call.label}", DIM)

    def _ended(self, call: CallLog, end: libfx.ToolEnd) -> None:
        if not (lines := self._outcome(call, end)):
            return
        self._announce(call)
        for line in lines:
            self._progress.line(f"  {line}", DIM if call.status == "success" else RED)

    def _outcome(self, call: CallLog, end: libfx.ToolEnd) -> list[str]:
        if call.detail.get("deferred"):
            return ["deferred until the model has read this folder's AGENTS.md"]
        if end.is_error:
            return [one_line(error_message(without_note(end)[0]), 200)]
        if call.changes and self._detailed:
            return [line for file in call.changes for line in file["diff"].split("\n")]
        if call.changes:
            return [f"+{sum(file['added'] for file in call.changes)} -{sum(file['removed'] for file in call.changes)}"]
        if call.name == "shell" and self._detailed:
            return end.content.split("\n")
        return [exit_failure(call)] if call.status == "error" else []
