"""The authorization code flow with PKCE (RFC 7636), whose answer comes to a loopback port (RFC 8252) or is pasted."""

import asyncio
import base64
import contextlib
import hashlib
import secrets
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from urllib.parse import parse_qsl, urlencode, urlsplit

from libfx.core.errors import SignInError
from libfx.core.text import one_line

_READ_SECONDS = 10


class Authorization:
    """One attempt. It takes the first callback that carries its `state`, and ignores any other."""

    def __init__(self) -> None:
        self.verifier = secrets.token_urlsafe(48)
        self.nonce = secrets.token_urlsafe(24)
        self._state = secrets.token_urlsafe(24)
        self._answer: dict[str, str] = {}
        self._answered = asyncio.Event()

    def url(self, endpoint: str, fields: Mapping[str, str]) -> str:
        challenge = base64.urlsafe_b64encode(hashlib.sha256(self.verifier.encode()).digest()).rstrip(b"=").decode()
        proof = {"code_challenge": challenge, "code_challenge_method": "S256", "state": self._state}
        return f"{endpoint}?{urlencode({'response_type': 'code', **fields, **proof, 'nonce': self.nonce})}"

    def receive(self, callback: str) -> None:
        """Take the address that the browser was sent to. Raises ValueError if it is not this attempt's."""
        fields = dict(parse_qsl(urlsplit(callback.strip().strip("'\"")).query, errors="replace"))
        if not fields.keys() & {"code", "error"}:
            raise ValueError("That is not the address that the browser ended on. Copy the whole of it.")
        if not secrets.compare_digest(fields.get("state", "").encode(errors="replace"), self._state.encode()):
            raise ValueError("That address belongs to another sign-in. Use the latest link.")
        self._answer = self._answer or fields
        self._answered.set()

    async def answer(self) -> dict[str, str]:
        """The callback's fields, which include `code`. Raises SignInError if the sign-in was refused."""
        await self._answered.wait()
        if error := self._answer.get("error"):
            said = one_line(self._answer.get("error_description") or error, 200).rstrip(".")
            raise SignInError(f"The sign-in was refused: {said}. Start it again.")
        return self._answer

    @contextlib.asynccontextmanager
    async def listening(self, ports: Sequence[int]) -> AsyncIterator[int]:
        """Take callbacks on the first free port, where 0 is any."""
        visits: set[asyncio.Task[None]] = set()

        def visit(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            task = asyncio.create_task(self._serve(reader, writer))
            visits.add(task)
            task.add_done_callback(visits.discard)
            task.add_done_callback(lambda _: writer.close())

        server = await _listen(visit, ports)
        try:
            yield server.sockets[0].getsockname()[1]
        finally:
            server.close()
            for task in visits:  # Browsers open connections that they never use.
                task.cancel()
            await asyncio.gather(*visits, return_exceptions=True)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(OSError, EOFError, ValueError, asyncio.LimitOverrunError):
            async with asyncio.timeout(_READ_SECONDS):
                _, target, _ = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").split(" ", 2)
            try:
                self.receive(target)
                status, text = "200 OK", "You can close this tab, and go back to where you began the sign-in."
            except ValueError as error:
                status, text = "400 Bad Request", str(error)
            head = "content-type: text/plain; charset=utf-8\r\ncache-control: no-store\r\nconnection: close"
            writer.write(f"HTTP/1.1 {status}\r\n{head}\r\ncontent-length: {len(text.encode())}\r\n\r\n{text}".encode())


async def _listen(
    visit: Callable[[asyncio.StreamReader, asyncio.StreamWriter], None], ports: Sequence[int]
) -> asyncio.Server:
    for port in ports:
        with contextlib.suppress(OSError):
            return await asyncio.start_server(visit, "127.0.0.1", port)
    which = f"port {' or '.join(map(str, ports))}" if all(ports) else "a local port"
    raise SignInError(f"Could not listen on {which}. End any other sign-in, or use a device code.")
