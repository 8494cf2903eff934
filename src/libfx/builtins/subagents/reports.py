"""What the parent's model is told about its children."""

from typing import Any

from libfx.builtins.subagents.child import Child
from libfx.builtins.subagents.children import Children
from libfx.builtins.subagents.profiles import BRIEF, REPORT_MARK
from libfx.core.errors import FxSessionNotFoundError
from libfx.core.messages import AssistantMessage, Message
from libfx.core.text import abridge, one_line
from libfx.engine import recall

RECENT_MESSAGES = 12
_STOPS = {
    "max_output_tokens": "its reply was cut off by the output limit",
    "max_model_turns": "it reached its step limit",
    "refused": "its model refused to answer",
}


def headline(child: Child) -> str:
    if child.has_finished:
        return f"Subagent {child.name} has finished."
    if child.status in ("failed", "paused"):
        why = child.error.message if child.error else _STOPS.get(child.info.stop_reason or "", "it met an error")
        return f"Subagent {child.name} stopped before it had finished: {why.removesuffix('.')}."
    return f"Subagent {child.name} was stopped before it had finished."


async def report(children: Children, child: Child) -> str:
    messages = await _recent(children, child)
    if child.has_finished:
        return f"{headline(child)} Its reply:\n\n{messages[-1].text.strip() or '(empty)'}"
    said = next((each.text for each in messages[::-1] if each.role == "assistant" and each.text.strip()), "")
    when = "Unless the user meant to stop it" if child.status == "cancelled" else "If the cause has been dealt with"
    advice = f'Its steps so far are kept, and may have taken effect. {when}, action "resume" has it go on.'
    last_words = f"\n\nThe last that it said:\n\n{said}" if said else ""
    return f"{headline(child)}\n{advice}{last_words}"


async def unasked_report(children: Children, id: str, problem: str = "") -> tuple[str, str]:
    """The text for the model, and a line for the user."""
    try:
        child = await children.describe(id)
    except FxSessionNotFoundError:
        return f"{REPORT_MARK}\nA subagent was never started, or has been deleted.", ""
    if problem:
        line = text = f"Subagent {child.name} could not be run: {problem}"
    else:
        line = headline(child)
        text = abridge(await report(children, child), children.link.runtime.max_result_bytes)
    return f"{REPORT_MARK}\n{text}", line


def summary(child: Child) -> str:
    profile, usage = child.profile, child.usage
    chosen = {"model": profile.model, "effort": profile.effort, "permission_mode": profile.mode}
    facts = [child.status, f"id {child.id}", *(f"{key} {value}" for key, value in chosen.items() if value)]
    return f"{child.name}: {', '.join(facts)}, {usage.input_tokens + usage.output_tokens} tokens used"


async def inspection(children: Children, child: Child) -> str:
    lines = [summary(child)]
    if child.error:
        lines.append(f"Its error: {child.error.message}")
    lines.append("Its latest steps:")
    for message in await _recent(children, child):
        if message.text.strip():
            who = {"user": "was told", "assistant": "said", "tool": "got"}[message.role]
            lines.append(f"- {who}: {one_line(message.text.removesuffix(BRIEF), 1000 if who == 'said' else 200)}")
        if isinstance(message, AssistantMessage):
            lines += [f"- called: {call_line(call.name, call.input)}" for call in message.calls]
    return "\n".join(lines)


def call_line(name: str, input: dict[str, Any]) -> str:
    """A call in one line: the tool, and its first argument that is text."""
    subject = next((value for value in input.values() if isinstance(value, str)), "")
    return one_line(f"{name} {subject}", 120)


async def _recent(children: Children, child: Child) -> list[Message]:
    runtime = children.link.runtime
    state, entries = await recall.open_state(runtime, child.id)
    return (await recall.page(runtime.store, child.id, state.position, RECENT_MESSAGES, entries))[0]
