"""What an adapter carries from step to step, such as the agent in charge. Only its changes are stored."""

from collections.abc import Iterable, Mapping
from typing import Any

from libfx.core.messages import Message, ToolMessage

ADAPTER_STATE = "adapter_state"
"""The key under which a reply's `replay`, or a result's `detail`, holds the changes."""
_APPEND = "$append"


def changes(state: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """The values that differ from the state's. Of a list that has only grown, just the new items."""

    def change(old: Any, new: Any) -> Any:
        grew = isinstance(old, list) and isinstance(new, list) and old and new[: len(old)] == old
        return {_APPEND: new[len(old) :]} if grew else new

    return {key: change(state.get(key), new) for key, new in values.items() if key not in state or state[key] != new}


def state_after(state: Mapping[str, Any] | None, messages: Iterable[Message]) -> dict[str, Any]:
    """The state with the changes that these messages hold."""
    result = dict(state or {})
    for message in messages:
        notes = message.detail if isinstance(message, ToolMessage) else getattr(message, "replay", None)
        for key, value in ((notes or {}).get(ADAPTER_STATE) or {}).items():
            is_tail = isinstance(value, dict) and value.keys() == {_APPEND}
            result[key] = [*(result.get(key) or ()), *value[_APPEND]] if is_tail else value
    return result
