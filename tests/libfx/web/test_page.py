"""The session page in Chromium, behind `python -m libfx serve` and inside the FastAPI example."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import libfx
from support.browser import chromium
from support.sdk import call
from support.waiting import PATIENCE

ROOT = Path(__file__).parents[3]
TOKEN = "a+token/for=tests"
APP = """
import os, types, libfx
from support.hosting import Desk

desk = Desk()
desk.go_on = desk.may_fail = types.SimpleNamespace(is_set=lambda: os.path.exists("go"))
agent = desk.agent(libfx.local("sessions"))
"""
MARKUP = '<img/src=x/onerror="window.ran=1"><script>window.ran=1</script>'
SET_HIDDEN = """(value) => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange", { bubbles: true }));
}"""
LISTEN = """() => {
    document.body.dataset.heard = "";
    window.source = new EventSource("sessions/s/events");
    source.onmessage = ({ data }) => (document.body.dataset.heard += JSON.parse(data).delta ?? "");
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """The test fails at a script error, a breach of the content policy, or a request to another host."""
    faults = []
    with browser.new_context(viewport={"width": 1200, "height": 700}) as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE * 1000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: re.search("Policy|Trusted", line.text) and faults.append(line.text))
        page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
        yield page
    assert faults == []


@contextlib.contextmanager
def running(folder, *arguments):
    environment = os.environ | {"FX_SERVE_TOKEN": TOKEN, "PYTHONPATH": os.pathsep.join(sys.path)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([sys.executable, *arguments], cwd=folder, env=environment, text=True, **pipes) as process:
        try:
            yield process, process.stdout.readline().split()[-1]
        finally:
            process.kill()


def serving(folder, port=0):
    (folder / "app.py").write_text(APP)
    return running(folder, "-m", "libfx", "serve", "app:agent", "--port", str(port))


class Relay(contextlib.AbstractContextManager):
    """A link to a local port, which can go down."""

    def __init__(self, port):
        self.listener, self.sockets, self.up = socket.create_server(("127.0.0.1", 0)), [], True
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self._accept, args=[port], daemon=True).start()

    def _accept(self, port):
        with contextlib.suppress(OSError):
            while near := self.listener.accept()[0]:
                self.sockets.append(near)
                try:
                    self.sockets.append(far := socket.create_connection(("127.0.0.1", port)))
                except OSError:
                    near.close()
                    continue
                for pair in ((near, far), (far, near)):
                    threading.Thread(target=self._copy, args=pair, daemon=True).start()

    def _copy(self, source, sink):
        with contextlib.suppress(OSError):
            while (data := source.recv(65536)) and self.up:
                sink.sendall(data)
        self._cut(sink)

    def _cut(self, connection):
        with contextlib.suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)

    def go_down(self):
        self.up = False
        for each in self.sockets:
            self._cut(each)

    def __exit__(self, *_):
        self._cut(self.listener)
        self.go_down()
        for each in (self.listener, *self.sockets):
            each.close()


def say(page, text):
    from playwright.sync_api import expect

    page.locator("textarea").fill(text)
    page.keyboard.press("Enter")
    expect(page.locator("textarea")).to_have_value("")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_an_operator_approves_answers_steers_and_cancels(page, tmp_path):
    from playwright.sync_api import expect

    reply, here = page.locator(".reply").last, page.locator(".graph g.here text")
    with serving(tmp_path) as (server, link):
        policy = page.goto(link.partition("#")[0]).headers["content-security-policy"]
        assert "default-src 'none'" in policy
        assert "unsafe" not in policy
        expect(page.get_by_role("dialog")).to_contain_text("needs a token")
        page.goto(link)
        expect(page.get_by_text("No sessions yet.")).to_be_visible()
        assert "token" not in page.url

        groups = {
            "Sleeping": "sleep",
            "Needs an answer": f"ask {MARKUP}",
            "Needs approval": f"refund {MARKUP} 1\u202e8",
        }
        for group, text in groups.items():
            press(page, "New")
            say(page, text)
            expect(page.get_by_label(group).get_by_role("link")).to_contain_text(text[:40])
        expect(here).to_have_text("approval")
        expect(page.locator(".wait pre")).to_contain_text("<script>")
        expect(page.locator(".wait")).not_to_contain_text("subagent")
        press(page, "Approve")
        expect(page.locator(".wait pre")).to_contain_text('"1\\u202e8"')
        page.get_by_label("Note").fill("Not that one.")
        press(page, "Deny")
        expect(reply).to_have_text("It was rejected.")
        expect(page.locator(".call .result")).to_have_text(["done", "not run"])
        expect(page.locator(".call pre").nth(1)).to_have_text(f"refunded {MARKUP}")
        expect(page.locator(".timeline li span")).to_have_text(["model", "approval", "refund", "approval", "model"])
        expect(here).to_have_text("user message")

        say(page, "delegate refund 9")
        page.get_by_role("link", name="A subagent asks").click()
        expect(page.locator(".user")).to_contain_text("You are a subagent")
        press(page, "Approve")
        expect(reply).to_have_text("Done: refunded 9")

        page.get_by_label("Needs an answer").get_by_role("link").click()
        expect(page.locator(".wait h3")).to_have_text(MARKUP)
        page.get_by_label("Answer", exact=True).fill(MARKUP)
        press(page, "Answer")
        expect(reply).to_have_text(f"Done: {MARKUP}")
        assert page.evaluate("[window.ran, document.querySelectorAll('body img, body script').length]") == [None, 0]

        page.get_by_label("Sleeping").get_by_role("link").click()
        expect(here).to_have_text("timer")
        say(page, "story")
        expect(page.locator(".user").last).to_have_text("Steerstory")
        expect(reply).to_have_text("Once upon")
        press(page, "Cancel turn")
        expect(page.get_by_role("log")).to_contain_text("The turn was cancelled.")

        say(page, "flaky")
        expect(reply).to_have_text("False start")
        (tmp_path / "go").touch()
        expect(page.locator(".reply")).to_have_text(["Once upon", "You said: flaky"])

        page.set_viewport_size({"width": 360, "height": 640})
        expect(page.get_by_role("navigation")).to_be_hidden()
        press(page, "Steps")
        expect(here).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 360

        server.send_signal(signal.SIGTERM)  # The page's stream is open.
        assert (server.communicate(timeout=PATIENCE)[0], server.returncode) == ("libfx: Draining, for up to 25 s.\n", 0)


