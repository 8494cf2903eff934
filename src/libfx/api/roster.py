"""The agents that are open in this process."""

import weakref
from typing import Generic, TypeVar

T = TypeVar("T")


class Roster(Generic[T]):
    """In the order that they were added. A member that nothing else refers to leaves by itself, unless it is kept.

    Any thread may use it, since each change or reading is one operation on a dict.
    """

    def __init__(self) -> None:
        self._members: dict[weakref.ref[T], T | None] = {}

    def add(self, member: T, *, keep: bool) -> None:
        self._members[weakref.ref(member, self._forget)] = member if keep else None

    def remove(self, member: T) -> None:
        self._forget(weakref.ref(member))

    def members(self) -> list[T]:
        return [member for ref in self._members.copy() if (member := ref()) is not None]

    def _forget(self, ref: weakref.ref[T]) -> None:
        self._members.pop(ref, None)
