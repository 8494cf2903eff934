"""One turn's events as the chunks of an AI SDK UI message.

A turn always gives the same chunks, so a client can resume by saying how many it has.
"""

from typing import Any

import msgspec

from libfx.core import events as e

Chunk = dict[str, Any]

_FINISH_REASONS = {"end_turn": "stop", "max_output_tokens": "length", "refused": "content-filter", "error": "error"}


class Chunker:
    def __init__(self) -> None:
        self.calls: dict[str, e.ToolStart] = {}
        """The calls that have no result yet."""
        self.waits: dict[str, e.InterruptRaised] = {}
        self._unshown: set[str] = set()
        self._asked: set[str] = set()
        self._part: tuple[str, str] | None = None
        self._in_step = False
        self._replying = False

    def add(self, event: e.Event) -> list[Chunk]:
        match event:
            case e.TextDelta() | e.ReasoningDelta():
                return self._write("text" if isinstance(event, e.TextDelta) else "reasoning", event)
            case e.ToolStart():
                # useChat sends approvals only once no call of the step is pending, so one is shown when it is reached.
                self.calls[event.id] = event
                self._unshown.add(event.id)
                return self._start_reply()
            case e.ReplyEnd():
                self._replying = False
                return self._end_part()
            case e.ModelRetry():
                return self._drop_reply()
            case e.ToolRun():
                return self._show(event.id)
            case e.ToolEnd():
                return [*self._show(event.id), self._result(event)]
            case e.InterruptRaised():
                return self._ask(event)
            case e.InterruptResolved() if event.id in self.waits:
                return self._settle(self.waits.pop(event.id), event)
            case e.SteerMessage():
                return [{"type": "data-steer", "id": event.id, "data": {"text": event.text}}]
            case e.PlanUpdated():
                return [{"type": "data-plan", "id": "plan", "data": msgspec.to_builtins(event.plan)}]
            case e.TurnEnd():
                return self._finish(event)
        return []

    def _finish(self, end: e.TurnEnd) -> list[Chunk]:
        chunks = self._drop_reply()
        if self._in_step:
            chunks.append({"type": "finish-step"})
        if end.error:
            chunks.append({"type": "error", "errorText": end.error.message})
        return [*chunks, {"type": "finish", "finishReason": _FINISH_REASONS.get(end.stop_reason, "other")}]

    def _start_step(self) -> list[Chunk]:
        chunks = self._end_part()
        if self._in_step:
            chunks.append({"type": "finish-step"})
        self._in_step = True
        return [*chunks, {"type": "start-step"}]

    def _start_reply(self) -> list[Chunk]:
        if self._replying:
            return []
        self._replying = True
        return self._start_step()

    def _drop_reply(self) -> list[Chunk]:
        self._part = None
        return [{"type": "reset-step"}] if self._replying else []

    def _write(self, kind: str, event: e.TextDelta | e.ReasoningDelta) -> list[Chunk]:
        chunks = self._start_reply()
        if self._part is None or self._part[0] != kind:
            chunks += [*self._end_part(), {"type": f"{kind}-start", "id": str(event.cursor)}]
            self._part = kind, str(event.cursor)
        return [*chunks, {"type": f"{kind}-delta", "id": self._part[1], "delta": event.delta}]

    def _end_part(self) -> list[Chunk]:
        part, self._part = self._part, None
        return [{"type": f"{part[0]}-end", "id": part[1]}] if part else []

    def _show(self, id: str) -> list[Chunk]:
        chunks = [_input(self.calls[id])] if id in self._unshown else []
        self._unshown.discard(id)
        return chunks

    def _result(self, event: e.ToolEnd) -> Chunk:
        self.calls.pop(event.id, None)
        if event.status == "rejected" and event.id in self._asked:
            return _about(event.id, "tool-output-denied")
        if event.is_error:
            return _about(event.id, "tool-output-error", errorText=event.content)
        return _about(event.id, "tool-output-available", output=event.content)

    def _ask(self, event: e.InterruptRaised) -> list[Chunk]:
        call = event.call
        self.waits[event.id] = event
        self._unshown.discard(call.id)
        chunks = [] if call.id in self.calls else self._start_step()  # A subagent's call gets a step of its own.
        if event.kind == "approval":
            self._asked.add(call.id)
            return [*chunks, _input(call), _about(call.id, "tool-approval-request", approvalId=event.id)]
        question = {"question": event.question, "choices": event.choices, "allowsFreeText": event.allows_free_text}
        data = {"toolCallId": call.id, "tool": call.name, **question}
        return [*chunks, _input(self.calls.get(call.id, call)), {"type": "data-question", "id": event.id, "data": data}]

    def _settle(self, wait: e.InterruptRaised, event: e.InterruptResolved) -> list[Chunk]:
        chunks: list[Chunk] = []
        if wait.kind == "approval":
            reason = {"reason": event.text} if event.text else {}
            approved = event.outcome == "approved"
            chunks.append({"type": "tool-approval-response", "approvalId": wait.id, "approved": approved, **reason})
        if wait.call.id not in self.calls:  # Its result goes to the subagent.
            denied = wait.kind == "approval" and event.outcome != "approved"
            output = _about(wait.call.id, "tool-output-available", output=event.text or event.outcome)
            chunks.append(_about(wait.call.id, "tool-output-denied") if denied else output)
        return chunks


def _about(call: str, type: str, **fields: Any) -> Chunk:
    return {"type": type, "toolCallId": call, **fields}


def _input(call: e.ToolStart | e.CallInfo) -> Chunk:
    """`providerExecuted` tells the client that the call is not its to run."""
    return _about(call.id, "tool-input-available", toolName=call.name, input=call.input, providerExecuted=True)
