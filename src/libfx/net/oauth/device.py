"""The device flow (RFC 8628): the person enters a code on any device, while this one polls."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from msgspec import Struct

from libfx.core.clock import Clock
from libfx.core.errors import SignInError
from libfx.net.oauth.requests import Refusal

GRANT = "urn:ietf:params:oauth:grant-type:device_code"
_SHORTEST_INTERVAL = 0.05
_EXPIRED = "The code expired before the sign-in was approved. Start it again."
_T = TypeVar("_T")


class DeviceCode(Struct, frozen=True):
    device_code: str
    user_code: str
    verification_uri: str
    verification_uri_complete: str | None = None
    expires_in: float = 900
    interval: float = 5


def is_pending(refusal: Refusal) -> bool:
    return refusal.reason == "authorization_pending"


async def poll(
    code: DeviceCode, ask: Callable[[], Awaitable[_T]], clock: Clock, pending: Callable[[Refusal], bool] = is_pending
) -> _T:
    """Ask until the person has answered. A lost connection does not end the wait."""
    interval = max(_SHORTEST_INTERVAL, code.interval)
    deadline = clock.now() + code.expires_in
    trouble: SignInError | None = None
    while clock.now() + interval < deadline:
        await clock.sleep(interval)
        try:
            return await ask()
        except SignInError as error:
            reason = error.reason if isinstance(error, Refusal) else ""
            trouble = None
            if reason == "slow_down":
                interval += 5
            elif reason == "expired_token":
                break
            elif reason == "access_denied":
                raise SignInError("The sign-in was refused. Start it again, and approve it.") from None
            elif error.retryable:
                trouble = error
            elif not (isinstance(error, Refusal) and pending(error)):
                raise
    raise trouble or SignInError(_EXPIRED)
