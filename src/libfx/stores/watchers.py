"""Who wants to hear that a session has grown."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence

from libfx.core.records import Entry
from libfx.stores.base import OnGrowth

_Watcher = tuple[asyncio.AbstractEventLoop, OnGrowth]


class Watchers:
    """Each watcher is called on its own event loop, whichever thread has the news."""

    def __init__(self) -> None:
        self._by_session: dict[str, list[_Watcher]] = {}

    def __bool__(self) -> bool:
        return bool(self._by_session)

    def sessions(self) -> list[str]:
        return list(self._by_session)

    def add(self, session: str, on_growth: OnGrowth) -> Callable[[], None]:
        watcher = asyncio.get_running_loop(), on_growth
        watchers = self._by_session.setdefault(session, [])
        watchers.append(watcher)

        def remove() -> None:
            watchers.remove(watcher)
            if not watchers:
                del self._by_session[session]

        return remove

    def notify(self, session: str, head: int, entries: Sequence[Entry] = ()) -> None:
        here = asyncio._get_running_loop()
        for loop, on_growth in tuple(self._by_session.get(session, ())):
            if loop is here:
                on_growth(head, entries)
            else:
                with contextlib.suppress(RuntimeError):  # Its loop has closed.
                    loop.call_soon_threadsafe(on_growth, head, entries)
