"""Where a session can stand, and what moves it. Every agent runs the one loop, so they share one graph."""

from typing import Any, get_args

from libfx.core.session_info import WaitingOn

_STEPS = {
    "user_message": "No turn is open.",
    "model": "The model is asked for a reply.",
    "tools": "The reply's calls are checked and run.",
    "approval": "A call waits for a person's decision.",
    "question": "A call waits for a person's answer.",
    "timer": "A call sleeps until a time.",
    "task": "A call's task is polled until it ends.",
    "compaction": "Older messages are summarised.",
    "failed": "The session has passed its state limit, and takes no more input.",
}
_TRANSITIONS = (
    ("user_message", "model", "prompt steer"),
    ("user_message", "compaction", "compact"),
    ("model", "tools", "tool_calls"),
    ("model", "model", "retry steer reminder"),
    ("model", "compaction", "context_full"),
    ("model", "user_message", "final_reply error steer cancel"),
    ("tools", "model", "results"),
    ("tools", "approval", "approval_needed"),
    ("tools", "question", "input_requested"),
    ("tools", "timer", "timer_started"),
    ("tools", "task", "task_started"),
    ("tools", "user_message", "final_output max_steps error steer cancel"),
    ("approval", "tools", "resolve_interrupt deadline steer cancel"),
    ("question", "tools", "answer_question deadline steer cancel"),
    ("timer", "tools", "deadline steer cancel"),
    ("task", "tools", "task_ended cancel"),
    ("compaction", "model", "compaction_ended"),
    ("compaction", "compaction", "retry"),
    ("compaction", "user_message", "compaction_ended error steer cancel"),
    ("user_message", "failed", "state_limit"),
    ("model", "failed", "state_limit"),
    ("tools", "failed", "state_limit"),
)
_IN_A_TURN = [step for step in _STEPS if step not in ("user_message", "failed")]
_ACTIONS = {
    "resolve_interrupt": (["approval"], ["id", "approved", "message"]),
    "answer_question": (["question"], ["id", "answer"]),
    "steer": (["user_message", *_IN_A_TURN], ["input"]),
    "cancel": (_IN_A_TURN, []),
}


def render_session_graph() -> dict[str, Any]:
    """The steps, transitions and actions, as JSON data. An action is the `Session` method of its name."""
    return {
        "start": "user_message",
        "steps": [{"id": id, "description": text, "waits": id in get_args(WaitingOn)} for id, text in _STEPS.items()],
        "transitions": [{"from": start, "to": end, "on": causes.split()} for start, end, causes in _TRANSITIONS],
        "actions": [{"id": id, "steps": [*steps], "arguments": [*names]} for id, (steps, names) in _ACTIONS.items()],
    }
