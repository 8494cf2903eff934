"""The shell on a terminal that a host brings."""

import asyncio
import contextlib
import json
import random
import re
import signal

import pyte
import pytest

import libfx
from fx import create_terminal
from fx.terminal.shell.attachments import attach_file
from fx.terminal.shell.panel import Panel
from fx.terminal.shell.reflow import WHERE
from fx.terminal.shell.scenes import compose
from fx.terminal.views.conversation import Conversation
from libfx.api.durability import deployment_of
from support.fx import call, tool_results
from support.screens import Screen
from support.shell import DOWN, ESC, LEFT, PAGE_DOWN, UP, paste, said
from support.terminal import KEYBOARD_MODE
from support.waiting import PATIENCE, eventually


class Hosted:
    """A terminal adapter."""

    cols, rows = 80, 24

    def __init__(self):
        self.screen = Screen(self.cols, self.rows)
        self._parser = pyte.ByteStream(self.screen)

    @classmethod
    async def on(cls, server, **options):
        host, provider = cls(), libfx.Provider("local", base_url=f"{server.url}/v1")
        defaults = {"model": "mock", "provider": provider, "durability": libfx.memory(), "env": {"NO_COLOR": "1"}}
        host.terminal = await create_terminal(host, **defaults | options)
        host.type, host.shell = host.terminal.write, host.terminal._shell
        return host

    @property
    def text(self):
        return "\n".join([*self.screen.scrollback, *self.screen.shown]).rstrip()

    def write(self, text):
        self._parser.feed(KEYBOARD_MODE.sub(b"", text.encode()))

    async def shows(self, text):
        with contextlib.suppress(TimeoutError):
            await eventually(lambda: text in self.text)
        assert text in self.text, self.text

    async def quit(self):
        self.terminal.abort()
        assert await self.terminal.exited == 130


@pytest.fixture(autouse=True)
def _inside(fx, monkeypatch):
    monkeypatch.chdir(fx.work)
    monkeypatch.setenv("HOME", str(fx.home))
    monkeypatch.delenv("FX_HOME", raising=False)


@libfx.tool(idempotent=False, requires_approval=True)
async def refund(order: str) -> str:
    """Refund an order."""
    return f"Refunded {order}."


@libfx.tool(idempotent=True)
async def ship(ctx: libfx.ToolContext) -> object:
    """Ask how to ship."""
    if not ctx.answers:
        return libfx.ToolInputRequested("How fast?", ["Post", "Courier"], allows_free_text=False)
    return " to ".join(ctx.answers) if ctx.answers[1:] else libfx.ToolInputRequested("Where to?")


async def test_a_host_brings_its_workspace_store_and_tools_and_the_profile_gets_nothing(serve, fx):
    (folder := fx.work / "own").mkdir()
    (folder / "a.txt").write_text("Its own.")
    steps = [call("read_file", path="a.txt"), call("write_file", path="b", content=""), call("refund", order="17")]
    server, store = serve([*steps, "Done."]), libfx.local(fx.work / "store")
    host = await Hosted.on(server, workspace=folder, durability=store, tools=[refund], instructions="Be a clerk.")
    host.type("Zoë".encode()[:3])
    host.type("Zoë".encode()[3:] + b"\r")
    await host.shows("Allow it?")
    host.type("1")
    await host.shows("Done.")
    host.type("/export out.md\r/usage\r/quit\r")
    assert await host.terminal.exited == 0
    assert server.requests[0].json["messages"][0]["content"].startswith("Be a clerk.")
    assert ("Its own." in (results := tool_results(server.requests[-1]))[0], results[2]) == (True, "Refunded 17.")
    assert "> Zoë" in (folder / "out.md").read_text()
    assert "fx --resume" not in host.text
    assert not fx.profile.exists()
    again = await Hosted.on(server, workspace=folder, durability=store, args=["-c"])
    async with again.terminal:
        await again.terminal.interactive
        await again.shows("┃ Zoë")
        assert again.terminal.session_id == host.terminal.session_id


