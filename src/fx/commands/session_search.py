"""Finds saved sessions by what was said in them. It reads the journals themselves, so there is no index to go stale."""

import asyncio
from collections.abc import AsyncIterator
from typing import NamedTuple

import libfx
from fx.agent.store import AGENT
from libfx.host import Archive, Query, one_line

PAGE = 200
TOGETHER = 16
"""Reads that are asked for together share one trip to the store."""
KEPT_CHARACTERS = 32 << 20
_BEFORE, _EXCERPT = 16, 160


class Hit(NamedTuple):
    info: libfx.SessionInfo
    excerpt: str
    """The text around a match. It is empty if the title has every word."""


class SessionSearch:
    """One run of searches. The text that it reads is kept, so that each further letter of a query costs little."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._texts: dict[str, str] = {}
        self._kept = 0
        self._lacked: dict[str, str] = {}
        """By session: a word that it does not hold, and so no longer word that has it inside."""

    async def find(self, query: str, scope: str | None) -> AsyncIterator[Hit]:
        """The sessions that hold every word, latest first. Matches by title come before those by text."""
        words = query.lower().split()
        before = None
        rest = []
        while page := await self._archive.sessions(Query(agent=AGENT, scope=scope, before=before, limit=PAGE)):
            for info in (info for info in page if info.turns or info.unfinished):
                if missing := [word for word in words if word not in info.title.lower() and word != info.id.lower()]:
                    rest.append((info, missing))
                else:
                    yield Hit(info, "")
            before = page[-1].updated_at, page[-1].id
        for start in range(0, len(rest), TOGETHER):
            batch = rest[start : start + TOGETHER]
            found = await asyncio.gather(*(self._search(info.id, missing, " ".join(words)) for info, missing in batch))
            for (info, _), excerpt in zip(batch, found, strict=True):
                if excerpt is not None:
                    yield Hit(info, excerpt)

    async def _search(self, session: str, words: list[str], phrase: str) -> str | None:
        if (lacked := self._lacked.get(session)) and any(lacked in word for word in words):
            return None
        text = await self._text(session)
        lowered = text.lower()
        if lacked := next((word for word in words if word not in lowered), None):
            self._lacked[session] = lacked
            return None
        return _excerpt(text, lowered.index(phrase if phrase in lowered else max(words, key=len)))

    async def _text(self, session: str) -> str:
        if (text := self._texts.get(session)) is None:
            try:
                text = await self._archive.spoken(session)
            except libfx.FxJournalVersionError:  # One that a later fx wrote must not hide the rest.
                text = ""
            if self._kept + len(text) <= KEPT_CHARACTERS:
                self._texts[session] = text
                self._kept += len(text)
        return text


def _excerpt(text: str, at: int) -> str:
    """From the start of that line, or else of a word shortly before."""
    line = text.rfind("\n", 0, at) + 1
    start = line if at - line <= _BEFORE else text.find(" ", at - _BEFORE, at) + 1 or at
    return ("…" if start > line else "") + one_line(text[start : start + 2 * _EXCERPT], _EXCERPT)
