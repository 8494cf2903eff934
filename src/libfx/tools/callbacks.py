"""Calls an application's function, whether it is async or blocks, and whatever it raises."""

import asyncio
import contextlib
import contextvars
import inspect
import threading
from collections.abc import Callable, Iterator
from typing import Any

from libfx.core.text import abridge, well_formed


def is_async(function: Callable[..., Any]) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


def describe_error(error: BaseException) -> str:
    """An error's type and message, to end a sentence with. Its `repr` often leaves out what matters."""
    if isinstance(error, BaseExceptionGroup):
        return "; ".join(map(describe_error, error.exceptions))
    try:
        message = abridge(well_formed(str(error)), 4096).strip().removesuffix(".")
    except Exception:
        message = ""
    return f"{type(error).__name__}: {message}" if message else type(error).__name__


@contextlib.contextmanager
def contained() -> Iterator[None]:
    """Turn a SystemExit, or a cancel that nobody asked for, into an ordinary error. Either would stop the worker."""
    try:
        yield
    except (Exception, KeyboardInterrupt):
        raise
    except BaseException as error:
        if isinstance(error, asyncio.CancelledError) and (task := asyncio.current_task()) and task.cancelling():
            raise
        raise RuntimeError(describe_error(error)) from error


async def call_off_loop(function: Callable[..., Any], *arguments: Any, finishes: bool = False) -> Any:
    """Call a function, async or not. One that blocks gets a thread of its own, so it can starve no other.

    A thread cannot be stopped. With `finishes`, a first cancel still waits for its result.
    """
    with contained():
        if is_async(function):
            result = function(*arguments)
        else:
            result = await _on_thread(function, arguments, finishes=finishes)
        return await result if inspect.isawaitable(result) else result


async def _on_thread(function: Callable[..., Any], arguments: tuple[Any, ...], *, finishes: bool) -> Any:
    loop = asyncio.get_running_loop()
    done = asyncio.Event()
    result: Any = None
    failure: Exception | None = None

    def run() -> None:
        nonlocal result, failure
        try:
            result = function(*arguments)
        except BaseException as error:
            failure = error if isinstance(error, Exception) else RuntimeError(describe_error(error))
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(done.set)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    try:
        await done.wait()
    except asyncio.CancelledError:
        if not finishes:
            raise
        await done.wait()
    if failure is not None:
        raise failure
    return result
