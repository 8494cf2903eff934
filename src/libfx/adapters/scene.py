"""A session as an adapter sees it."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from msgspec.structs import replace

from libfx.core import carried
from libfx.core.ids import new_id
from libfx.core.json_data import plain, to_json
from libfx.core.messages import AssistantMessage, Message, ToolCall, ToolMessage, ToolSpec
from libfx.core.state import OUTPUT_TOOL
from libfx.engine.journal import Journal
from libfx.models.base import ModelRequest

T = TypeVar("T")
_ANSWER_ID_PREFIX = "answer_"


class Scene:
    """Each holder of a session has one, which is brought up to date before every call to the adapter."""

    def __init__(self, adapter: str, journal: Journal) -> None:
        self.session_id = journal.session
        self.request = ModelRequest("", "", ())
        """Its instructions are libfx's, which follow the agent's own. Its tools are all that the model may be
        offered, the agent's among them, and are not known yet in `list_tools`."""
        self.model: Any = None
        """In place of the agent's own: what `connect` gave, or a name that the session chose."""
        self.deps: Any = None
        self.own_tools: set[str] = set()
        """The names of the agent's own tools, as last listed."""
        self.wants_output = False
        """The turn is to end with an `answer_call`."""
        self.scratch: dict[str, Any] = {}
        """Room for the adapter's own use. It is not stored: the session's next holder starts with nothing."""
        self.stack = contextlib.AsyncExitStack()
        """Closed before each `list_tools`, and when the holder leaves. So it spans one step and its calls."""
        self._adapter = adapter
        self._journal = journal

    @property
    def turn_id(self) -> str:
        return self._journal.turn.id

    @property
    def steps(self) -> int:
        """How many steps this turn has finished."""
        return self._journal.turn.steps

    @property
    def has_open_calls(self) -> bool:
        """Whether the last reply still has calls to run."""
        return bool(self._journal.turn.calls)

    @property
    def preface(self) -> int:
        """How many of the first messages stand for those that were summarised."""
        return self._journal.conversation.preface

    @property
    def compactions(self) -> int:
        return compacted.count if (compacted := self._journal.conversation.compacted) else 0

    @property
    def effort(self) -> str | None:
        """None leaves it to the agent."""
        return None if self.request.effort in ("auto", "default") else self.request.effort

    @property
    def cache(self) -> dict[str, Any]:
        """Emptied whenever the messages change other than by growing."""
        return self._journal.conversation.cache

    @property
    def state(self) -> dict[str, Any]:
        """What the adapter has stored: each `Step.state` and `state_detail`, laid over the last. Do not change it."""
        conversation = self._journal.conversation
        at_compaction = conversation.compacted.adapter_state if conversation.compacted else None
        seen, earlier = self.cache.get(carried.ADAPTER_STATE) or (0, at_compaction)
        state = carried.state_after(earlier, conversation.messages[seen:])
        self.cache[carried.ADAPTER_STATE] = len(conversation.messages), state
        return state

    def state_detail(self, state: Mapping[str, Any]) -> dict[str, Any]:
        """The `detail` with which a `ToolResult` sets these keys of the state."""
        changes = carried.changes(self.state, plain(state)) if state else None
        return {carried.ADAPTER_STATE: changes} if changes else {}

    @property
    def added_tools(self) -> list[ToolSpec]:
        """The request's tools that are libfx's, and not the agent's own."""
        return [spec for spec in self.request.tools if spec.name not in self.own_tools]

    def is_approved(self, call_id: str) -> bool:
        return self._journal.conversation.open_call(call_id).approved_input is not None

    def native(self, message: AssistantMessage) -> Any:
        """A reply's `Step.native`. None if another framework wrote it, it was cut short, or retention erased it."""
        return (message.replay or {}).get(self._adapter)

    def history(self, convert: Callable[[Message], Iterable[T]]) -> list[T]:
        """The messages in the framework's form. Each is converted once, and the list is the caller's."""
        model, count, converted = self.cache.get(self._adapter) or (None, 0, [])
        if model != self.request.model:  # One model's signatures are not for another.
            count, converted = 0, []
        messages = self.request.messages
        converted += [item for message in _as_said(messages[count:]) for item in convert(message)]
        self.cache[self._adapter] = self.request.model, len(messages), converted
        return list(converted)

    def answer_call(self, value: Any) -> ToolCall:
        """The call that ends a turn which `wants_output`. The model never made it, so `history` leaves it out."""
        return ToolCall(
            OUTPUT_TOOL, to_json({"answer": value, "type": type(value).__name__}), _ANSWER_ID_PREFIX + new_id()
        )


def _as_said(messages: Iterable[Message]) -> Iterator[Message]:
    """The messages as the model wrote them: an `answer_call` becomes its JSON text, and its result is left out."""
    for message in messages:
        if (
            isinstance(message, AssistantMessage)
            and message.calls
            and message.calls[0].id.startswith(_ANSWER_ID_PREFIX)
        ):
            yield replace(message, text=message.text or to_json(message.calls[0].input.get("answer")), calls=())
        elif isinstance(message, AssistantMessage):  # Providers refuse a history with arguments that are not JSON.
            yield replace(message, calls=tuple(c if c.input else replace(c, arguments="{}") for c in message.calls))
        elif not (isinstance(message, ToolMessage) and message.call_id.startswith(_ANSWER_ID_PREFIX)):
            yield message