async def test_the_hosts_handler_decides_even_in_yolo_mode_and_its_fault_denies(serve):
    decisions, asked = iter(["reject_once", None, "yes", RuntimeError(), "allow_once", "allow_always"]), []

    async def on_permission(request):
        asked.append(request.input["order"])
        if isinstance(decision := next(decisions), Exception):
            raise decision
        return decision

    server = serve([*(call("refund", order=str(n)) for n in range(7)), "Done."])
    options = {"tools": [refund], "built_in_tools": False, "on_permission": on_permission}
    host = await Hosted.on(server, args=["--yolo", "Go."], **options)
    await host.shows("Done.")
    await host.quit()
    assert asked == [*"012345"]
    assert ["Refunded" in result for result in tool_results(server.requests[-1])] == [False] * 4 + [True] * 3
    assert {tool["function"]["name"] for tool in server.requests[0].json["tools"]} <= {"refund", "read_tool_result"}


async def test_a_tools_question_is_put_to_the_user_and_outlives_a_crash(serve):
    server, store = serve([call("ship"), "Shipped.", call("ship")]), libfx.memory()
    first = await Hosted.on(server, tools=[ship], durability=store, args=["Go."])
    await first.shows("2. Courier")
    first.type("2")
    await first.shows("Where to?")
    await first.shell.chat.close(wait=False)
    await eventually(lambda: not first.shell.busy)
    await first.quit()
    host = await Hosted.on(server, tools=[ship], durability=store, args=["-c"])
    host.type("/continue\r")
    await host.shows("Where to?")
    host.type("Oslo\r")
    await host.shows("Shipped.")
    assert tool_results(server.requests[1]) == ["Courier to Oslo"]
    host.type("Again.\r")
    await host.shows("Esc interrupts")
    await host.shows("How fast?")
    host.type(ESC)
    await host.shows("Interrupted")
    await host.quit()


async def test_an_adapter_may_be_async_and_subscribe_and_its_failure_ends_the_shell(serve):
    class Remote(Hosted):
        is_gone, callbacks = False, None

        def on_data(self, callback):
            self.callbacks = [callback]
            return self.callbacks.clear

        def on_resize(self, callback):
            self.callbacks.append(callback)

        async def write(self, text):
            await asyncio.sleep(0.001)
            if self.is_gone:
                raise ConnectionError("The page has closed.")
            super().write(text)

    heard = []
    host = await Remote.on(serve(["one two three four"]), on_event=heard.append)
    await host.terminal.interactive
    type, resize = host.callbacks
    resize(10, 24)
    type("Go.\r")
    await host.shows("one two\nthree four")
    host.is_gone = True
    type("x")
    assert await host.terminal.exited == 129
    assert [each.error.message for each in heard if each.type == "ui.error"] == ["The page has closed."]
    assert "transport.start" in {each.type for each in heard}
    assert host.callbacks == []


async def test_bad_options_are_refused_before_anything_is_drawn():
    host = Hosted()
    for options, kind, words in [
        ({"args": "-c"}, TypeError, "list of strings"),
        ({"args": ["--modle"]}, libfx.FxError, "no option --modle"),
        ({"args": ["ask", "x"]}, libfx.FxError, "options and the prompt"),
        ({"args": ["--resume", "nothing"]}, libfx.FxError, "no session nothing"),
        ({"workspace": "missing"}, libfx.FxError, "not a folder"),
        ({"tools": [json.loads]}, TypeError, "libfx.Tool"),
        ({"on_permission": "allow"}, TypeError, "a function"),
    ]:
        with pytest.raises(kind, match=words):
            await create_terminal(host, durability=libfx.memory(), **options)
    for host.cols in (0, 4097):
        with pytest.raises(ValueError, match="columns and rows"):
            await create_terminal(host)
    assert host.text == ""


