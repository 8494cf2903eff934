"""A session's events, as lines for the scrollback and lines that are still changing."""

from collections.abc import Iterable

import libfx
from fx.terminal.views.calls import Calls
from fx.terminal.views.compaction import compaction_lines
from fx.terminal.views.look import Look
from fx.terminal.views.parts import notice_lines, plan_lines, prompt_lines
from fx.terminal.views.progress import Progress
from fx.terminal.views.reasoning import Reasoning
from fx.terminal.views.reply import Reply
from fx.terminal.views.theme import Theme
from fx.terminal.views.wrap import wrapped
from libfx.host import Archive, counted

RECALLED_TURNS, RECALLED_RECORDS = 10, 2000


class Conversation(Look):
    """Turns events into lines, with a blank line before each block. It is also the `Look` that its parts draw with."""

    def __init__(
        self, theme: Theme, columns: int, rows: int = 24, *, collapse: bool = False, expanded: bool = False
    ) -> None:
        super().__init__(theme, columns, rows, collapse=collapse, expanded=expanded)
        self.waiting = False
        """Whether the user is being asked something."""
        self.context_window: int | None = None
        self.context_tokens = 0
        """How full the context was at the last reply."""
        self.last_prompt = ""
        """The message id of the latest prompt."""
        self._turn = ""
        """The id of the turn that is open."""
        self._block = ""
        """The kind of block that the last line belongs to, if it may go on."""
        self._reply = Reply(self)
        self._calls = Calls(self)
        self._progress = Progress(self, None)
        self._reasoning: Reasoning | None = None
        self._compacting = ""
        """What set off the compaction that is running."""

    def add(self, event: libfx.Event, now: float | None) -> list[str]:
        """The lines that are final now. Only code may be too long, and is left to the terminal to wrap."""
        match event:
            case libfx.TextDelta():
                return self._end_reasoning() + self._text(self._reply.add(event.delta))
            case libfx.ReasoningDelta():
                self._reasoning = self._reasoning or Reasoning(self)
                self._reasoning.add(event.delta)
            case libfx.ReplyEnd(usage=usage):
                self._progress.usage += usage
                self.context_tokens = (usage.input_tokens + usage.output_tokens) or self.context_tokens
                return self._end_reply()
            case libfx.ToolStart() | libfx.ToolRun() | libfx.ToolProgress() | libfx.ToolEnd():
                return self._draw("calls", self._calls.add(event))
            case libfx.ModelRetry():
                return self._retry(event, now)
            case libfx.TimerStarted():
                self._progress.pause = "Going on", event.deadline
            case libfx.PlanUpdated():
                return self._apart(plan_lines(self, event.plan))
            case libfx.Notice():
                return self._apart(notice_lines(self, event.text))
            case _:
                return self._add_boundary(event, now)
        return []

    def expect_turn(self, now: float) -> None:
        """A prompt has been sent. Until its turn starts, nothing of the last one is live."""
        self._reset_parts(now)

    def live(self, now: float, rows: int) -> list[str]:
        """At most `rows` lines, each of which fits."""
        if not self._turn:
            return []
        thoughts = self._reasoning.live() if self._reasoning else []
        lines = []
        block = self._block
        for kind, part in (("calls", self._calls.live() + thoughts), ("text", self._reply.live())):
            if part:
                lines += part if kind == block else ["", *part]
                block = kind
        lines += ["", self._progress.live(now, self._activity(), is_still=self.waiting)]
        return lines[max(len(lines) - rows, 0) :]

    def replay(self, events: Iterable[libfx.Event]) -> list[str]:
        """All the lines of stored events, also those of a turn that has not ended."""
        lines = [line for event in _without_failed_attempts(events) for line in self.add(event, None)]
        return lines + self._settle()

    async def recall(self, archive: Archive, session: str, cursor: int) -> list[str]:
        """The lines that bring back the end of a stored session. The events after `cursor` will come to `add`."""
        events = await archive.latest(session, cursor, turns=RECALLED_TURNS, records=RECALLED_RECORDS)
        info = await archive.describe(session)
        starts = sum(isinstance(event, libfx.TurnStart) for event in events)
        if not info or info.turns <= starts:
            return self.replay(events)
        left_out = counted(info.turns - starts, "earlier turn") if starts else "earlier steps"
        if events and not starts:  # They begin inside a turn, perhaps after a call was asked for.
            self._turn = self.last_prompt = events[0].message_id
            asked = {event.id for event in events if isinstance(event, libfx.ToolStart)}
            events = [event for event in events if not isinstance(event, libfx.ToolEnd) or event.id in asked]
        note = wrapped(f"… {left_out}. Ctrl+O shows the whole conversation.", self.theme, self.columns, "dim")
        return self._apart(note) + self.replay(events)

    def _activity(self) -> str:
        if self.waiting:
            return "Waiting for you"
        if self._compacting:
            return "Compacting"
        if self._calls.are_running:
            return "Running"
        return "Thinking" if self._reasoning else "Working"

    def _add_boundary(self, event: libfx.Event, now: float | None) -> list[str]:
        """For the events that begin, steer or end a turn or a compaction."""
        match event:
            case libfx.TurnStart():
                # The prompt that runs a plan is libfx's own, and repeats the list.
                text = "Carry out the plan." if event.message_id.startswith("plan.") else event.input
                lines = self._settle() + self._apart(prompt_lines(self, text))
                self._begin(event, now)
                self.last_prompt = event.message_id
                return lines
            case libfx.CompactionStarted(trigger=trigger):
                if trigger == "request":
                    self._begin(event, now)
                self._compacting = trigger
            case libfx.CompactionFinished():
                trigger_was, self._compacting = self._compacting, ""
                self.context_tokens = event.tokens_after or self.context_tokens
                return self._apart(compaction_lines(self, event, trigger_was))
            case libfx.SteerMessage():
                return self._end_reply() + self._apart(prompt_lines(self, event.text))
            case libfx.TurnResume():
                self._turn = event.message_id
                self._progress.began = now
                return self._apart(notice_lines(self, "Continuing the turn that was cut short.", "dim"))
            case libfx.TurnEnd() if self._turn in ("", event.message_id):  # Any other never started.
                self._turn = ""
                context = (self.context_tokens, self.context_window)
                return self._settle() + self._apart(self._progress.end(event, now, context))
        return []

    def _begin(self, event: libfx.Event, now: float | None) -> None:
        self._turn = event.message_id
        self._reset_parts(now)

    def _reset_parts(self, now: float | None) -> None:
        self._calls = Calls(self)
        self._progress = Progress(self, now)

    def _retry(self, event: libfx.ModelRetry, now: float | None) -> list[str]:
        self._reply.retry()
        self._reasoning = None
        self._progress.pause = "Retrying", (now or 0) + event.delay
        attempt = f"Retrying (attempt {event.attempt + 1} of {event.attempt_limit})."
        notice = notice_lines(self, f"{event.error.message} {attempt}")
        return self._draw("calls", self._calls.flush()) + self._draw("retries", notice)

    def _settle(self) -> list[str]:
        return self._end_reply() + self._draw("calls", self._calls.abandon())

    def _end_reply(self) -> list[str]:
        lines = self._end_reasoning() + self._text(self._reply.end())
        self._block = "" if self._block == "text" else self._block
        return lines

    def _end_reasoning(self) -> list[str]:
        lines = self._reasoning.end() if self._reasoning else []
        self._reasoning = None
        return lines and self._draw("calls", self._calls.flush() + lines)

    def _text(self, lines: list[str]) -> list[str]:
        return lines and self._draw("calls", self._calls.flush()) + self._draw("text", lines)

    def _apart(self, lines: list[str]) -> list[str]:
        """These lines as a block of their own."""
        return self._draw("calls", self._calls.flush()) + self._draw("", lines)

    def _draw(self, block: str, lines: list[str]) -> list[str]:
        """After a blank line, unless they go on with a block of the same kind."""
        if not lines:
            return []
        goes_on = block and block == self._block
        self._block = block
        return lines if goes_on or not lines[0] else ["", *lines]


def transcript_lines(events: Iterable[libfx.Event], theme: Theme, columns: int) -> list[str]:
    """Nothing is shortened, and every line fits."""
    return Conversation(theme, columns, expanded=True).replay(events)


def _without_failed_attempts(events: Iterable[libfx.Event]) -> list[libfx.Event]:
    kept: list[libfx.Event] = []
    for event in events:
        if isinstance(event, libfx.ModelRetry):
            while kept and isinstance(kept[-1], libfx.TextDelta | libfx.ReasoningDelta):
                kept.pop()
        kept.append(event)
    return kept
