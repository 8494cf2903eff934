"""The tool step: a call is checked, passes the gate, runs, and has its result or its wait recorded."""

import asyncio
import contextlib
import copy
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from msgspec.structs import replace

from libfx.core import failures
from libfx.core import records as r
from libfx.core.conversation import OpenCall
from libfx.core.errors import ToolExecutionError, ToolOutcomeUnknownError
from libfx.core.json_data import to_json
from libfx.core.masks import Masks
from libfx.core.messages import ToolCall, parse_arguments
from libfx.core.state import READ_RESULT_TOOL, Call
from libfx.core.steps import MAX_CALL_ATTEMPTS
from libfx.core.text import well_formed
from libfx.engine import waits
from libfx.engine.consulting import Consultant
from libfx.engine.gate import Approval, Deferral, Denial, GateRequest
from libfx.engine.invocation import Invoker
from libfx.engine.journal import Journal
from libfx.engine.results import Outcome, outcome_of, shortened
from libfx.engine.runtime import Runtime
from libfx.tools.callbacks import contained, describe_error
from libfx.tools.policies import ToolPolicy, with_policy
from libfx.tools.tool import Tool, deferred_among, is_mcp
from libfx.tools.toolbox import Offer

RETRY_SECONDS = 0.1
CANCEL_TASK_SECONDS = 10
_DEFERRED = "This call did not run yet."


