"""The operations on one session's children. The model's tool and a front end's manager both use these."""

import contextlib
import itertools
import re
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Any, Self

import msgspec
from msgspec.structs import replace

from libfx.api.session import Session, blank_prompt, link_of
from libfx.builtins.subagents.child import Child, is_running, read_child
from libfx.builtins.subagents.profiles import BRIEF, DETACHED_MEMO, PROFILE_MEMO, Profile, ancestry, descendants
from libfx.core import events as e
from libfx.core import records as r
from libfx.core.errors import FxError, FxSessionNotFoundError
from libfx.core.ids import new_id
from libfx.core.session_info import PARENT_MEMO, TITLE_MEMO, SessionInfo
from libfx.core.text import well_formed
from libfx.engine import recall
from libfx.stores.base import NO_LIMIT, Query, Receipt

if TYPE_CHECKING:
    from libfx.builtins.subagents.family import Family

_BeforeWork = Callable[[str], Awaitable[None]]
MAX_MESSAGE_BYTES = 64 * 1024
_GO_ON = "You were stopped before you had finished. Go on from where you were."


def refusal(message: str) -> FxError:
    return FxError(message, code="FX_SUBAGENT")


class Children:
    """A child's turns take their context, settings and scope from `basis`, the prompt of the parent's turn.

    With `runs_here`, an awaited child may run in this process, though a queue would deliver it elsewhere.
    """

    def __init__(
        self, family: "Family", parent: str, basis: r.Said, *, planning: bool, runs_here: bool = False
    ) -> None:
        self.link = family.link
        self.parent = parent
        self._family = family
        self._store = family.link.runtime.store
        self._basis = basis
        self._planning = planning
        self._runs_here = runs_here

    @classmethod
    def of(cls, session: Session, *, planning: bool = False) -> Self:
        from libfx.builtins.subagents.family import Family

        family = link_of(session).runtime.family
        if not isinstance(family, Family):
            raise refusal("This agent has no subagents. Create it with subagents=libfx.Subagents().")
        return cls(family, session.id, blank_prompt(session), planning=planning)

    async def tree(self) -> list[tuple[Child, int]]:
        """Every descendant with its depth, each followed by its own."""
        below = await descendants(self._store, self.parent)
        return [(await read_child(self.link, info), depth) for info, depth in below]

    async def describe(self, id: str) -> Child:
        if (info := await self._store.describe(id)) is None:
            raise FxSessionNotFoundError(id)
        return await read_child(self.link, info)

    async def find(self, name: str) -> Child | None:
        """A direct child, by its name or its id."""
        info = next((info for info in await self._direct_children() if name in (info.id, info.title)), None)
        return await read_child(self.link, info) if info else None

    async def create(
        self, name: str, profile: Profile, text: str, *, id: str = "", before_work: _BeforeWork | None = None
    ) -> tuple[str, Receipt]:
        """The child and its message both get `id`. `before_work` is called with it once every check has passed."""
        id = id or new_id()
        self._check(profile)
        async with self._family.counting:
            await self._require_room_to_nest(1)
            await self._require_room_to_run()
            name = await self._checked_name(name)
            origin: list[r.Record] = [
                r.Created(self.link.runtime.agent, self.parent),
                r.Memo(TITLE_MEMO, name),
                r.Memo(PROFILE_MEMO, msgspec.to_builtins(profile)),
            ]
            said = self._said(r.Prompt, id, f"{_checked_text(text)}\n\n{BRIEF}", profile)
            if before_work:
                await before_work(id)
            return id, await self._submit(id, said, origin)

    async def send(
        self, child: Child, text: str = _GO_ON, *, id: str = "", before_work: _BeforeWork | None = None
    ) -> Receipt:
        """The message joins the child's turn, or starts one. With no text, a child that was stopped goes on."""
        if child.profile.closed:
            raise refusal(f"{child.name} is closed. Reopen it first.")
        # A turn that has every tool must not take orders from one that may only plan.
        kind = r.Steer if child.is_working and not self._planning else r.Prompt
        said = self._said(kind, id or new_id(), _checked_text(text), child.profile)
        async with self._family.counting:
            if not child.is_working:
                await self._require_room_to_run()
            if before_work:
                await before_work(child.id)
            return await self._submit(child.id, said)

    async def resume(self, id: str) -> Receipt | None:
        """Have a child go on after a crash or a pause. None if it has nothing left to do."""
        child = await self.describe(id)
        if child.info.unfinished:
            return await self._submit(id, r.Resume(new_id(), self._basis.context))
        if child.status == "paused":
            return await self._submit(id, self._said(r.Prompt, f"go-on.{child.info.turns}", _GO_ON, child.profile))
        return None

    async def events(self, id: str, receipt: Receipt) -> AsyncGenerator[e.Event, None]:
        """A child's events, from an input until it has nothing left to do."""
        with self.link.courier.host(id) if self._runs_here else contextlib.nullcontext():
            async with contextlib.aclosing(self.link.events(id, receipt.entry.position - 1, receipt)) as events:
                async for event in events:
                    yield event
                    if isinstance(event, e.TurnEnd | e.Idle) and not await self._has_work(id):
                        return

    async def stop(self, id: str) -> None:
        """Cancel all its work, and so its children's, and wait until that is done."""
        with contextlib.suppress(FxSessionNotFoundError):
            state = await recall.state_of(self.link.runtime, id)
            turns = [queued.id for queued in state.queue] + ([state.turn.id] if state.turn else [])
            if receipts := [await self._submit(id, r.Cancel(new_id(), turn)) for turn in turns]:
                # A resume with nothing to do is answered too, so an event comes even if the work has just ended.
                await self._submit(id, r.Resume(new_id()))
                async for _ in self.events(id, receipts[0]):
                    pass

    async def configure(self, child: Child, *, name: str = "", **changes: Any) -> Child:
        """Change fields of its `Profile`. A mode holds from its next call, and the rest from its next turn."""
        profile = replace(child.profile, **changes)
        self._check(profile)
        if name and name != child.name:
            await self._submit(child.id, r.Memo(TITLE_MEMO, await self._checked_name(name)))
        if profile != child.profile:
            await self._submit(child.id, r.Memo(PROFILE_MEMO, msgspec.to_builtins(profile)))
        return await self.describe(child.id)

    async def attach(self, id: str) -> Child:
        """Make a stored session a child, whether or not it is another's."""
        info = await self._store.describe(id)
        if info is None or info.agent != self.link.runtime.agent:
            raise refusal(f"There is no saved session with the id {id[:140]}.")
        if id in (self.parent, *(each.id for each in await ancestry(self._store, self.parent))):
            raise refusal("A session cannot become a child of itself, or of one below it.")
        if info.parent != self.parent:
            levels = 1 + max((depth for _, depth in await descendants(self._store, id)), default=0)
            await self._require_room_to_nest(levels)
            _require_finished(info)
            await self._submit(id, r.Memo(PARENT_MEMO, self.parent))
        return await self.describe(id)

    async def detach(self, child: Child) -> None:
        """Make it a session of its own. What it has spent so far stays in the parent's budget."""
        _require_finished(child.info)
        leaving = [child.info, *(info for info, _ in await descendants(self._store, child.id))]
        if await self._store.describe(self.parent):  # A front end's session may have had no prompt yet.
            spent = {info.id: info.usage for info in leaving}
            await self._submit(self.parent, r.Memo(DETACHED_MEMO, msgspec.to_builtins(spent)))
        await self._submit(child.id, r.Memo(PARENT_MEMO, None))

    async def _direct_children(self) -> list[SessionInfo]:
        return await self._store.sessions(Query(parent=self.parent, limit=NO_LIMIT))

    async def _has_work(self, id: str) -> bool:
        return bool((info := await self._store.describe(id)) and info.unfinished)

    def _said(self, kind: type[r.Prompt | r.Steer], id: str, text: str, profile: Profile) -> r.Prompt | r.Steer:
        basis = self._basis
        given = basis.settings
        settings = replace(given, model=profile.model or given.model, effort=profile.effort or given.effort)
        return kind(id, (r.Text(text),), basis.context, settings, basis.scope, plan_mode=self._planning)

    async def _submit(self, id: str, input: r.Input, origin: Sequence[r.Record] = ()) -> Receipt:
        """Not by way of `Link.send`: a turn that a closing agent waits for may still delegate."""
        async with self.link.intake.in_order(id):
            receipt = await self.link.intake.store(id, input, origin=origin)
        assert receipt
        return receipt

    def _check(self, profile: Profile) -> None:
        if profile.mode not in (None, *self._family.modes):
            raise refusal(f"There is no mode {profile.mode!r:.40}. Use one of: {', '.join(self._family.modes)}.")

    async def _checked_name(self, name: str) -> str:
        taken = {info.title for info in await self._direct_children()}
        if not name:
            numbered = (f"task-{number}" for number in itertools.count(1))
            return next(name for name in numbered if name not in taken)
        if not re.fullmatch(r"\w[\w .-]{0,63}", name):
            raise refusal("A subagent's name is 1 to 64 letters, digits, spaces, '.', '_' or '-'.")
        if name in taken:
            raise refusal(f"There is already a subagent named {name}. Message it, or choose another name.")
        return name

    async def _require_room_to_nest(self, levels: int) -> None:
        limits = self._family.limits
        if len(await ancestry(self._store, self.parent)) - 1 + levels > limits.max_depth:
            raise refusal(f"Subagents may be nested only {limits.max_depth} deep. Do this work without another.")
        if len(await self._direct_children()) >= limits.max_children:
            raise refusal(f"A session may have only {limits.max_children} subagents. Message one that it has.")

    async def _require_room_to_run(self) -> None:
        top = next((info.id for info in await ancestry(self._store, self.parent)), self.parent)
        running = sum(is_running(self.link, info) for info, _ in await descendants(self._store, top))
        if running >= (most := self._family.limits.max_running):
            raise refusal(f"Only {most} subagents may work at once. Try again when one has reported.")


def _require_finished(info: SessionInfo) -> None:
    if info.unfinished:
        raise refusal(f"{info.title} has unfinished work. Let it finish, or cancel it, first.")


def _checked_text(text: str) -> str:
    if not text.strip():
        raise refusal("The message is empty.")
    text = well_formed(text)
    if len(text.encode()) > MAX_MESSAGE_BYTES:
        raise refusal(f"A message may take at most {MAX_MESSAGE_BYTES} bytes. Shorten it, or put the rest in a file.")
    return text
