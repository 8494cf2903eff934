"""The shell on a terminal that a host brings."""

import asyncio
import contextlib
import random
import signal

import pyte
import pytest

import libfx
from fx.agent.launch import Launch
from fx.config.settings import Layer
from fx.terminal.shell.panel import Panel
from fx.terminal.shell.shell import Shell
from fx.terminal.views.conversation import Conversation
from support.fx import call
from support.screens import Screen
from support.shell import DOWN, ESC, LEFT, PAGE_DOWN, UP, paste, said
from support.terminal import KEYBOARD_MODE
from support.waiting import eventually


class Hosted:
    size = 80, 24

    def __init__(self, server, durability):
        self.environment = {"NO_COLOR": "1"}
        self.screen = Screen(*self.size)
        self._parser = pyte.ByteStream(self.screen)
        launch = Launch([Layer(source="flag", base_url=f"{server.url}/v1", model="mock")], profile=False)
        self.shell = Shell(self, launch, durability)
        self.running = asyncio.create_task(self.shell.run())

    @property
    def text(self):
        return "\n".join([*self.screen.scrollback, *self.screen.shown]).rstrip()

    def write(self, text):
        self._parser.feed(KEYBOARD_MODE.sub(b"", text.encode()))

    def listening(self, listener):
        return contextlib.nullcontext()

    async def shows(self, text):
        await eventually(lambda: text in self.text)

    async def quit(self):
        self.shell.on_close(0)
        assert await self.running == 0


@pytest.fixture(autouse=True)
def _inside(fx, monkeypatch):
    monkeypatch.chdir(fx.work)
    monkeypatch.setenv("HOME", str(fx.home))
    monkeypatch.delenv("FX_HOME", raising=False)


async def test_two_shells_share_a_process_and_touch_none_of_its_streams_or_signals(serve, capfd):
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGWINCH)]
    servers = serve(["First reply."]), serve(["Second reply."])
    first, second = (Hosted(server, libfx.memory()) for server in servers)
    first.shell.on_input("One\r")
    second.shell.on_input("Two")
    await first.shows("First reply.")
    assert handlers == [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGWINCH)]
    await first.quit()
    second.shell.on_input("\r")
    await second.shows("Second reply.")
    await second.quit()
    assert [said(server.requests[0]) for server in servers] == [["One"], ["Two"]]
    assert capfd.readouterr() == ("", "")


async def test_a_fault_in_a_command_a_panel_or_a_view_ends_nothing_and_keeps_the_draft(serve, monkeypatch):
    def fail(where):
        def failing(*_):
            raise RuntimeError(where)

        return failing

    monkeypatch.setattr("fx.terminal.slash.reports.version", fail("command"))
    monkeypatch.setattr(Conversation, "live", fail("view"))
    host = Hosted(serve([{"text": "Reply.", "delay": 0.1}]), libfx.memory())
    host.shell.on_input("/version\rGo.\rdraft")
    await host.shows("Reply.")
    host.shell.spawn(host.shell.show(Panel()))
    await host.shows("NotImplementedError")
    assert [host.text.count(f"RuntimeError: {where}") for where in ("command", "view")] == [1, 1]
    await host.shows("┃ draft\nauto · mock")
    await host.quit()


async def test_an_idle_shell_has_no_timer_and_watches_no_store(serve):
    host = Hosted(serve(["Reply."]), durability := libfx.memory())
    host.shell.on_input("Go.\r")
    await host.shows("Reply.")
    timers = asyncio.get_running_loop()._scheduled
    await eventually(lambda: not host.shell.busy and not durability._store._watchers)
    await eventually(lambda: not any("Display" in repr(timer) for timer in timers))
    await host.quit()


@pytest.mark.parametrize("seed", range(2))
async def test_random_keys_and_sizes_during_work_cause_no_fault(serve, seed, monkeypatch):
    chance = random.Random(seed)
    question = call("ask_user_question", questions=[{"question": "Which?", "options": [{"label": ""}]}])
    steps = [call("write_file", path="a", content="你\n"), call("write_todos", todos=[{"content": "x"}]), question]
    steps += [{"text": ["# a\n", "| b |\n|-|\n", "c"], "event_delay": 0.005}, "Done."]
    host = Hosted(serve(lambda _: chance.choice(steps)), libfx.memory())
    host.shell.chat.mode, faults = "ask", []
    host.shell.report = faults.append
    monkeypatch.setattr("fx.terminal.shell.panel.PAUSE_SECONDS", 0)
    keys = [*"ab 你123@\\\t\r\r\r\n\x7f\x01\x0b\x0c\x0f\x12\x17\x19\x1f", ESC, UP, DOWN, LEFT, PAGE_DOWN, "/plan\r"]
    keys += [paste("x\n" * 600), "e\u0301\u200d", "\x03a"]
    for _ in range(250):
        host.shell.on_input(chance.choice(keys))
        if chance.random() < 0.1:
            host.size = chance.choice([1, 2, 7, 40, 80]), chance.choice([1, 2, 5, 24])
            host.shell.on_resize()
        await asyncio.sleep(chance.choice([0, 0.002]))
    await host.quit()
    assert [error for error in faults if not isinstance(error, libfx.FxError)] == []
