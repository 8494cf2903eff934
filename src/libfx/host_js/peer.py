"""Calls in both directions, between Python and its JavaScript host. `js/src/peer.js` is the other end.

A message is one line: a kind, the caller's number for the call, and JSON.

    call 7 ["name", ...arguments]    Number 0 wants no answer
    value 7 ...
    error 7 {"name": ..., "message": ..., "code": ...}
    cancel 7 null                    The call is still answered
"""

import asyncio
import itertools
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
from msgspec import Struct

from libfx.core.errors import FxError
from libfx.core.json_data import from_json, to_json
from libfx.core.messages import Message, ToolCall
from libfx.core.projection import camel
from libfx.core.session_info import SessionInfo
from libfx.core.version import VERSION
from libfx.tools.callbacks import describe_error

PROTOCOL = 1  # Raise it, here and in js/src/backends.js, when a call changes.

Handler = Callable[..., Awaitable[Any]]

_DERIVED: dict[Any, str] = {Message: "role", ToolCall: "input", SessionInfo: "waiting_on"}
"""By type: a property that is sent along with its fields."""


class HostError(Exception):
    """What JavaScript threw."""

    def __init__(self, name: str, message: str, code: str | None = None) -> None:
        super().__init__(message if name == "Error" else f"{name}: {message}")
        self.message = message
        self.code = code


class Peer:
    def __init__(self, send: Callable[[str], object]) -> None:
        self.handlers: dict[str, Handler] = {"hello": _hello}
        self._send = send
        self._numbers = itertools.count(1)
        self._awaited: dict[int, asyncio.Future[tuple[str, str]]] = {}
        self._serving: dict[asyncio.Task[None], int] = {}

    def offer(self, service: object) -> None:
        """Let the host call each of its public methods."""
        self.handlers |= {name: getattr(service, name) for name in dir(service) if not name.startswith("_")}

    def receive(self, line: str) -> None:
        """Calls start in the order that they came, which is what keeps a session's inputs in order."""
        kind, digits, payload = line.split(" ", 2)
        number = int(digits)
        if kind == "call":
            task = asyncio.ensure_future(self._serve(number, payload))
            self._serving[task] = number
            task.add_done_callback(self._served)
        elif kind == "cancel":
            for task in [task for task, served in self._serving.items() if served == number]:
                task.cancel()
        elif answer := self._awaited.pop(number, None):
            answer.set_result((kind, payload))

    def notify(self, name: str, *arguments: Any) -> None:
        self._write("call", 0, [name, *arguments])

    async def call(self, name: str, *arguments: Any, finishes: bool = False) -> Any:
        """Raises HostError. JavaScript can only be asked to stop: with `finishes`, a first cancel waits to hear it."""
        number = next(self._numbers)
        self._write("call", number, [name, *arguments])
        answer = self._awaited[number] = asyncio.get_running_loop().create_future()
        try:
            kind, payload = await asyncio.shield(answer)
        except asyncio.CancelledError:
            self._write("cancel", number, None)
            if not finishes:
                raise
            kind, payload = await asyncio.shield(answer)
        finally:
            self._awaited.pop(number, None)
        if kind == "error":
            raise HostError(**from_json(payload))
        return from_json(payload)

    async def _serve(self, number: int, payload: str) -> None:
        try:
            name, *arguments = from_json(payload)
            self._write("value", number, await self.handlers[name](*arguments))
        except Exception as error:
            self._write("error", number, error)

    def _served(self, task: asyncio.Task[None]) -> None:
        number = self._serving.pop(task)
        if task.cancelled():
            self._write("value", number, None)

    def _write(self, kind: str, number: int, value: Any) -> None:
        if number or kind == "call":
            self._send(f"{kind} {number} {to_json(exported(value))}")


async def _hello() -> tuple[int, str]:
    return PROTOCOL, VERSION


def exported(value: Any) -> Any:
    """libfx's own names go in camelCase. A dict is an application's or a model's, and is left as it is."""
    if isinstance(value, list | tuple):
        return [exported(each) for each in value]
    if isinstance(value, Struct):
        derived = [name for kind, name in _DERIVED.items() if isinstance(value, kind)]
        return camel_fields({name: getattr(value, name) for name in (*value.__struct_fields__, *derived)})
    return _error(value) if isinstance(value, BaseException) else value


def camel_fields(values: dict[str, Any]) -> dict[str, Any]:
    return camel({name: exported(value) for name, value in values.items()})


def _error(error: BaseException) -> dict[str, str]:
    if isinstance(error, FxError):
        return msgspec.structs.asdict(error.info)
    if isinstance(error, TypeError | ValueError):
        name = "TypeError" if isinstance(error, TypeError | msgspec.ValidationError) else "RangeError"
        return {"name": name, "message": str(error), "code": "FX_INVALID_ARGUMENT"}
    return {"name": "FxError", "message": f"{describe_error(error)}.", "code": FxError.code}
