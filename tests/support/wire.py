"""Drives the SDK against a loopback model server, and writes Chat Completions streams by hand."""

import asyncio
import json
import time
from dataclasses import dataclass

import libfx
from libfx.core.clock import Clock
from libfx.host import HostOptions

DONE = b"data: [DONE]\n\n"


def delta(finish=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}


def piece(arguments=None, name=None, finish=None, **fields):
    """A chunk with one piece of one call."""
    return delta(finish, tool_calls=[{**fields, "function": {"name": name, "arguments": arguments}}])


def sse(*chunks):
    """Bytes go as they are, and anything else as the JSON of one event."""
    return b"".join(c if isinstance(c, bytes) else b"data: %s\n\n" % json.dumps(c).encode() for c in chunks)


def stream(*chunks):
    """A step of a script: these chunks, and the terminal event."""
    return {"raw": sse(*chunks, DONE)}


def calls(*texts):
    """A step of a script that calls `echo` once for each text."""
    return {"tools": [{"name": "echo", "arguments": {"text": text}} for text in texts]}


def messages(request, role):
    return [message for message in request.json["messages"] if message["role"] == role]


class SkippingClock(Clock):
    """Real time, which a test can move forward."""

    def __init__(self):
        self.skipped = 0
        self.sleeps = []

    def now(self):
        return time.time() + self.skipped

    async def sleep(self, seconds):
        self.sleeps.append(seconds)
        end = self.now() + seconds
        while self.now() < end:
            await asyncio.sleep(0.005)


@dataclass
class Outcome:
    result: libfx.TurnResult
    events: list

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def reasoning(self):
        return "".join(event.delta for event in self.of(libfx.ReasoningDelta))

    @property
    def retried(self):
        return [event.error.code for event in self.of(libfx.ModelRetry)]


class Client:
    """An agent with one session and one tool, `echo`, whose inputs are kept in `echoed`."""

    def __init__(self, url, *, model="m", info=None, provider=None, attempts=3, **options):
        self.echoed = []
        self.clock = SkippingClock()

        @libfx.tool(idempotent=False, requires_approval=False)
        async def echo(text: str = "nothing") -> str:
            """Say a text back."""
            self.echoed.append(text)
            return text

        self.agent = libfx.create_agent(
            model=model,
            provider=libfx.Provider("acme", f"{url}/v1", {model: info} if info else None, **provider or {}),
            host=HostOptions(clock=self.clock),
            run_model_limit=libfx.ModelLimit(attempts=attempts),
            **{"tools": [echo], "durability": libfx.memory()} | options,
        )

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        await self.agent.close()

    async def ask(self, prompt="Go.", session="s", **settings):
        """Run a turn, and skip the wait before each retry."""
        turn, events = self.agent.session(session, **settings).prompt(prompt), []
        async for event in turn.lines():
            events.append(event)
            if isinstance(event, libfx.ModelRetry):
                self.clock.skipped += event.delay
        return Outcome(await turn.result, events)


async def ask(server, prompt="Go.", **options):
    """One turn of a new agent. Gives its outcome, and the inputs that `echo` ran with."""
    async with Client(server.url, **options) as client:
        return await client.ask(prompt), client.echoed