class CallRunner:
    """Serves one hold. `tools` gives those that the turn's latest request offered."""

    def __init__(self, runtime: Runtime, journal: Journal, tools: Callable[[], Awaitable[Offer]]) -> None:
        self.invoker = Invoker(runtime, journal)
        self._runtime = runtime
        self._journal = journal
        self._list_tools = tools
        self._approvals: dict[str, Approval] = {}

    async def run(self, calls: Sequence[Call]) -> None:
        tools = await self._tools()
        if len(calls) == 1:
            await self._run_one(calls[0], tools)
        else:
            async with asyncio.TaskGroup() as group:
                for call in calls:
                    group.create_task(self._run_one(call, tools))

    async def cancel_task(self, call: Call) -> None:
        open_call = self._journal.conversation.open_call(call.id)
        if (tool := (await self._tools()).get(open_call.asked.name)) and tool.cancel_task:
            with contextlib.suppress(Exception):
                async with asyncio.timeout(CANCEL_TASK_SECONDS):
                    (await self.invoker.invoke(call, tool.cancel_task, open_call.task_id)).result()
        message = f"The turn was cancelled while task {open_call.task_id} was running."
        self._end_task(call, failures.unfinished(open_call.asked, "unclassified", "interrupted", message))

    async def _tools(self) -> Offer:
        try:
            return await self._list_tools()
        except Exception:  # The sources clash. The next request reports it.
            return Offer({}, is_complete=False)

    async def _run_one(self, call: Call, tools: Offer) -> None:
        open_call = self._journal.conversation.open_call(call.id)
        try:
            outcome = await (self._poll(call, open_call, tools) if call.wait else self._start(call, open_call, tools))
            outcome = _masked(outcome, self._runtime.masks)
            if isinstance(outcome, r.CallEnded):
                blobs = self.invoker.blobs if READ_RESULT_TOOL in tools else None
                content = await shortened(outcome.content, self._result_limit(tools.get(open_call.asked.name)), blobs)
                outcome = replace(outcome, content=content)
                if approval := self._approvals.pop(call.id, None):
                    outcome = self._with_note(outcome, approval)
                if call.wait:
                    return self._end_task(call, outcome)
            self._journal.flush(outcome)
        except Exception as error:  # Only the store fails here: a tool's own errors are results.
            self._journal.fail(error)

    def _result_limit(self, tool: Tool | None) -> int:
        limit = self._runtime.max_result_bytes
        return min(limit, tool.inline_bytes) if tool and tool.inline_bytes else limit

    def _with_note(self, result: r.CallEnded, approval: Approval) -> r.CallEnded:
        note = self._runtime.masks(well_formed(approval.note))
        detail = (result.detail or {}) | approval.detail
        return replace(result, content=f"{result.content}\n\n{note}", detail=detail or None)

    def _end_task(self, call: Call, result: r.CallEnded) -> None:
        self._journal.add(result)
        about = {"session_id": self._journal.session, "message_id": self._journal.turn.id, "call_id": call.id}
        self._runtime.observer.hook("wait.end", **about, kind="task", outcome=result.status)

    async def _start(self, call: Call, open_call: OpenCall, tools: Offer) -> Outcome:
        """Check a call, pass it through the gate, and run it: again after an unexpected error, if it is idempotent."""
        asked = open_call.asked
        tool = tools.get(asked.name)
        if call.attempts and not (tool and tool.idempotent):  # The tool has changed since the crash.
            return failures.closed(asked, tool.effect if tool else call.effect, "crashed")
        if tool is None:
            return _unavailable(asked, tools, planning=self._journal.turn.planning)
        try:
            with contained():
                input = tool.check(_arguments(open_call))
        except Exception as error:
            if call.attempts:  # Its schema has changed since the crash, and it did run.
                return failures.closed(asked, tool.effect, "crashed")
            return _invalid_arguments(asked, tool, error)
        if not call.approved and (stop := await self._pass_gate(asked, tool, input)):
            return stop
        attempt = call.attempts
        while True:
            attempt += 1
            await self._record_start(asked, tool, first=attempt == 1)
            about = {"session_id": self._journal.session, "call_id": call.id, "name": tool.name, "attempt": attempt}
            with self._runtime.observer.span("tool", input, **about) as end:
                with self._runtime.observer.span("mcp", input, **about) if is_mcp(tool) else contextlib.nullcontext():
                    running = await self.invoker.invoke(call, tool.execute, _copied(input), attempt)
                outcome = await outcome_of(running, asked, tool, self._runtime, self._journal)
                content = self._runtime.masks.within(getattr(outcome, "content", None))
                end.update(status=getattr(outcome, "status", None), content=content)
            if isinstance(outcome, r.WaitBegan) and outcome.kind == "approval":  # The tool returned `ApprovalNeeded`.
                if stop := await self._pass_gate(asked, with_policy(tool, ToolPolicy(requires_approval=True)), input):
                    return stop
                open_call.approved_input = input
                continue
            if _unexpected_error(running) is None or not tool.idempotent or attempt >= MAX_CALL_ATTEMPTS:
                return outcome
            await self._runtime.clock.sleep(RETRY_SECONDS * attempt)

    async def _poll(self, call: Call, open_call: OpenCall, tools: Offer) -> Outcome:
        """A task is never started again, so whatever keeps it from being polled leaves its outcome unknown."""
        tool = tools.get(open_call.asked.name)
        if tool is None and open_call.wait and not tools.is_complete:
            # Its source may come back.
            return r.TaskPolled(call.id, self._runtime.clock.now() + open_call.wait.interval)
        problem = "its tool can no longer poll it"
        attempt = 0
        while tool and tool.poll_task and attempt < MAX_CALL_ATTEMPTS:
            if attempt:
                await self._runtime.clock.sleep(RETRY_SECONDS * attempt)
            attempt += 1
            running = await self.invoker.invoke(call, tool.poll_task, open_call.task_id)
            if (error := _unexpected_error(running)) is not None:
                problem = f"polling it failed with {describe_error(error)}"
                continue
            match await outcome_of(running, open_call.asked, tool, self._runtime, self._journal):
                case r.CallEnded() as result:
                    return result
                case r.WaitBegan(kind="task", until=float(until)):
                    return r.TaskPolled(call.id, until)
            problem = "its poll asked to wait for something else"
        message = f"Task {open_call.task_id} was started, but {problem}."
        return failures.unfinished(open_call.asked, "unclassified", "outcome_unknown", message)

    async def _pass_gate(self, asked: ToolCall, tool: Tool, input: dict[str, Any]) -> Outcome | None:
        """None if the call may run now. Else the record of its denial, or of its wait for an approval."""
        journal, prompt = self._journal, self._journal.conversation.prompt
        if tool.name in journal.state.grants:
            return None
        request = GateRequest(
            session_id=journal.session,
            call_id=asked.id,
            tool=tool,
            input=input,
            context=prompt.context,
            mode=prompt.settings.mode,
            message_id=journal.turn.id,
            history=journal.conversation.messages,
            memos=(journal.state.memos,),
            ask_model=Consultant(self._runtime, journal, asked.id),
        )
        seconds = self._runtime.interrupt_deadline
        deadline = asyncio.timeout(seconds) if seconds else None
        try:
            async with deadline or contextlib.nullcontext():
                ruling = await self._runtime.gate(request)
        except Exception as error:
            if deadline and deadline.expired():
                return failures.closed(asked, tool.effect, "expired")
            journal.fail_at_outage(error)
            ruling = Denial(
                "policy_denied", f"The call did not run: its permission check raised {describe_error(error)}."
            )
        if isinstance(ruling, Denial):
            result = failures.failure(
                asked, "tool_permission_denied", ruling.message, ruling.suggestion, "rejected", reason=ruling.reason
            )
            return replace(result, halt=ruling.halt)
        if isinstance(ruling, Deferral):  # Its text goes as a note does, which is never shortened.
            self._approvals[asked.id] = Approval(ruling.text, ruling.detail)
            return r.CallEnded(asked.id, asked.name, _DEFERRED, "rejected", {"deferred": True})
        if isinstance(ruling, Approval):
            self._approvals[asked.id] = ruling
        if ruling == "always":
            journal.add(r.Granted(tool.name))
        return waits.approval(asked, tool, input, self._runtime) if ruling == "wait" else None

    async def _record_start(self, asked: ToolCall, tool: Tool, *, first: bool) -> None:
        """Only a read may begin before its start is on the disk. That write is also the fence."""
        started = r.CallStarted(asked.id, tool.effect)
        if not r.needs_sync(started):
            return self._journal.add(started)
        try:
            await self._journal.commit(started)
        except asyncio.CancelledError:
            if first:  # The start may still be stored, and would then read as a call that may have run.
                self._journal.add(failures.closed(asked, tool.effect, "not_run"))
            raise


