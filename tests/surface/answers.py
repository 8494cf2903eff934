"""The fields of the JSON that real commands and routes give, and the arguments of the tools that fx offers."""

import asyncio
import json
import shlex

from fx.cli.arguments import parse
from fx.cli.grammar import COMMANDS
from support.forks import Forks
from support.fx import temporary_fx
from support.hosting import Desk, hosted, read_until
from support.tour import READING, REST, Tour
from surface import set_of

_ELSEWHERE = {"balance", "upgrade"}
"""Their own tests compare the whole answer."""
_DATA = {"value", "input", "manifest", "entry"}
"""The keys of these are the user's own."""


def lines():
    return [*_commands(), *asyncio.run(_routes())]


def _fields(value, path=""):
    if isinstance(value, list):
        yield from (field for item in value for field in _fields(item, path))
    elif isinstance(value, dict):
        for key, member in value.items():
            yield f"kind={member}" if (path, key) == ("", "kind") else path + key
            yield from () if key in _DATA else _fields(member, f"{path}{key}.")


def _commands():
    with temporary_fx() as fx, Forks(fx) as forks:
        tour = Tour(fx, forks)
        answers = tour.begin() | tour.play(READING) | tour.play(REST)
    for line, answer in answers.items():
        yield set_of(f"json fx {line}".partition(" '")[0], _fields(answer))
    exported = {}
    for line in map(json.loads, answers["session export last --format jsonl"]["content"].splitlines()):
        exported.setdefault(line["type"], []).extend(_fields(line))
    yield from (set_of(f"json of an export's {type}", fields) for type, fields in exported.items())
    tried = {parse(shlex.split(line)).command for line in answers}
    untried = {name for name in COMMANDS.keys() - tried if any(it.flag == "--json" for it in COMMANDS[name].options)}
    assert untried == _ELSEWHERE, "A command that takes --json needs a line in support/tour.py."
    for tool in sorted((each["function"] for each in fx.server.requests[0].json["tools"]), key=lambda it: it["name"]):
        yield set_of(f"tool {tool['name']}", tool["parameters"]["properties"])


async def _routes():
    """A route refuses a field that it does not know, so each that is sent is listed too."""
    found = []
    async with hosted(Desk().agent()) as client:

        async def ask(route, session="", **body):
            method, path = route.split()
            answer = await client.request(method, path.format(id=session), json=body or None)
            assert answer.is_success, answer.text
            fields = [*_fields(answer.content and answer.json()), *(f"takes {name}" for name in body)]
            found.append(set_of(f"json {route}", fields))

        async def latest(session, type):
            return (await read_until(client, f"/sessions/{session}/events", type))[-1][1]

        await ask("POST /sessions/{id}/steer", "q", input="ask", messageId="m")
        await ask("POST /sessions/{id}/answer", "q", id=(await latest("q", "interrupt_raised"))["id"], answer="red")
        await latest("q", "turn_end")
        await client.post("/sessions/a/prompt", json={"input": "refund 17"})
        approval = await latest("a", "interrupt_raised")
        await ask("POST /sessions/{id}/prompt", "a", input="Later.", messageId="m")
        snapshots = [(await client.get(f"/sessions/{session}")).json() for session in "qa"]
        found.append(set_of("json GET /sessions/{id}", _fields(snapshots)))
        await ask("GET /sessions")
        await ask("POST /sessions/{id}/cancel", "a", messageId="m")
        await ask("POST /sessions/{id}/approve", "a", id=approval["id"], approved=True, message="Yes.")
        found.append(set_of("json of a refusal", _fields((await client.get("/sessions/nobody")).json())))
    return found
