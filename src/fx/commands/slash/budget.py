"""`/budget`: what this session and its subagents have spent, and may."""

import math
import re

from fx.agent.chat import Chat
from fx.commands.dialog import Dialog
from fx.commands.slash.table import misuse
from libfx.host import counted, dollars

_AMOUNT = re.compile(r"(cost|tokens) +(?:off|\$?(\d{1,9}(?:\.\d{1,6})?)([km]?))")
_SETTINGS = {"cost": "max_cost", "tokens": "max_total_tokens"}


async def budget(chat: Chat, words: str, dialog: Dialog) -> str:
    """A limit holds for the rest of this run, and stays with its sessions."""
    if words:
        chat.launch.override(**_limits(words.lower().replace(",", "")))
    limits = await chat.coder.budget.of(chat.id)
    spent = await limits.spent(chat.id)
    unpriced = f", and {counted(spent.unpriced, 'request')} with no known price" if spent.unpriced else ""
    cost = f" of {dollars(limits.max_cost)}" if limits.max_cost else " with no limit"
    tokens = f" of {limits.max_tokens:,}" if limits.max_tokens else " with no limit"
    return f"cost    {dollars(spent.cost)}{cost}{unpriced}\ntokens  {spent.tokens:,}{tokens}"


def _limits(words: str) -> dict[str, float]:
    if words == "off":
        return dict.fromkeys(_SETTINGS.values(), 0)
    if not (found := _AMOUNT.fullmatch(f"cost {words}" if words.startswith("$") else words)):
        raise misuse("budget")
    amount = float(found[2] or 0) * {"k": 1e3, "m": 1e6}.get(found[3], 1)
    return {_SETTINGS[found[1]]: amount if found[1] == "cost" else math.ceil(amount)}
