"""The xterm.js example, in real Chromium. Its server runs on uvloop, where that is installed."""

import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from support.browser import chromium
from support.fx import call, is_running
from support.waiting import PATIENCE, require_module, wait_until

EXAMPLE = Path(__file__).parent.parent / "examples/terminal"


@pytest.fixture
def link(fx):
    if not (EXAMPLE / "node_modules").exists():
        (pytest.fail if os.environ.get("FX_TEST_ALL") == "1" else pytest.skip)(f"run `npm install` in {EXAMPLE}")
    require_module("websockets")
    reply = "I wrote **greeting.txt**. " + "These words go on for long enough to wrap. " * 3 + "The end."
    steps = [call("write_file", path="greeting.txt", content="héllo\n"), reply]
    fx.model([*steps, call("shell", command="echo $$ > pid; sleep 600")])
    command = [sys.executable, EXAMPLE / "server.py", "--ask", "--config", "sandbox=none"]
    with subprocess.Popen(command, cwd=fx.work, env=fx.env, stdout=-1, stderr=-1, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()
        assert server.communicate(timeout=PATIENCE)[1] == ""


def test_a_page_runs_a_turn_and_closing_it_saves_the_next(fx, link, tmp_path):
    from playwright.sync_api import expect
    from websockets.exceptions import InvalidStatus
    from websockets.sync.client import connect

    own, token = urlsplit(link).netloc, urlsplit(link).fragment
    for query, origin in [("token=wrong", f"http://{own}"), (token, "http://elsewhere.example")]:
        with pytest.raises(InvalidStatus, match="403"):
            connect(f"ws://{own}/shell?{query}", origin=origin, proxy=None)
    with chromium() as browser:
        page, hosts = browser.new_page(viewport={"width": 900, "height": 420}), set()
        page.on("request", lambda request: hosts.add(urlsplit(request.url).netloc))
        page.goto(link)
        screen = page.locator(".xterm-rows")

        def send(prompt):
            page.keyboard.insert_text(prompt)
            page.keyboard.press("Enter")
            expect(screen).to_contain_text("Allow it?")
            page.keyboard.press("1")

        expect(screen).to_contain_text("ask · mock")
        send("Write a greeting.")
        expect(screen).to_contain_text("context")
        page.screenshot(path=tmp_path / "turn.png")
        assert (fx.work / "greeting.txt").read_text() == "héllo\n"
        expect(screen).to_contain_text("I wrote greeting.txt.")
        expect(page).to_have_title("fx · Write a greeting. · mock")
        page.set_viewport_size({"width": 420, "height": 420})
        expect(screen.locator("div", has_text="I wrote")).to_have_text("I wrote greeting.txt. These words go on")
        page.screenshot(path=tmp_path / "narrow.png")
        send("Now wait.")
        pid = int(wait_until(lambda: (fx.work / "pid").exists() and (fx.work / "pid").read_text()))
        page.close()
        wait_until(lambda: not is_running(pid))
    assert hosts == {own}
    [session] = fx.json("sessions")["sessions"]
    assert session["history_len"] == 2
