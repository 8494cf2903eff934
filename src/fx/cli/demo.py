"""`fx demo`: a scripted model repairs a throwaway project, through the real loop, tools and journal."""

import asyncio
import os
import shlex
import sys
import tempfile

import libfx
from fx.agent.coder import Coder
from fx.agent.launch import Launch
from fx.cli.arguments import Arguments
from fx.cli.signals import Interruption
from fx.config.settings import Layer
from fx.terminal.streams import BOLD, GREEN, RED, Stream
from fx.terminal.turn_view import TurnView
from fx.workspace.paths import Workspace

_PROJECT = {
    "stats.py": '''\
def median(values):
    """The middle value, or the mean of the two middle values."""
    ordered = sorted(values)
    middle = len(ordered) // 2
    return ordered[middle]
''',
    "test_stats.py": """\
import unittest

from stats import median


class MedianTest(unittest.TestCase):
    def test_odd_count(self):
        self.assertEqual(median([5, 1, 3]), 3)

    def test_even_count(self):
        self.assertEqual(median([4, 1, 3, 2]), 2.5)
""",
}
_TASK = "The tests fail. Find out why, and fix it."
_FIX = "    if len(ordered) % 2 == 0:\n        return (ordered[middle - 1] + ordered[middle]) / 2\n"


def run(arguments: Arguments, out: Stream, err: Stream) -> int:
    out.line("fx demo. The model here is scripted: its words are fixed, and no request leaves this machine.", BOLD)
    out.line("The loop, the tools and the journal are real, and work on a throwaway project.", BOLD)
    out.line(f"\n┃ {_TASK}\n")
    with tempfile.TemporaryDirectory(prefix="fx-demo-") as folder:
        return asyncio.run(_demo(os.path.realpath(folder), out, err))


async def _demo(folder: str, out: Stream, err: Stream) -> int:
    interruption = Interruption()
    workspace = Workspace(os.path.join(folder, "project"))
    os.mkdir(workspace.root)
    for name, text in _PROJECT.items():
        with open(workspace.resolve(name), "w", encoding="utf-8") as file:
            file.write(text)
    launch = Launch([Layer(source="flag", permission_mode="yolo")], profile=False)
    view = TurnView(out, out, detailed=True)
    async with Coder(_script(), launch, libfx.local(f"{folder}/sessions"), asker=None, warn=err.line) as coder:
        await view.follow(coder.session(workspace).prompt(_TASK, signal=interruption.event))
    if interruption.exit_code:
        return interruption.exit_code
    codes = [call.detail.get("exit_code") for call in view.log.calls.values() if call.name == "shell"]
    if codes != [1, 0]:
        err.line(f"fx: The demo failed: the tests exited with {codes}, not 1 and then 0. Run `fx doctor`.", RED)
        return 1
    out.line("\nThe tests went from failing to passing.", GREEN)
    out.line("For a real model, `fx status` says how to set one up.")
    return 0


def _script() -> libfx.ScriptedModel:
    call = libfx.ScriptedModel.call
    wrong = "    return ordered[middle]\n"
    test = call("shell", command=f"{shlex.quote(sys.executable)} -B -E -m unittest")
    return libfx.ScriptedModel(
        [
            ["I'll run the tests first.", test],
            [call("grep_files", pattern="def median"), call("read_file", path="stats.py")],
            [
                "With an even count, `median` takes the upper middle value instead of the mean of the two.",
                call("edit_file", path="stats.py", old_string=wrong, new_string=_FIX + wrong),
            ],
            test,
            "`median` now averages the two middle values when the count is even.",
        ]
    )
