"""Runs Claude Code for one model call, or for one tool call."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from dataclasses import replace
from typing import Any

import claude_agent_sdk as sdk

from libfx.adapters.base import Step
from libfx.adapters.frameworks.claude_sdk.transcript import Transcript
from libfx.core.errors import ModelError, ToolOutcomeUnknownError
from libfx.core.json_data import to_json
from libfx.core.messages import Finish, ToolCall, Usage
from libfx.core.text import one_line
from libfx.models.base import Listener
from libfx.models.failures import http_failure

_ENV = {
    # libfx retries and compacts, and records that it did.
    "CLAUDE_CODE_MAX_RETRIES": "0",
    "CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK": "1",
    "DISABLE_COMPACT": "1",
    "ENABLE_TOOL_SEARCH": "false",  # libfx chooses which tools are offered.
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",  # They would end with the call.
}
_FINISHES: dict[str, Finish] = {"max_tokens": "length", "model_context_window_exceeded": "length", "refusal": "refused"}
_BLOCK_PROMPTS = to_json({"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "exit 2"}]}]}})
"""Settings whose hook, unlike one of this process, still blocks after this process is killed."""
_LINE_BYTES = 256 * 1024 * 1024
_INTERRUPT_SECONDS = 2


async def ask_model(
    options: sdk.ClaudeAgentOptions, transcript: Transcript, prompt: list[Any] | None, listener: Listener
) -> Step:
    """With no prompt, it goes on from the results that end the transcript. The calls have their wire names."""
    hooks: Any = {"PreToolUse": _hook(lambda _: _decision("defer"))}
    if prompt and (own := (options.hooks or {}).get("UserPromptSubmit")):
        hooks["UserPromptSubmit"] = own
    env = options.env | ({} if prompt else {"CLAUDE_CODE_RESUME_INTERRUPTED_TURN": "1"})
    options = replace(options, hooks=hooks, env=env, can_use_tool=None, include_partial_messages=True)
    reply = _Reply(listener)
    async with _running(options, transcript, prompt) as messages:
        async for message in messages:
            if not reply.take(message):
                break
    return reply.step()


async def run_tool(options: sdk.ClaudeAgentOptions, transcript: Transcript, id: str) -> sdk.ToolResultBlock:
    """Run the deferred call that ends the transcript, and block the model call that would follow it."""
    hooks = dict(options.hooks or {})
    deny_other_calls = _hook(lambda call: {} if call == id else _decision("deny"))
    hooks["PreToolUse"] = [*deny_other_calls, *hooks.get("PreToolUse", ())]
    hooks["UserPromptSubmit"] = _hook(lambda _: {"decision": "block", "reason": "The call is over."})
    if not (options.settings or "settings" in options.extra_args):
        options = replace(options, settings=_BLOCK_PROMPTS)
    result = None
    async with _running(replace(options, hooks=hooks), transcript, None) as messages:
        async for message in messages:
            for block in message.content if isinstance(message, sdk.UserMessage) else ():
                if isinstance(block, sdk.ToolResultBlock) and block.tool_use_id == id:
                    result = block
    if result is None:
        raise ToolOutcomeUnknownError("Claude Code ended without a result for the call.")
    return result


@contextlib.asynccontextmanager
async def _running(
    options: sdk.ClaudeAgentOptions, transcript: Transcript, prompt: list[Any] | None
) -> AsyncIterator[AsyncIterator[sdk.Message]]:
    store: Any = transcript
    options = replace(
        options,
        env=options.env | _ENV,
        session_store=store,
        resume=transcript.id if transcript.entries else None,
        max_turns=1,
        strict_mcp_config=True,
        verbatim_prompts=True,  # A message that starts with a slash, or mentions a file, stays text.
        max_buffer_size=options.max_buffer_size or _LINE_BYTES,
    )
    is_over = False

    async def prompts() -> AsyncIterator[dict[str, Any]]:
        yield {"type": "user", "message": {"role": "user", "content": prompt}, "parent_tool_use_id": None}

    async def messages() -> AsyncIterator[sdk.Message]:
        nonlocal is_over
        async for message in client.receive_response():
            is_over = isinstance(message, sdk.ResultMessage)
            yield message

    async with sdk.ClaudeSDKClient(options) as client:
        try:
            if prompt:
                await client.query(prompts())
            yield messages()
        finally:
            if not is_over:  # Or closing would wait for it to finish.
                with contextlib.suppress(Exception):
                    await asyncio.wait_for(client.interrupt(), _INTERRUPT_SECONDS)


class _Reply:
    """The first reply of a run."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._calls: list[ToolCall] = []
        self._counts: dict[str, Any] = {}
        self._reason: str | None = None
        self._result: sdk.ResultMessage | None = None

    def take(self, message: sdk.Message) -> bool:
        """False if Claude Code is about to ask again by itself, as it does after a reply that is empty or cut short."""
        match message:
            case sdk.StreamEvent():
                self._event(message.event)
            case sdk.AssistantMessage():
                uses = (block for block in message.content if isinstance(block, sdk.ToolUseBlock))
                self._calls += [ToolCall(use.name, to_json(use.input), use.id) for use in uses]
            case sdk.ResultMessage():
                self._result = message
            case sdk.SystemMessage(data={"status": "requesting"}) if self._counts:
                return False
        return self._reason not in _FINISHES

    def step(self) -> Step:
        if self._reason is None:
            raise _failure(self._result)
        counts = self._counts
        cache_read = counts.get("cache_read_input_tokens") or 0
        cache_write = counts.get("cache_creation_input_tokens") or 0
        usage = Usage(
            input_tokens=(counts.get("input_tokens") or 0) + cache_read + cache_write,
            output_tokens=counts.get("output_tokens") or 0,
            cache_read_tokens=cache_read,
            cache_write_tokens=cache_write,
            cost=self._result.total_cost_usd if self._result else None,
        )
        return Step(calls=self._calls, finish=_FINISHES.get(self._reason, "stop"), usage=usage)

    def _event(self, event: dict[str, Any]) -> None:
        match event:
            case {"type": "message_start"}:
                self._counts = dict(event["message"].get("usage") or {"input_tokens": 0})
            case {"content_block": {"type": "tool_use"}}:
                self._listener.calling()
            case {"delta": {"type": "text_delta", "text": text}}:
                self._listener.text(text)
            case {"delta": {"type": "thinking_delta", "thinking": text}}:
                self._listener.reasoning(text)
            case {"type": "message_delta"}:
                self._reason = event["delta"].get("stop_reason")
                self._counts |= {kind: count for kind, count in (event.get("usage") or {}).items() if count}


def _failure(result: sdk.ResultMessage | None) -> ModelError:
    if result is None:
        return ModelError("The reply of Claude Code broke off.", code="FX_MODEL_UNREACHABLE", retryable=True)
    said = result.result or "; ".join(result.errors or ())
    if result.api_error_status:
        return http_failure("The provider", result.api_error_status, said.encode(), lambda _: None, str)
    if said.startswith("API Error"):
        return ModelError(one_line(said, 300), code="FX_MODEL_UNREACHABLE", retryable=True)
    return ModelError(f"Claude Code gave no reply ({result.subtype}): {one_line(said, 300)}", code="FX_ADAPTER_FAILED")


def _hook(answer: Callable[[str | None], Any]) -> list[sdk.HookMatcher]:
    async def hook(input: Any, call: str | None, context: Any) -> Any:
        return answer(call)

    return [sdk.HookMatcher(hooks=[hook], on_failure="block")]


def _decision(decision: str) -> dict[str, Any]:
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": decision}}
