"""A spend limit that counts what a session and all its subagents have used, in every process that ran them."""

from math import inf

import msgspec
from msgspec import Struct

from libfx.api.durability import Durability, opened
from libfx.builtins.subagents.profiles import DETACHED_MEMO, ancestry, descendants
from libfx.core import records as r
from libfx.core.ledger import Charge, charges_in
from libfx.core.messages import Usage
from libfx.core.session_info import SessionInfo
from libfx.engine.spend import ModelCall
from libfx.stores.base import Store

MAX_CACHED_ACCOUNTS = 10_000


class Spent(Struct, frozen=True):
    tokens: int = 0
    """Input, cached or not, and output."""
    cost: float = 0
    """In US dollars, of the requests that have a price."""
    unpriced: int = 0
    """How many requests have no price."""


class _Account(Struct):
    """What one session has spent, as far as its journal has been read."""

    created_at: float
    info: SessionInfo | None = None
    children: list[str] = []
    position: int = 0
    spent: Spent = Spent()
    last_unpriced: Charge | None = None
    detached: dict[str, Usage] = {}
    """What each session had used when it was detached from this one."""

    def add(self, entry: r.Entry) -> None:
        self.position = entry.position
        if isinstance(entry.record, r.Memo) and entry.record.kind == DETACHED_MEMO:
            self.detached |= msgspec.convert(entry.record.data, dict[str, Usage])
        for charge in charges_in([entry]):
            usage, spent = charge.usage, self.spent
            tokens = usage.input_tokens + usage.output_tokens
            is_unpriced = usage.cost is None and tokens > 0
            self.spent = Spent(spent.tokens + tokens, spent.cost + (usage.cost or 0), spent.unpriced + is_unpriced)
            if is_unpriced:
                self.last_unpriced = charge


class Budget:
    """Give it as `spend_limit`, with the agent's own `durability`.

    It is checked before each request, so those that are under way may pass it.
    """

    def __init__(self, durability: Durability, *, max_cost: float | None = None, max_tokens: int | None = None) -> None:
        if not isinstance(durability, Durability):
            raise TypeError("A Budget's first argument is the agent's durability.")
        self._durability = durability
        self._accounts: dict[str, _Account] = {}
        self.set(max_cost=max_cost, max_tokens=max_tokens)

    def set(self, *, max_cost: float | None, max_tokens: int | None) -> None:
        """Replace both limits. None is no limit."""
        if not (max_cost is None or (type(max_cost) in (int, float) and 0 < max_cost < inf)):
            raise ValueError("max_cost must be a positive number of US dollars.")
        if not (max_tokens is None or (type(max_tokens) is int and max_tokens > 0)):
            raise ValueError("max_tokens must be a positive integer.")
        self.max_cost, self.max_tokens = max_cost, max_tokens
        self._forgiven: dict[str, int] = {}
        """By topmost session: how many requests had no price when these limits first applied to it."""

    async def spent(self, session_id: str) -> Spent:
        """What has been spent by the whole tree that this session is part of."""
        _, accounts = await self._read(session_id)
        return _sum(accounts)

    async def check_model_call(self, call: ModelCall) -> str | None:
        if self.max_cost is None and self.max_tokens is None:
            return None
        top, accounts = await self._read(call.session_id)
        spent = _sum(accounts)
        if self.max_tokens is not None and spent.tokens >= self.max_tokens:
            return f"the budget of {self.max_tokens:,} tokens is reached: {spent.tokens:,} are used"
        if self.max_cost is None:
            return None
        if spent.cost >= self.max_cost:
            return f"the budget of {dollars(self.max_cost)} is reached: {dollars(spent.cost)} is spent"
        if spent.unpriced > self._forgiven.setdefault(top, spent.unpriced):
            unpriced = [account.last_unpriced for account in accounts if account.last_unpriced]
            model = max(unpriced, key=lambda charge: charge.at).model
            return f"the budget in dollars cannot be kept, because the price of {model or 'the model'} is unknown"
        return None

    async def _read(self, session: str) -> tuple[str, list[_Account]]:
        """The id of the topmost session of this one's tree, and the account of each session in that tree."""
        async with opened(self._durability) as store:
            if not (line := await ancestry(store, session)):
                return session, []
            top = line[0]
            tree = [top, *(info for info, _ in await descendants(store, top.id))]
            children: dict[str | None, list[str]] = {}
            for info in tree:
                children.setdefault(info.parent, []).append(info.id)
            return top.id, [await self._account(store, info, children.get(info.id, [])) for info in tree]

    async def _account(self, store: Store, info: SessionInfo, children: list[str]) -> _Account:
        account = self._accounts.pop(info.id, None)
        if account is None or account.created_at != info.created_at:
            account = _Account(info.created_at)
        self._accounts[info.id] = account  # The most recently used is last.
        if len(self._accounts) > MAX_CACHED_ACCOUNTS:
            del self._accounts[next(iter(self._accounts))]
        # A detachment adds to an idle session's journal, and shows only in its having lost a child.
        if account.info != info or info.unfinished or account.children != children:
            for entry in await store.read(info.id, account.position):
                if entry.position > account.position:  # Else a sibling's check has counted it meanwhile.
                    account.add(entry)
            account.info = info
            account.children = children
        return account


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 or amount == round(amount, 2) else f"${amount:.4f}"


def _sum(accounts: list[_Account]) -> Spent:
    present = {account.info.id for account in accounts if account.info}
    gone = {id: usage for account in accounts for id, usage in account.detached.items() if id not in present}
    parts = [account.spent for account in accounts]
    parts += [Spent(usage.input_tokens + usage.output_tokens, usage.cost or 0) for usage in gone.values()]
    return Spent(sum(p.tokens for p in parts), sum(p.cost for p in parts), sum(p.unpriced for p in parts))