async def test_eight_images_are_scaled_to_fit_one_prompt_and_a_ninth_is_refused(serve, fx):
    from PIL import Image

    Image.frombytes("RGB", (520, 520), random.Random(1).randbytes(520 * 520 * 3)).save(fx.work / "a.png")
    assert (fx.work / "a.png").stat().st_size * 8 > libfx.Limits().prompt_image_bytes
    host = await Hosted.on(server := serve(["Seen."]))
    await host.terminal.interactive
    for _ in range(8):
        await attach_file(host.shell, "a.png")
    with pytest.raises(libfx.FxError, match="at most 8 images"):
        await attach_file(host.shell, "a.png")
    host.type("Look.\r")
    await host.shows("Seen.")
    assert [part["type"] for part in said(server.requests[0])[0]].count("image_url") == 8
    await host.quit()


async def test_on_a_low_screen_an_approval_shows_its_command_or_takes_no_answer(serve, fx):
    host = await Hosted.on(serve([call("shell", command="touch made"), "Done."]), args=["--ask", "Go."])
    await host.shows("Allow it?")
    for rows in range(12, 2, -1):
        for cols in (40, 80):
            host.terminal.resize(cols, rows)
            shown = compose(host.shell, cols, rows).frame.fitted(cols, rows).lines
            assert ("  touch made" in shown, any("3. No" in line for line in shown)) == (rows > 4,) * 2, shown
    await host.shows("Make the window taller to answer")
    host.type("1\rx")
    await host.shows("┃ x")
    assert not (fx.work / "made").exists()
    host.terminal.resize(80, 7)
    host.type("\x7f")
    await host.shows("3. No")
    host.type("1")
    await host.shows("Done.")
    await host.quit()
    assert (fx.work / "made").exists()


async def test_plan_mode_comes_back_with_its_session_and_its_task_is_shown_once(serve):
    server, store = serve(["Planned.", "Still planned.", "Changed."]), libfx.memory()
    for keys, reply, is_restored in [
        ("/plan Tidy up.\r", "Planned.", True),
        ("More.\r", "Still planned.", True),
        ("/plan\rDo it.\r", "Changed.", False),
    ]:
        host = await Hosted.on(server, durability=store, args=["-c"] * bool(server.requests))
        host.type(keys)
        await host.shows(reply)
        await host.quit()
        assert host.text.count("Tidy up.") == 1
        host = await Hosted.on(server, durability=store, args=["-c"])
        await host.shows("auto · mock")
        assert ("plan · auto" in host.text) == is_restored
        await host.quit()
    assert ["write_file" in str(request.json["tools"]) for request in server.requests] == [False, False, True]


async def test_a_resumed_session_offers_its_draft_until_it_is_carried_out(serve, monkeypatch):
    monkeypatch.setattr("fx.terminal.shell.panel.PAUSE_SECONDS", 0)
    server, store = serve([call("write_todos", todos=[{"content": "Sweep"}]), "Planned.", "Swept."]), libfx.memory()
    host = await Hosted.on(server, durability=store, args=["--plan", "Tidy up."])
    await host.shows("Go ahead with this plan?")
    await host.quit()
    host = await Hosted.on(server, durability=store, args=["-c"])
    await host.shows("Go ahead with this plan?")
    host.type("1")
    await host.shows("Swept.")
    await host.quit()
    assert "[pending] Sweep" in said(server.requests[-1])[-1]
    host = await Hosted.on(server, durability=store, args=["-c"])
    await host.terminal.interactive
    assert host.shell.turns._offer is None
    await host.quit()


async def test_keys_typed_after_a_command_wait_for_its_panel_however_many_steps_that_takes(serve, monkeypatch):
    async def slowly(shell, words):
        for _ in range(50):
            await asyncio.sleep(0)
        chosen = await shell.choose("Which?", {"red apple": "", "pear": "also red", "Red": "", "plum": ""})
        shell.notify(f"Chose {chosen} and {await shell.ask('And?')}.")

    monkeypatch.setattr("fx.terminal.slash.sessions.copy", slowly)
    monkeypatch.setattr("fx.terminal.shell.controls.SLOW_SECONDS", PATIENCE)
    host = await Hosted.on(serve([]))
    await host.terminal.interactive
    host.type("/copy\rred\rone\r/copy\rRED al\rtwo\rdraft")
    await host.shows("┃ draft")
    assert re.findall("Chose .*", host.text) == ["Chose Red and one.", "Chose pear and two."]
    await host.quit()


