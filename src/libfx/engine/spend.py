"""An application's say over what a session may spend."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Callable
from typing import TYPE_CHECKING, Any, Protocol

from msgspec import Struct

from libfx.core.errors import SPEND_LIMIT, ModelError
from libfx.core.ids import new_id
from libfx.core.messages import Usage
from libfx.tools.callbacks import call_off_loop, describe_error

if TYPE_CHECKING:
    from libfx.engine.journal import Journal

TIMEOUT_SECONDS = 30


class ModelCall(Struct, frozen=True, kw_only=True):
    """One attempt that is about to be made."""

    session_id: str
    message_id: str
    model: str
    attempt: int
    context: Any


class UsageReport(Struct, frozen=True, kw_only=True):
    report_id: str
    call: ModelCall
    usage: Usage
    """Empty if the attempt ended before the provider said."""


class SpendLimit(Protocol):
    """Its methods may be async. It may also have `report_model_usage(report)`, which follows each attempt."""

    def check_model_call(self, call: ModelCall) -> Any:
        """Return None or True to allow the call. Anything else refuses it, and a string says why."""


class Meter(Struct):
    usage: Usage = Usage()


def metered(
    limit: SpendLimit | None, journal: "Journal", model: str, attempt: int = 1
) -> contextlib.AbstractAsyncContextManager[Meter]:
    """Ask the limit before a model call, and tell it afterwards what the meter was set to."""
    return contextlib.nullcontext(Meter()) if limit is None else _metered(limit, journal, model, attempt)


@contextlib.asynccontextmanager
async def _metered(limit: SpendLimit, journal: "Journal", model: str, attempt: int) -> AsyncIterator[Meter]:
    context = journal.conversation.prompt.context
    call = ModelCall(
        session_id=journal.session, message_id=journal.turn.id, model=model, attempt=attempt, context=context
    )
    await check(limit, call, journal)
    meter = Meter()
    try:
        yield meter
    finally:
        await report(limit, UsageReport(report_id=new_id(), call=call, usage=meter.usage))


async def check(limit: SpendLimit, call: ModelCall, journal: "Journal") -> None:
    """Raises ModelError unless the limit allows the call."""
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS) as timeout:
            verdict = await call_off_loop(limit.check_model_call, call)
    except Exception as error:
        journal.fail_at_outage(error)  # A `Budget` reads the store.
        problem = f"no answer in {TIMEOUT_SECONDS} s" if timeout.expired() else describe_error(error)
        verdict = f"the spend limit could not be checked ({problem})"
    if verdict is not None and verdict is not True:
        raise ModelError(f"the model call was refused: {verdict or 'the spend limit is reached'}", code=SPEND_LIMIT)


async def report(limit: SpendLimit, usage: UsageReport) -> None:
    """The tokens are spent, so a cancel waits for this."""
    if method := getattr(limit, "report_model_usage", None):
        reporting = asyncio.create_task(_report(method, usage))
        try:
            await asyncio.shield(reporting)
        except asyncio.CancelledError:
            await reporting
            raise


async def _report(method: Callable[[UsageReport], object], usage: UsageReport) -> None:
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            await call_off_loop(method, usage)
    except Exception:
        logging.getLogger("libfx").exception("The usage of a model call could not be reported.")
