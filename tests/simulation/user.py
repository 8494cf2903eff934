"""A client of the workers. Like any careful one, it sends a message again, with the same id, until it is answered."""

import asyncio
import contextlib

import libfx
from simulation.history import Message
from simulation.scheduler import Died

PATIENCE = 1
RETRY = 0.1


class User:
    def __init__(self, cluster):
        self.random = cluster.random
        self.sessions = {}
        """The agent that each was first reached through."""
        self.errands = []
        self.hesitation = 0
        """How long an answer takes to give."""
        self._cluster = cluster
        self._history = cluster.history
        self._shown = asyncio.Event()

    async def prompt(self, id, script="", **traits):
        await self.send(Message(id, script, **traits))

    async def steer(self, id, **traits):
        await self.send(Message(id, steer=True, **traits))

    async def send(self, *messages):
        """Give them to one worker at once. Returns when all are accepted, and awaits their results meanwhile."""
        for message in messages:
            self._history.messages[message.id] = message
            self._history.note("user", "steers" if message.steer else "prompts", message.session, message.text)
            if message.session not in self.sessions:
                self.sessions[message.session] = message.via
                self._cluster.outside.create_task(self._follow(message.session))

        async def send(worker):
            known = {message.id for message in messages if self._cluster.is_stored(message)}
            outcomes = await asyncio.gather(*(_send(worker, message) for message in messages), return_exceptions=True)
            for outcome in filter(None, outcomes):
                raise outcome
            self._history.bursts.append([m.id for m in messages if m.id not in known and m.via == messages[0].via])

        await self._insist(send)
        for message in messages:
            if not (message.steer or message.aborted):
                self.meanwhile(self._await_result(message))

    async def cancel(self, session="s"):
        self._history.note("user", "cancels", session)
        await self._insist(lambda worker: self._handle(worker, session).cancel())

    async def withdraw(self, prompt):
        """Cancel this turn and no other, whether it is waiting, running or over."""
        if prompt.accepted:
            self._history.note("user", "withdraws", prompt.id)
            await self._insist(lambda worker: _prompt(worker, prompt).cancel())

    async def resume(self, session="s"):
        self._history.note("user", "resumes", session)

        async def resume(worker):
            await self._handle(worker, session).resume().result

        await self._insist(resume, patience=None)

    async def sees(self, type, session="s"):
        """Wait for a line of this type, or for the end of a turn that will never show one."""
        while not any(line.type in (type, "turn_end") for line in self._history.lines[session]):
            self._shown.clear()
            await self._shown.wait()

    def meanwhile(self, errand):
        self.errands.append(self._cluster.outside.create_task(errand))

    async def _await_result(self, message):
        """By sending it again, to any worker."""

        async def result(worker):
            message.results.append(await _prompt(worker, message).result)

        await self._insist(result, patience=None)

    async def _answer(self, session, interrupt):
        async def answer(worker):
            handle, id = self._handle(worker, session), interrupt.id
            if await (handle.answer_question(id, "Yes.") if interrupt.question else handle.resolve_interrupt(id, True)):
                self._history.answers.append((session, id))

        await asyncio.sleep(self.hesitation)
        await self._insist(answer)

    def _handle(self, host, session):
        return host.agents[self.sessions[session]].session(session)

    async def _follow(self, session):
        """Read the session's stream in a process of its own, and say yes to whatever asks."""

        async def read():
            lines = self._history.lines[session] = []
            async for line in self._handle(self._cluster.reader, session).stream():
                lines.append(line)
                self._shown.set()
                if line.type == "interrupt_raised":
                    self.meanwhile(self._answer(session, line))

        while True:
            with contextlib.suppress(Died):  # In a power cut.
                return await self._cluster.reader.process.ask(read)

    async def _insist(self, work, patience=PATIENCE):
        while True:
            worker = self._cluster.any_worker()
            try:
                async with asyncio.timeout(patience):
                    return await worker.process.ask(lambda worker=worker: work(worker))
            except (libfx.FxError, Died, TimeoutError) as error:
                self._history.note("user", "tries again after", repr(error))
                await asyncio.sleep(RETRY)


async def _send(worker, message):
    if message.steer:
        await _session(worker, message).steer(_input(message), message_id=message.id)
    elif message.aborted:
        turn = _prompt(worker, message, signal=(signal := asyncio.Event()))
        signal.set()
        message.results.append(await turn.result)
        return
    else:
        await _prompt(worker, message).accepted
    message.accepted = True


def _prompt(worker, message, **options):
    return _session(worker, message).prompt(_input(message), message_id=message.id, **options)


def _session(worker, message):
    return worker.agents[message.via].session(message.session, context=f"{message.session}/{message.id}")


def _input(message):
    image = {"type": "image", "data": message.png, "mime_type": "image/png"}
    return [{"type": "text", "text": message.text}, image] if message.image else message.text
