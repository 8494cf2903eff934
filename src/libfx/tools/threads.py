"""Calls an application's function, whether it is async or blocks."""

import asyncio
import contextlib
import contextvars
import inspect
import threading
from collections.abc import Callable
from typing import Any


async def call_off_loop(function: Callable[..., Any], *arguments: Any, finishes: bool = False) -> Any:
    """A function that is not async gets a thread of its own, so one that never returns starves no other.

    A thread cannot be stopped. With `finishes`, a first cancel still waits to hear what it did.
    """
    if inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(getattr(function, "__call__", None)):  # noqa: B004
        return await function(*arguments)
    loop, done, outcome = asyncio.get_running_loop(), asyncio.Event(), list[Any]()

    def run() -> None:
        try:
            outcome.extend((function(*arguments), None))
        except BaseException as error:
            outcome.extend((None, error if isinstance(error, Exception) else RuntimeError(repr(error))))
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(done.set)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    try:
        await done.wait()
    except asyncio.CancelledError:
        if not finishes:
            raise
        await done.wait()
    result, error = outcome
    if error:
        raise error
    return await result if inspect.isawaitable(result) else result
