"""The tool step: a call is checked, passes the gate, runs, and has its result recorded."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from hashlib import sha256
from typing import Any

from msgspec.structs import replace

from libfx.core import failures
from libfx.core import records as r
from libfx.core.errors import ToolExecutionError, ToolOutcomeUnknownError
from libfx.core.messages import ToolCall
from libfx.core.state import Call
from libfx.core.steps import MAX_CALL_ATTEMPTS
from libfx.core.text import abridge, to_json
from libfx.engine.gate import Denial, PermissionRequest
from libfx.engine.journal import Journal
from libfx.engine.progress import Progress
from libfx.engine.results import SessionBlobs, fit, read_result
from libfx.engine.runtime import Runtime
from libfx.tools.tool import Tool, ToolContext

GRACE_SECONDS = 3
RETRY_SECONDS = 0.1


class CallRunner:
    def __init__(self, runtime: Runtime, journal: Journal, tools: Callable[[], Awaitable[dict[str, Tool]]]) -> None:
        self._runtime = runtime
        self._journal = journal
        self._tools = tools
        self._blobs = SessionBlobs(journal.store, journal.lease.session)

    async def run(self, calls: Sequence[Call]) -> None:
        try:
            tools = await self._tools()
        except (TypeError, ValueError):  # The sources clash. The next request reports it.
            tools = {}
        if len(calls) == 1:
            await self._run_one(calls[0], tools)
        else:
            async with asyncio.TaskGroup() as group:
                for call in calls:
                    group.create_task(self._run_one(call, tools))

    async def _run_one(self, call: Call, tools: dict[str, Tool]) -> None:
        asked = self._journal.conversation.calls[call.id]
        try:
            result = await self._result(call, asked, tools)
            limit = self._runtime.max_result_bytes
            if (tool := tools.get(asked.name)) and tool.inline_bytes:
                limit = min(limit, tool.inline_bytes)
            content = self._runtime.redact(result.content)
            blobs = self._blobs if "read_tool_result" in tools else None
            self._journal.add(replace(result, content=await fit(content, limit, blobs)))
        except Exception as error:  # Only the store fails here: a tool's own errors are results.
            self._journal.fail(error)

    async def _result(self, call: Call, asked: ToolCall, tools: dict[str, Tool]) -> r.CallEnded:
        tool = tools.get(asked.name)
        if call.attempts and not (tool and tool.idempotent):  # The tool has changed since the crash.
            return failures.closed(asked, tool.effect if tool else call.effect, "crashed")
        if tool is None:
            advice = f"Use one of: {', '.join(tools)}." if tools else "Answer without tools."
            return failures.failure(asked, "unknown_tool", f"There is no tool named {asked.name!r}.", advice)
        try:
            input = tool.check(asked.parse())
        except Exception as error:
            advice = f"Send a JSON object that fits this schema: {to_json(tool.input_schema)}"
            return failures.failure(asked, "invalid_arguments", f"The arguments are not valid: {error}.", advice)
        if not call.attempts and (denial := await self._pass_gate(call, tool, input)):
            result = failures.failure(
                asked, "tool_permission_denied", denial.message, denial.suggestion, "rejected", reason=denial.reason
            )
            return replace(result, halt=denial.halt)
        return await self._attempts(call, asked, tool, input)

    async def _pass_gate(self, call: Call, tool: Tool, input: dict[str, Any]) -> Denial | None:
        journal = self._journal
        request = PermissionRequest(journal.lease.session, call.id, tool, input, journal.conversation.prompt.context)
        try:
            return await self._runtime.gate(request)
        except Exception as error:
            return Denial("policy_denied", f"The permission check failed with {error!r}.")

    async def _attempts(self, call: Call, asked: ToolCall, tool: Tool, input: dict[str, Any]) -> r.CallEnded:
        attempt = call.attempts
        while True:
            attempt += 1
            await self._record_start(call, asked, tool, first=attempt == 1)
            ctx, running = await self._execute(call, tool, input)
            try:
                return read_result(asked, running.result())
            except ToolExecutionError as error:
                return failures.failure(asked, error.kind, str(error), error.suggestion)
            except ToolOutcomeUnknownError as error:
                return failures.unfinished(asked, "unclassified", "outcome_unknown", str(error))
            except (Exception, asyncio.CancelledError) as error:
                if not tool.idempotent or attempt >= MAX_CALL_ATTEMPTS or ctx.signal.is_set():
                    message = abridge(f"The tool raised {error!r}.", 4096)
                    return failures.unfinished(asked, tool.effect, "tool_failed", message)
            await self._runtime.clock.sleep(RETRY_SECONDS * attempt)

    async def _record_start(self, call: Call, asked: ToolCall, tool: Tool, *, first: bool) -> None:
        """Only a read may begin before its start is on the disk. That write is also the fence."""
        self._journal.add(started := r.CallStarted(call.id, tool.effect))
        if not r.needs_sync(started):
            return
        try:
            await self._journal.commit()
        except asyncio.CancelledError:
            if first:
                self._journal.add(failures.closed(asked, tool.effect, "not_run"))
            raise

    async def _execute(self, call: Call, tool: Tool, input: dict[str, Any]) -> tuple[ToolContext, asyncio.Task[Any]]:
        """Run the tool to its end. If interrupted, give it a moment to stop, and keep a result if it gives one."""
        with Progress(self._journal, call.id, self._runtime.redact) as progress:
            ctx = self._context(call, progress.report)
            running = asyncio.create_task(tool.run(input, ctx))
            try:
                await asyncio.wait([running])
            except asyncio.CancelledError:
                ctx.signal.set()
                running.cancel()
                await asyncio.wait([running], timeout=GRACE_SECONDS)
                if not running.done() or running.cancelled():
                    running.add_done_callback(lambda task: task.cancelled() or task.exception())
                    raise
        return ctx, running

    def _context(self, call: Call, progress: Callable[[str], None]) -> ToolContext:
        session, conversation = self._journal.lease.session, self._journal.conversation
        return ToolContext(
            session_id=session,
            call_id=call.id,
            execution_id=sha256(f"{session} {call.position} {call.requested_at} {call.id}".encode()).hexdigest()[:32],
            context=conversation.prompt.context,
            signal=asyncio.Event(),
            history=conversation.branch.messages,
            blobs=self._blobs,
            progress=progress,
        )
