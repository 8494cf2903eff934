"""A server's sign-in, kept among fx's secrets in the form that the official client asks for."""

import asyncio
import time

from fx.config.secrets import Secret


class Tokens:
    """Each value is stored after its time of expiry. A key names the address, so another address gets no token."""

    def __init__(self, server: str) -> None:
        self.secret = Secret(f"mcp.{server}")
        self._known: tuple[str, dict[str, str]] = "", {}

    async def get(self, key: object, /) -> str | None:
        stored = (await asyncio.to_thread(self._read)).get(str(key))
        return stored and stored.partition(" ")[2]

    async def compare_and_set(self, key: object, expected: str | None, value: str | None, ttl: int | None, /) -> bool:
        async def swap() -> bool:
            async with self.secret.locked():
                if await self.get(key) != expected:
                    return False
                values = await asyncio.to_thread(self._read)
                values.pop(str(key), None)
                if value is not None:
                    expiry = time.time() + ttl if ttl else "inf"
                    values[str(key)] = f"{expiry} {value}"
                await asyncio.to_thread(self.secret.write, values, {"kind": "mcp"})
                return True

        return await asyncio.shield(swap())  # A cancel must not free the lock in the middle of a write.

    def _read(self) -> dict[str, str]:
        if (entry := self.secret.entry()) is None:
            return {}
        if entry.stamp != self._known[0]:  # A keyring is slow, and this is asked before every request.
            self._known = entry.stamp, self.secret.reveal(entry)
        return {key: value for key, value in self._known[1].items() if float(value.partition(" ")[0]) > time.time()}