def _arguments(open_call: OpenCall) -> dict[str, Any]:
    if open_call.approved_input is not None:
        return open_call.approved_input
    try:
        return parse_arguments(open_call.asked.arguments)
    except ValueError as error:
        raise ValueError(f"they are not a JSON object ({error})") from None


def _copied(input: dict[str, Any]) -> dict[str, Any]:
    """An attempt may change the lists and objects that it is given, and the next must not see that."""
    try:
        return {name: value if isinstance(value, str | int) else copy.deepcopy(value) for name, value in input.items()}
    except Exception:
        return input


def _unexpected_error(running: asyncio.Task[Any]) -> BaseException | None:
    """An error that the tool did not mean as its answer, so that another attempt may do better."""
    error = asyncio.CancelledError() if running.cancelled() else running.exception()
    return None if isinstance(error, ToolExecutionError | ToolOutcomeUnknownError) else error


def _invalid_arguments(asked: ToolCall, tool: Tool, error: Exception) -> r.CallEnded:
    problem = f"The arguments are not valid, so the tool did not run: {str(error).removesuffix('.')}."
    advice = f"Send a JSON object that fits this schema: {to_json(tool.input_schema)}"
    return failures.failure(asked, "invalid_arguments", problem, advice)


def _unavailable(asked: ToolCall, tools: Offer, *, planning: bool) -> r.CallEnded:
    deferred = deferred_among(tools.values())
    names = ", ".join(name for name in tools if name not in deferred)
    advice = f"Use one of: {names}." if names else "Answer without tools."
    if planning:
        message = "This turn may only plan, so the call did not run. If it is needed, make it a task in the plan."
        return failures.failure(asked, "plan_mode", message, advice, "rejected")
    outage = "" if tools.is_complete else " Some tools are out of reach just now, and it may be one of those."
    return failures.failure(asked, "unknown_tool", f"There is no tool named {asked.name!r}.{outage}", advice)


def _masked(outcome: Outcome, masks: Masks) -> Outcome:
    if isinstance(outcome, r.CallEnded):
        halt = outcome.halt and replace(outcome.halt, message=masks(outcome.halt.message))
        return replace(outcome, content=masks(outcome.content), detail=masks.within(outcome.detail), halt=halt)
    if isinstance(outcome, r.WaitBegan) and outcome.kind != "task":  # A task's id must stay as it is, to be polled.
        return replace(outcome, text=masks(outcome.text), choices=masks.within(outcome.choices))
    return outcome
