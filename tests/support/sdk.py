"""Agents for tests of the SDK."""

import asyncio
import json

import libfx

call = libfx.ScriptedModel.call


def scripted(answers, durability=None, **options):
    model = libfx.ScriptedModel(answers)
    return libfx.create_agent(model=model, durability=durability or libfx.memory(), **options), model


async def play(answers, **options):
    """Run one turn, and return its result and the tool messages that the model last saw."""
    agent, model = scripted(answers, **options)
    async with agent:
        result = await agent.session("s").prompt("Go.").result
    return result, results_seen(model)


def results_seen(model):
    return [message for message in model.requests[-1].messages if message.role == "tool"]


def texts_seen(model, request=-1):
    return [message.text for message in model.requests[request].messages]


def error_in(message):
    return json.loads(message.text)["error"]


class Gated:
    """A tool that prints, and then waits until `go` is set."""

    def __init__(self, name="slow", **options):
        self.started, self.go, self.runs = asyncio.Event(), asyncio.Event(), []

        async def run(ctx: libfx.ToolContext):
            self.runs.append(ctx.execution_id)
            ctx.progress("half-way")
            self.started.set()
            await self.go.wait()
            return "finished"

        self.tool = libfx.tool(name=name, **options)(run)


async def until(turn, type):
    """The turn's first event of this type."""
    async for event in turn.lines():
        if event.type == type:
            return event
    raise AssertionError(f"the turn ended with no {type}")