def test_it_reconnects_mid_reply_with_no_gap_or_repeat(page, tmp_path):
    from playwright.sync_api import expect

    state, replies = page.locator(".state"), page.locator(".reply")
    with serving(tmp_path) as (server, link), Relay(port := int(re.search(r":(\d+)", link)[1])) as relay:
        page.goto(f"{link.replace(str(port), str(relay.port))}&session=s")
        say(page, "story")
        expect(replies).to_have_text(["Once upon"])
        with page.expect_event("requestfailed", lambda request: "/events" in request.url):
            page.evaluate(SET_HIDDEN, True)
        with page.expect_response(lambda response: "last-event-id" in response.request.headers):
            page.evaluate(SET_HIDDEN, False)

        page.set_extra_http_headers({"authorization": f"Bearer {TOKEN}"})  # For the browser's own client of SSE.
        page.evaluate(LISTEN)
        expect(page.locator("body")).to_have_attribute("data-heard", "Once upon ")
        relay.go_down()
        expect(state).to_have_text("Reconnecting")
        page.locator("textarea").fill("Hello")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_text("The server cannot be reached.")
        expect(page.locator("textarea")).to_have_value("Hello")
        (tmp_path / "go").touch()
        relay.up = True
        expect(replies).to_have_text(["Once upon a time."])
        expect(state).to_have_text("Idle")
        expect(page.locator("body")).to_have_attribute("data-heard", "Once upon a time.")

        (tmp_path / "go").unlink()
        say(page, "story")
        expect(replies).to_have_text(["Once upon a time.", "Once upon"])
        server.kill()
        server.wait()
        expect(state).to_have_text("Reconnecting")
        with serving(tmp_path, port):
            expect(replies).to_have_text(["Once upon a time.", "Once upon", re.compile("has been restarted")])
            expect(page.locator(".user")).to_have_text(["story", "story"])


def test_a_long_session_opens_at_its_end_and_an_old_wait_is_not_buried(page, tmp_path):
    from playwright.sync_api import expect

    @libfx.tool(idempotent=False, requires_approval=True)
    def refund():
        pass

    @libfx.tool(effect="read")
    async def look():
        pass

    answers = [call("refund"), "First", *[[call("look")] * 16] * 45, "Last", *["Done"] * 30]
    options = {"model": libfx.ScriptedModel(answers), "durability": libfx.local(tmp_path / "sessions")}
    with libfx.sync.create_agent(tools=[refund, look], **options) as agent:
        next(event for event in agent.session("old").prompt("Refund") if event.type == "interrupt_raised")
        for id in ("long", "long", *map(str, range(30))):
            assert agent.session(id).prompt("Next").result.text
    with serving(tmp_path) as (_, link):
        page.goto(f"{link}&session=long")
        expect(page.locator(".reply")).to_have_text(["Last"])
        expect(page.locator(".reply")).to_be_in_viewport()
        expect(page.locator(".timeline h4 span")).to_have_text(["Begun earlier"])
        page.locator(".earlier").click()
        expect(page.locator(".reply")).to_have_text(["First", "Last"])
        expect(page.locator(".call")).to_have_count(16 * 45)
        expect(page.get_by_label("Needs approval").get_by_role("link")).to_have_count(1)
        expect(page.get_by_label("Idle").get_by_role("link")).to_have_count(25)
        page.get_by_text("Show more").locator("visible=true").click()
        expect(page.get_by_label("Idle").get_by_role("link")).to_have_count(31)


def test_the_fastapi_example_lets_only_the_manager_approve(page, tmp_path):
    from playwright.sync_api import expect

    with running(tmp_path, ROOT / "examples/support_desk.py", "0") as (server, customer):
        manager = server.stdout.readline().split()[-1]
        page.goto(customer.replace("/#", "#"))
        press(page, "New")
        say(page, "Refund order 17")
        press(page, "Approve")
        expect(page.get_by_role("alert")).to_contain_text("not allowed to approve")
        page.goto(manager)
        page.get_by_label("Needs approval").get_by_role("link").click()
        press(page, "Approve")
        expect(page.locator(".reply")).to_have_text("Order 17 is refunded to customer.")
        server.send_signal(signal.SIGINT)
        assert "Traceback" not in server.communicate(timeout=PATIENCE)[0]
        assert server.returncode == 0
