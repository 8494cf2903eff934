"""A scripted model that can stop in the middle of a reply."""

import libfx
from support.processes import Pause


class Halting(Pause):
    """An answer that writes `first`, and gives `rest` once `go` is set. Meanwhile it may be `calling` a tool."""

    def __init__(self, first="", rest="", *, calling=False):
        super().__init__()
        self.first, self.rest, self.calling = first, rest, calling


class HaltingModel(libfx.ScriptedModel):
    def __init__(self, answers):
        super().__init__(self._next)
        self._answers = iter(answers)

    async def _reply(self, request, listener):
        self.listener = listener
        return await super()._reply(request, listener)

    async def _next(self, _):
        if not isinstance(answer := next(self._answers, RuntimeError("no answers left")), Halting):
            return answer
        if answer.first:
            self.listener.text(answer.first)
        if answer.calling:
            self.listener.calling()
        await answer.wait()
        return answer.rest or []


def halting(answers, durability, **options):
    model = HaltingModel(answers)
    return libfx.create_agent(model=model, durability=durability, **options), model
