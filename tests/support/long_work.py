"""A model with a small window, which works through numbered steps and writes summaries when it is asked to."""

import re

import libfx
from libfx.host import read_tool_result
from support.sdk import call

WINDOW = 4000


def is_summary(request):
    return request.instructions.startswith("You write the notes")


def tokens(request):
    """As a provider might count them."""
    texts = [request.instructions, *(f"{tool}" for tool in request.tools)]
    for message in request.messages:
        texts += [message.text, *(each.arguments for each in getattr(message, "calls", ())), " " * 20]
    return len("".join(texts).encode()) // 4


@libfx.tool(effect="read")
def work(step: int):
    return f"result-of-step-{step}. " + "x" * 600


class Worker:
    """A prompt that says "N steps" gets that many calls of `work`. Set `answers` to say other things first."""

    def __init__(self, window=WINDOW):
        self.window, self.answers, self.summaries, self.overflows, self.step = window, [], [], 0, 0

    def __call__(self, request):
        if tokens(request) > self.window:
            self.overflows += 1
            return libfx.ModelError("The prompt is too long.", code="FX_MODEL_CONTEXT_OVERFLOW")
        if is_summary(request):
            return self.summaries.pop(0) if self.summaries else ["My notes.", libfx.Usage(100, 10)]
        if self.answers:
            return self.answers.pop(0)
        prompt = [message.text for message in request.messages if message.role == "user"][-1]
        self.wanted = int(found[1]) if (found := re.search(r"(\d+) steps", prompt)) else getattr(self, "wanted", 0)
        if self.step >= self.wanted:
            self.step = self.wanted = 0
            return "Done."
        self.step += 1
        return call("work", step=self.step)


def long_agent(durability=None, *, worker=None, policy=None, tools=(), **options):
    worker = worker or Worker()
    model = libfx.ScriptedModel(worker)
    options = {"compaction": libfx.CompactionPolicy(WINDOW, **policy or {}), "max_steps": None} | options
    tools = [work, read_tool_result, *tools]
    return (
        libfx.create_agent(model=model, durability=durability or libfx.memory(), tools=tools, **options),
        model,
        worker,
    )
