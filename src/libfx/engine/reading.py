"""What a holder has read of its session: the state, and the conversation once a step needs it."""

from libfx.core import records as r
from libfx.core.checkpoints import encode_checkpoint
from libfx.core.conversation import Conversation
from libfx.core.errors import FxError, FxFencedError
from libfx.core.fold import fold
from libfx.core.state import OpenTurn, State
from libfx.engine import recall
from libfx.engine.runtime import Runtime
from libfx.engine.warm import Released
from libfx.stores.base import Lease

RECORD_BYTES = 64


class Reading:
    def __init__(self, runtime: Runtime, lease: Lease) -> None:
        self.session = lease.session
        self.state = State()
        self._runtime = runtime
        self._lease = lease
        self._conversation: Conversation | None = None
        self._recent: list[r.Entry] = []
        """The latest entries, kept until the conversation is recalled."""
        self._last: r.Entry | None = None
        self._unsaved_bytes = 0
        self._outdated = False
        """The checkpoint is to be replaced, so that what is wrong with it is reported once."""

    @property
    def turn(self) -> OpenTurn:
        assert self.state.turn, "only a step of a turn asks for it"
        return self.state.turn

    @property
    def recalled(self) -> bool:
        return self._conversation is not None

    @property
    def conversation(self) -> Conversation:
        assert self._conversation, "the loop recalls it before any step that reads it"
        return self._conversation

    async def load(self) -> None:
        """Nothing else may use the journal until this returns."""
        released = self._runtime.warm.take(self._lease)
        entries = await self._runtime.store.read(self.session, released.state.position - 1) if released else []
        if released and entries and entries[0].stamp == released.stamp:
            self.state = released.state
            self._conversation = released.conversation
            self._unsaved_bytes = released.unsaved_bytes
            read = entries[1:]
            for entry in read:
                self._absorb(entry)
        else:
            read = await self._open_checkpoint()
        about = {"session_id": self.session, "records": len(read), "cursor": self.state.position}
        self._runtime.observer.event("journal.open", **about)
        self._runtime.observer.hook("journal.restore", **about)

    def set_aside(self) -> None:
        """Once the session is released: leave what was read of it for this process's next hold."""
        if (conversation := self._conversation) and self._last:
            if conversation.images or self._runtime.harness:  # What is made of those is right for one hold only.
                conversation.cache.clear()
            released = Released(self._lease.epoch, self.state, conversation, self._last.stamp, self._unsaved_bytes)
            self._runtime.warm.keep(self.session, released)

    async def _recall(self) -> int:
        """Build the conversation, and say how many of its records were newly found unreadable."""
        state = self.state
        conversation, lost = await recall.live_conversation(self._runtime.store, self.session, state, self._recent)
        for entry in self._recent:
            if entry.position > state.position:
                conversation.add(entry)
        self._conversation = conversation
        self._recent = []
        return lost

    async def checkpoint_if_due(self) -> None:
        runtime = self._runtime
        if self._unsaved_bytes < runtime.limits.checkpoint_after_bytes and not self._outdated:
            return
        self._unsaved_bytes = 0
        self._outdated = False
        about = {"session_id": self.session, "cursor": self.state.position}
        try:
            data = encode_checkpoint(self.state, runtime.maker)
            await runtime.store.save_checkpoint(self._lease, self.state.position, data)
        except FxFencedError:
            raise
        except Exception as error:  # The journal is whole without it.
            too_large = isinstance(error, FxError) and error.code == "FX_CHECKPOINT_TOO_LARGE"
            runtime.observer.event("checkpoint.skipped" if too_large else "checkpoint.error", **about, error=error)
        else:
            runtime.observer.event("checkpoint.save", **about)

    async def _open_checkpoint(self) -> list[r.Entry]:
        self.state, self._recent, changed = await recall.open_checkpoint(self._runtime, self.session)
        self._unsaved_bytes = sum(RECORD_BYTES + r.weight(entry.record) for entry in self._recent)
        if changed is None:
            self._runtime.observer.event("checkpoint.skipped", session_id=self.session, error=None)
        elif changed:
            self._runtime.observer.event("checkpoint.mismatch", session_id=self.session, changed=changed)
        self._outdated = changed != []
        return self._recent

    def _absorb(self, entry: r.Entry) -> None:
        self.state = fold(self.state, entry)
        self._last = entry
        self._unsaved_bytes += RECORD_BYTES + r.weight(entry.record)
        if type(entry.record) in (r.HeadMoved, r.Compacted):
            self._conversation = None
        if self._conversation:
            self._conversation.add(entry)
        else:
            self._recent.append(entry)
