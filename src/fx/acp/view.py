"""A session's events as `session/update`s."""

import asyncio
from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import Any

import libfx
from fx.acp import calls
from fx.acp.content import escaped, image_block, text_block, user_blocks
from fx.acp.editor import Editor
from fx.agent.chat import Chat
from fx.agent.recovery import retry_state
from fx.commands.transcript import CallLog
from libfx.host import one_line

PROGRESS_CHARACTERS = 4000
_CUT = libfx.ErrorInfo("FxError", "The last turn is unfinished. /continue finishes it.", "Interrupted")


class View:
    def __init__(self, editor: Editor, chat: Chat) -> None:
        self.cursor = 0
        self.spent = libfx.Usage()
        self.mcp_names: dict[str, calls.McpName] = {}
        """What each MCP tool is called by its server.

        They are stored, since a replay comes before any server starts.
        """
        self.steers: dict[str, str | int | None] = {}
        """The steers that the turn has not read yet, each with the id of its request."""
        self._editor = editor
        self._chat = chat
        self._calls: dict[str, CallLog] = {}
        """The calls that have not ended."""
        self._printed: dict[str, str] = {}
        self._told = asyncio.Event()
        self._message = ""
        """The id of the reply that is being written."""
        self._last = ""
        """The kind of the latest update that the user can see."""
        self._retry: libfx.ModelRetry | None = None
        self._used = 0
        """The tokens in the context."""
        self._is_replay = self._is_mute = False

    def add(self, event: libfx.Event) -> None:
        if 0 < event.cursor <= self.cursor:  # A turn that is resumed is told from its start.
            return
        self.cursor = max(self.cursor, event.cursor)
        match event:
            case libfx.TextDelta() | libfx.ReasoningDelta():
                self._message = self._message or f"{event.message_id}.{event.cursor}"
                kind = "agent_message_chunk" if isinstance(event, libfx.TextDelta) else "agent_thought_chunk"
                self._show(kind, content=text_block(event.delta), messageId=self._message)
            case libfx.TurnStart():
                self._give_up_calls()
                self._calls = {}
                self._message = ""
                self._last = ""
            case libfx.SteerMessage():
                steering = {"requestId": self.steers.pop(event.id, None)}
                self._show_user(event.id, user_blocks(event.text), _meta={"fx": {"steering": steering}})
            case libfx.ToolStart() | libfx.ToolRun() | libfx.ToolProgress() | libfx.ToolEnd():
                self._follow_call(event)
            case libfx.PlanUpdated(plan=plan):
                entries = [{"content": it.content, "status": it.status, "priority": "medium"} for it in plan.tasks]
                self._show("plan", entries=entries)
            case libfx.Notice():
                self.notice(event.text, "info")
            case libfx.CompactionFinished():
                self._compacted(event)
            case libfx.ReplyEnd() | libfx.ModelRetry() | libfx.TurnEnd() if not self._is_replay:
                self._follow_request(event)
            case libfx.ReplyEnd(usage=usage):
                self._message = ""
                self._used = usage.input_tokens + usage.output_tokens or self._used
            case libfx.TurnEnd(error=libfx.ErrorInfo(message=message)):
                self.notice(message, "error")

    def recall(self, events: list[libfx.Event], images: Mapping[str, bytes | None], *, replay: bool) -> None:
        """`images` are those of the prompts, by SHA-256."""
        self._is_replay = True
        self._is_mute = not replay
        try:
            for event in _condensed(events):
                self.add(event)
                if isinstance(event, libfx.TurnStart):
                    pictures = (image_block(images.get(it.sha256), it.mime_type) for it in event.images)
                    self._show_user(event.message_id, [*user_blocks(event.input), *pictures])
            self._give_up_calls()
        finally:
            self._is_replay = self._is_mute = False
        self.cursor = events[-1].cursor if events else 0

    def say(self, markdown: str) -> None:
        """Add a paragraph of fx's own to the agent's message."""
        gap = "\n\n" if self._last == "agent_message_chunk" else ""
        self._show("agent_message_chunk", content=text_block(f"{gap}{markdown}\n\n"))
        self._last = self._message = ""

    def notice(self, text: str, severity: str = "warning") -> None:
        if self._takes_notices and text.strip():
            self._show("notice", severity=severity, title=one_line(text, 2000))
        else:
            self.say(escaped(text))

    def show_usage(self) -> None:
        if (choice := self._chat.choice) and self._used and not self._is_replay:
            cost = {} if self.spent.cost is None else {"cost": {"amount": self.spent.cost, "currency": "USD"}}
            self._editor.update(
                "usage_update", used=self._used, size=choice.provider.context_window(choice.model.id), **cost
            )

    def show_pause(self, error: libfx.ErrorInfo = _CUT) -> None:
        """Say that `continueRecovery` would go on."""
        self._show_recovery(self._retry or libfx.ModelRetry(0, 0, "", error, 0, 1, 0), "paused")

    async def until_told(self, call: str) -> None:
        """The gate may ask about a call before its event has been read."""
        while call not in self._calls:
            self._told.clear()
            await self._told.wait()

    def describe(self, call: CallLog) -> dict[str, Any]:
        if call.name.startswith("mcp_") and (found := self._chat.coder.mcp.identify(call.name)):
            self.mcp_names[call.name] = calls.McpName(*found)
        return calls.describe(call, self._chat.workspace, self.mcp_names.get(call.name))

    @property
    def _takes_notices(self) -> bool:
        return (
            bool(self._editor.capabilities.session and self._editor.capabilities.session.notices)
            and not self._is_replay
        )

    def _show_user(self, id: str, blocks: list[dict[str, Any]], **more: Any) -> None:
        for block in blocks:
            self._show("user_message_chunk", content=block, messageId=id, **more)

    def _follow_call(self, event: libfx.ToolStart | libfx.ToolRun | libfx.ToolProgress | libfx.ToolEnd) -> None:
        id = event.id
        match event:
            case libfx.ToolStart():
                self._calls[id] = CallLog(event.name, event.input)
                self._show("tool_call", toolCallId=id, status="pending", **self.describe(self._calls[id]))
                self._told.set()
            case libfx.ToolRun() if id in self._calls:
                self._show("tool_call_update", toolCallId=id, status="in_progress")
            case libfx.ToolProgress() if id in self._calls:  # Content is replaced, and not added to.
                self._printed[id] = (self._printed.get(id, "") + event.text)[-PROGRESS_CHARACTERS:]
                self._show("tool_call_update", toolCallId=id, content=calls.shown(self._printed[id]))
            case libfx.ToolEnd() if call := self._calls.pop(id, None):
                call.end = event
                self._printed.pop(id, None)
                self._show("tool_call_update", toolCallId=id, **calls.outcome(call))

    def _give_up_calls(self) -> None:
        """In a replay, fail the calls of a process that died. An editor would show them as running for ever."""
        if not self._is_replay:
            return
        for id in self._calls:
            self._show("tool_call_update", toolCallId=id, status="failed", content=calls.shown("It did not finish."))

    def _follow_request(self, event: libfx.ReplyEnd | libfx.ModelRetry | libfx.TurnEnd) -> None:
        match event:
            case libfx.ReplyEnd(usage=usage):
                self.spent += usage
                self._used = usage.input_tokens + usage.output_tokens or self._used
                self.show_usage()
                if self._retry and event.complete:
                    self._show_recovery(self._retry, "recovered")
            case libfx.ModelRetry():
                self._show_recovery(event, "retrying")
                if self._message or self._takes_notices:  # Text that was sent cannot be taken back.
                    self.notice(f"{event.error.message} The reply starts again.")
            case libfx.TurnEnd():
                if event.error:
                    self.show_pause(event.error)
                self._retry = None
        self._message = ""

    def _show_recovery(self, retry: libfx.ModelRetry, state: str) -> None:
        self._retry = retry if state == "retrying" else None
        facts = {_camel(key): value for key, value in retry_state(retry, state, durable=True).items()}
        self._editor.update("session_info_update", _meta={"fx": {"modelResponseRecovery": facts}})

    def _compacted(self, event: libfx.CompactionFinished) -> None:
        if event.summary:
            self._used = event.tokens_after
            self.notice(
                f"The older messages were summarised, from {event.tokens_before:,} tokens to {self._used:,}.", "info"
            )
            self.show_usage()
        elif event.error:
            self.notice(f"The older messages could not be summarised. {event.error.message}")

    def _show(self, kind: str, /, **fields: Any) -> None:
        if not self._is_mute:
            self._last = kind
            self._editor.update(kind, **fields)


def _condensed(events: Iterable[libfx.Event]) -> list[libfx.Event]:
    """Each reply in one piece, without what a retry dropped, and without the steps between a call's start and end."""
    kept: list[libfx.Event] = []
    draft: list[libfx.TextDelta | libfx.ReasoningDelta] = []

    def settle() -> None:
        for kind, run in groupby(draft, type):
            pieces = list(run)
            kept.append(kind(pieces[0].cursor, 0, pieces[0].message_id, "".join(piece.delta for piece in pieces)))
        draft.clear()

    for event in events:
        if isinstance(event, libfx.TextDelta | libfx.ReasoningDelta):
            draft.append(event)
        elif isinstance(event, libfx.ModelRetry):
            draft.clear()
        elif not isinstance(event, libfx.ToolRun | libfx.ToolProgress):
            settle()
            kept.append(event)
    settle()
    return kept


def _camel(name: str) -> str:
    return name[0] + name.title().replace("_", "")[1:]