async def test_a_long_draft_is_not_erased_by_a_size_that_the_terminal_has_yet_to_confirm(serve):
    host, written = await Hosted.on(serve([])), []
    host.type("word " * 40)
    await host.shows("word\nauto · mock")
    host.write = written.append
    host.terminal.resize(40, 24)
    await eventually(lambda: written[1:])  # It is drawn even if no answer comes.
    assert written[0] == WHERE
    await host.quit()


async def test_two_shells_share_a_process_and_touch_none_of_its_streams_or_signals(serve, capfd):
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGWINCH)]
    servers = serve(["First reply."]), serve(["Second reply."])
    first, second = [await Hosted.on(server) for server in servers]
    first.type("One\r")
    second.type("Two")
    await first.shows("First reply.")
    assert handlers == [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGWINCH)]
    await first.quit()
    second.type("\r")
    await second.shows("Second reply.")
    await second.quit()
    assert [said(server.requests[0]) for server in servers] == [["One"], ["Two"]]
    assert capfd.readouterr() == ("", "")


async def test_a_fault_in_a_command_a_panel_or_a_view_ends_nothing_and_keeps_the_draft(serve, monkeypatch):
    def fail(where):
        def failing(*_):
            raise RuntimeError(where)

        return failing

    monkeypatch.setattr("fx.commands.slash.reports.version", fail("command"))
    monkeypatch.setattr(Conversation, "live", fail("view"))
    heard = []
    host = await Hosted.on(serve([{"text": "Reply.", "delay": 0.1}]), on_event=heard.append)
    host.type("/version\rGo.\rdraft")
    await host.shows("Reply.")
    host.shell.spawn(host.shell.show(Panel()))
    await host.shows("NotImplementedError")
    assert [host.text.count(f"RuntimeError: {where}") for where in ("command", "view")] == [1, 1]
    assert [each.error.message for each in heard if each.type == "ui.error"] == ["command", "view", ""]
    await host.shows("┃ draft\nauto · mock")
    await host.quit()


async def test_an_idle_shell_has_no_timer_and_watches_no_store(serve):
    host = await Hosted.on(serve(["Reply."]), durability=(durability := libfx.memory()))
    host.type("Go.\r")
    await host.shows("Reply.")
    timers = asyncio.get_running_loop()._scheduled
    await eventually(lambda: not host.shell.busy and not deployment_of(durability).store._watchers)
    await eventually(lambda: not any("Display" in repr(timer) for timer in timers))
    await host.quit()


@pytest.mark.parametrize("seed", range(2))
async def test_random_keys_and_sizes_during_work_cause_no_fault(serve, seed, monkeypatch):
    chance = random.Random(seed)
    question = call("ask_user_question", questions=[{"question": "Which?", "options": [{"label": ""}]}])
    steps = [call("write_file", path="a", content="你\n"), call("write_todos", todos=[{"content": "x"}]), question]
    steps += [{"text": ["# a\n", "| b |\n|-|\n", "c"], "event_delay": 0.005}, "Done."]
    host = await Hosted.on(serve(lambda _: chance.choice(steps)))
    host.shell.chat.mode, faults = "ask", []
    host.shell.report = faults.append
    monkeypatch.setattr("fx.terminal.shell.panel.PAUSE_SECONDS", 0)
    keys = [*"ab 你123@\\\t\r\r\r\n\x7f\x01\x0b\x0c\x0f\x12\x17\x19\x1f", ESC, UP, DOWN, LEFT, PAGE_DOWN, "/plan\r"]
    keys += [paste("x\n" * 600), "e\u0301\u200d", "\x03a"]
    for _ in range(250):
        host.type(chance.choice(keys))
        if chance.random() < 0.1:
            host.terminal.resize(chance.choice([1, 2, 7, 40, 80]), chance.choice([1, 2, 5, 24]))
        await asyncio.sleep(chance.choice([0, 0.002]))
    await host.quit()
    assert [error for error in faults if not isinstance(error, libfx.FxError)] == []
