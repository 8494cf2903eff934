"""A sign-in that has begun, and waits for the person."""

import asyncio
from collections.abc import Awaitable, Callable

from libfx.core.errors import SignInError
from libfx.models.credentials import Credentials
from libfx.net.oauth.browser import Authorization

PATIENCE_SECONDS = 900


class BrowserLogin:
    """Send the person to `url`. If their browser is on another machine, `paste` the address that it ends on."""

    def __init__(
        self, url: str, attempt: Authorization, redeem: Callable[[dict[str, str]], Awaitable[Credentials]]
    ) -> None:
        self.url = url
        self._attempt = attempt
        self._redeem = redeem

    def paste(self, address: str) -> None:
        """Raises ValueError if it is not this sign-in's, which then goes on waiting."""
        self._attempt.receive(address)

    async def wait(self) -> Credentials:
        """Raises SignInError."""
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                answer = await self._attempt.answer()
        except TimeoutError:
            raise SignInError(f"Nobody signed in for {PATIENCE_SECONDS // 60} minutes. Start again.") from None
        return await self._redeem(answer)


class DeviceLogin:
    """Have the person open `url` on any device, and enter or confirm `user_code`."""

    def __init__(self, url: str, user_code: str, finish: Callable[[], Awaitable[Credentials]]) -> None:
        self.url = url
        self.user_code = user_code
        self._finish = finish

    async def wait(self) -> Credentials:
        """Raises SignInError."""
        return await self._finish()
