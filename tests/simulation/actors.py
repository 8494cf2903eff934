"""The model and the tools, which note all that they are asked to do.

The model follows the script in its turn's prompt. "look look | charge" means two calls of `look` in
one reply, then a call of `charge`, and then a final reply. "ponder" is a reply that outlasts any deadline.
"""

import asyncio
import contextlib
import re
from itertools import dropwhile

import libfx
from libfx.core import records as r
from libfx.models.base import Reply
from simulation.history import Request, Run
from simulation.plan import MAX_DURATION

BRIEF, LONG = 0.06, 1.1 * MAX_DURATION
TIMER = 1
FINAL_REPLY = "All ", "done."
DEED = r"did \w+\.\d+\.\d+"

TOOLS = {
    "look": {"effect": "read"},
    "put": {"effect": "idempotent_write"},
    "charge": {"effect": "non_idempotent_write"},
    "migrate": {"effect": "non_idempotent_write", "ordered": True},
    "refund": {"effect": "non_idempotent_write", "requires_approval": True},
    "export": {"effect": "non_idempotent_write"},
    "slow_put": {"effect": "idempotent_write"},
    "slow_charge": {"effect": "non_idempotent_write"},
}


class Actors(libfx.ScriptedModel):
    """Those of one agent in one process. A context is "session/message", and so are the instructions."""

    def __init__(self, cluster, process, agent):
        super().__init__([])
        self._cluster = cluster
        self._process = process
        self._agent = agent

    def options(self):
        tools = [self._tool(name, traits) for name, traits in TOOLS.items()]
        options = {"model": self, "instructions": str, "tools": tools, "built_in_tools": ["ask_user", "durable_wait"]}
        return options | {"compaction": libfx.CompactionPolicy(2400) if self._cluster.plan.scenario.compacts else None}

    async def _reply(self, request, listener):
        if request.instructions.startswith("You write the notes"):
            return await self._summarise(request, listener)
        cluster, facts = self._cluster, self._facts(request.instructions)
        asked = Request(**facts, messages=tuple(request.messages), images=dict(request.images))
        cluster.history.requests.append(asked)
        step, words = _next_step(cluster.history.messages[asked.turn], asked)
        with self._doing(asked, "asks the model:", *asked.ids):
            for piece in ("On it.",) if words else FINAL_REPLY:
                listener.text(piece)
                await asyncio.sleep(LONG if words == ["ponder"] else BRIEF / 2)
            if cluster.random.random() < cluster.network.weather.model_failures:
                cluster.history.faults.append("model_failure")
                raise libfx.ModelError("The model is busy.", retryable=True, retry_after=BRIEF)
        if words == ["ponder"]:
            words = ["look"]
        return Reply(tuple(_call(word, f"{asked.turn}.{step}.{index}") for index, word in enumerate(words)))

    async def _summarise(self, request, listener):
        self._cluster.history.note(self._process.name, "asks for a summary")
        listener.text(" ".join(["Notes:", *re.findall(DEED, request.messages[0].text)]))
        await asyncio.sleep(BRIEF)
        return Reply()

    def _tool(self, name, traits):
        async def execute(input, ctx):
            ids = {"key": input["key"], "call_id": ctx.call_id, "execution_id": ctx.execution_id}
            self._cluster.history.runs.append(
                run := Run(**self._facts(ctx.context), **ids, tool=name, effect=traits["effect"])
            )
            with self._doing(run, "runs", name, run.key):
                await asyncio.sleep(LONG if name.startswith("slow") else BRIEF)
            if self._cluster.random.random() < self._cluster.network.weather.tool_failures:
                raise ConnectionError
            ready_at = self._process.time() + 1.5 * TIMER
            result = f"did {run.key}" + " " * 1500 * self._cluster.plan.scenario.compacts
            return libfx.ToolTaskStarted(str(ready_at), TIMER) if name == "export" else result

        async def poll(task, ctx):
            return "exported" if self._process.time() > float(task) else libfx.ToolTaskStarted(task, TIMER)

        return libfx.Tool(name, name, {"type": "object"}, execute, poll_task=poll, **traits)

    def _facts(self, context):
        session, turn = context.split("/")
        database = self._cluster.databases[self._agent[0]]
        return {
            "process": self._process,
            "agent": self._agent,
            "session": session,
            "turn": turn,
            "journal": database.peek("read", session),
            "synced": database.synced.get(session, 0),
            "by_holder": database.holders[session][1] is self._process,
            "began": self._process.time(),
        }

    @contextlib.contextmanager
    def _doing(self, work, *what):
        self._cluster.history.note(self._process.name, *what)
        try:
            yield
        finally:
            work.ended = self._process.time()


def _next_step(prompt, request):
    turn = dropwhile(lambda message: message.text != prompt.text, request.messages)
    step = sum(bool(message.role == "assistant" and message.calls) for message in turn)
    if any(isinstance(entry.record, r.Compacted) for entry in request.journal):  # The request no longer shows them all.
        entries = dropwhile(lambda entry: entry.record != r.TurnStarted(prompt.id), request.journal)
        step = sum(isinstance(entry.record, r.Replied) and entry.record.finish != "cut" for entry in entries)
    steps = prompt.script.split("|")
    return step, steps[step].split() if step < len(steps) else []


def _call(word, key):
    call = libfx.ScriptedModel.call
    if word == "ask":
        return call("ask_user", question="Shall I?")
    return call("durable_wait", duration_seconds=TIMER) if word == "sleep" else call(word, key=key)
