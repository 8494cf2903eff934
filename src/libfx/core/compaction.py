"""When a conversation is too long, and where to cut it. Sizes are estimates, in tokens."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from libfx.core.conversation import Conversation
from libfx.core.messages import AssistantMessage, Message, ToolMessage, UserMessage
from libfx.core.records import Kept
from libfx.core.sizes import tokens_in

MAX_SUMMARY_TOKENS = 6000
MIN_SUMMARY_TOKENS = 200


class _PolicyByPosition(Struct, frozen=True):
    context_window_tokens: int | None = None
    """By default, what the provider says of the turn's model."""


class CompactionPolicy(_PolicyByPosition, frozen=True, kw_only=True):
    """Shares are of the usable window: the model's, less the output that a request asks for."""

    trigger: float = 0.85
    keep: float = 0.30
    """The most that the newest messages, which stay whole, may take."""
    model: str | None = None
    """Another of the provider's models, to write the summaries."""
    retained_message_limit: int | None = None
    """Summarised messages beyond this many of the session's newest are erased. None keeps all."""

    def __post_init__(self) -> None:
        if not _is_count(self.context_window_tokens, 1000):
            raise ValueError("context_window_tokens must be a whole number of at least 1000, or None.")
        if not _is_count(self.retained_message_limit, 0):
            raise ValueError("retained_message_limit must be a whole number that is not negative, or None.")
        shares = self.keep, self.trigger
        if not (all(type(share) in (int, float) for share in shares) and 0 <= self.keep < self.trigger <= 1):
            raise ValueError("trigger and keep are shares of the window, with 0 <= keep < trigger <= 1.")
        if not (self.model is None or (isinstance(self.model, str) and self.model)):
            raise ValueError("model must be a model's id, or None.")


def _is_count(value: object, least: int) -> bool:
    return value is None or (type(value) is int and value >= least)


class Room(NamedTuple):
    window: int
    """The tokens that a request may hold."""
    overhead: int
    """What the instructions and the tools take of that."""


class Cut(Struct, frozen=True):
    """The messages before the index `end` are to be summarised."""

    end: int
    kept: tuple[Kept, ...]
    turns: int
    calls: int
    summary_tokens: int


def fullness(conversation: Conversation, room: Room) -> int:
    """The tokens of the next request. The provider's last count is trusted, unless it is far below the estimate."""
    estimate = room.overhead + conversation.tokens
    if (measure := conversation.measure) is None:
        return estimate
    return max(measure.counted + conversation.tokens - measure.estimated, estimate * 2 // 3)


def is_due(conversation: Conversation, room: Room, policy: CompactionPolicy) -> bool:
    """Whether to compact now. If the last try left it this full, the next waits for something new to summarise."""
    if (size := fullness(conversation, room)) < policy.trigger * room.window:
        return False
    tried_at = conversation.tokens_when_compacted
    if tried_at is not None and conversation.tokens - tried_at < room.window // 20 and size < room.window:
        return False
    return choose_cut(conversation, room, policy) is not None


def choose_cut(conversation: Conversation, room: Room, policy: CompactionPolicy) -> Cut | None:
    """Where to cut, or None if no summary could make the conversation shorter."""
    messages = conversation.messages
    # Text that the provider finds denser than the estimate leaves less room.
    estimate = max(room.overhead + conversation.tokens, 1)
    density = min(max(fullness(conversation, room) / estimate, 1), 2)
    window = room.window / density

    # What is free below the trigger is shared by the summary, the user's own words and the newest messages.
    free = max(policy.trigger * window - room.overhead, 0)
    for_summary = int(min(max(free * 0.15, MIN_SUMMARY_TOKENS), MAX_SUMMARY_TOKENS))
    for_user = free / 4
    for_newest = min(policy.keep * window, free * 0.4, conversation.tokens * (policy.keep / policy.trigger))

    cuts = _safe_cuts(messages, conversation.preface)
    end = min((index for index, size in cuts.items() if size <= for_newest), default=len(messages))
    if end == len(messages) and cuts and not isinstance(messages[-1], AssistantMessage):
        # The model has yet to see the last messages. They stay if they fit at all, and a user's always do.
        last = max(cuts)
        kept_size = sum(tokens_in(kept.message) for kept in _kept(conversation, last, for_user))
        if isinstance(messages[last], UserMessage) or cuts[last] + kept_size + for_summary <= free:
            end = last

    kept = _kept(conversation, end, for_user)
    older = messages[conversation.preface : end]
    turns, calls = conversation.summarised
    if len(older) == sum(each.number > turns for each in kept):  # Every one of them would be kept anyway.
        return None
    turns += sum(isinstance(message, UserMessage) for message in older)
    calls += sum(isinstance(message, ToolMessage) for message in older)
    return Cut(end, kept, turns, calls, for_summary)


def _safe_cuts(messages: Sequence[Message], first: int) -> dict[int, int]:
    """Each index at which no call is parted from its result, with the tokens of all from there on."""
    cuts = {}
    size = 0
    parts_a_call = False
    for index in reversed(range(first, len(messages))):
        message = messages[index]
        size += tokens_in(message)
        if not isinstance(message, UserMessage):
            parts_a_call = isinstance(message, ToolMessage)
        if not parts_a_call:
            cuts[index] = size
    return cuts


def _kept(conversation: Conversation, index: int, budget: float) -> tuple[Kept, ...]:
    """The user's words before an index: the turn's prompt always, then the first, then the newest that fit."""
    said = [kept for at, kept in conversation.said if at < index]
    kept = [each for each in said if each.number == conversation.prompt_number]
    others = [each for each in said if each.number != conversation.prompt_number]
    for each in [*others[:1], *reversed(others[1:])]:
        if (size := tokens_in(each.message)) <= budget:
            budget -= size
            kept.append(each)
    return tuple(sorted(kept, key=lambda each: each.number))
