"""The npm package, packed and installed outside the checkout. Its own suite is in js/test."""

import contextlib
import functools
import http.server
import json
import os
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from support.browser import chromium
from support.fx import call, tool_results
from support.waiting import PATIENCE, require

PACKAGE = Path(__file__).parents[2] / "js"
MODULES = PACKAGE / "node_modules"
AGENT, PAGE, TERMINAL = re.findall(r"```js\n(.*?)```", (PACKAGE.parent / "docs/javascript.md").read_text(), re.S)


def run(*command, cwd, **variables):
    environment = {
        "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]),
        "HOME": str(cwd),
        "FX_PYTHON": sys.executable,
        "PIP_NO_INDEX": "1",
        "npm_config_offline": "true",
        "npm_config_update_notifier": "false",
        **variables,
    }
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=PATIENCE * 3)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    """A project that has installed the tarball. Its other packages are links to those that `.ci/run` installed."""
    npm, _, _ = require("npm"), require("node"), require(str(MODULES / ".bin/tsc"))
    source, app = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("app")
    # Packing writes beside package.json, and another worker may be packing too.
    shutil.copytree(PACKAGE, source / "js", ignore=shutil.ignore_patterns("node_modules", "dist"))
    for name in ("src", "scripts", "LICENSE", "js/node_modules"):
        (source / name).symlink_to(PACKAGE.parent / name)
    if not any(MODULES.glob(".cache/libfx/*.whl")):
        require("msgspec's wheel for Pyodide, which `js/scripts/bundle.py --fetch` gets,")
    tarball = run(npm, "pack", "--silent", "--pack-destination", app, cwd=source / "js").strip()
    shutil.copytree(PACKAGE / "test", app, dirs_exist_ok=True)
    (app / "package.json").write_text('{"type": "module"}')
    linked = [MODULES / "pyodide", MODULES / "@xterm/headless"]
    run(npm, "install", "--ignore-scripts", "--no-audit", "--no-fund", f"./{tarball}", *linked, cwd=app)
    return app


def test_the_suite_passes_on_both_backends_and_the_declarations_pass_tsc(app):
    require("ps")
    report = run("node", "--test-reporter=tap", "suite.js", cwd=app)
    assert "ok 1 - an agent on native" in report and "ok 2 - an agent on wasm" in report
    run(MODULES / ".bin/tsc", cwd=app)


def test_the_examples_in_the_docs_run(app, serve):
    model = serve([call("refund", orderId="17"), "It is refunded."])
    (app / "docs-agent.js").write_text(AGENT.replace("http://127.0.0.1:8080", model.url))
    assert run("node", "docs-agent.js", cwd=app) == "It is refunded.end_turn\n"
    assert tool_results(model.requests[1]) == ["Refunded 17."]

    user = """import headless from "@xterm/headless";
    const xterm = new headless.Terminal();
    xterm.onTitleChange(() => xterm.input("/quit\\r"));
    """
    (app / "docs-terminal.js").write_text(user + TERMINAL.replace("/srv/project", str(app)))
    assert run("node", "docs-terminal.js", cwd=app, FX_BASE_URL=f"{model.url}/v1", FX_MODEL="mock") == "0\n"


@contextlib.contextmanager
def served(folder):
    class Files(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Files, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_a_page_runs_a_turn_on_wasm_and_the_next_page_finishes_the_one_that_was_cut(app, serve):
    cors = {"headers": {"access-control-allow-origin": "*"}}
    model = serve(
        [
            {"tools": [{"name": "paint", "arguments": {"colour": "teal"}}], **cors},
            {"text": "Painted.", **cors},
            {"tools": [{"name": "paint", "arguments": {"colour": "slow"}}], **cors},
            {"text": "It may be painted.", **cors},
        ]
    )
    with served(app) as site, chromium() as browser:
        context, fetched, faults = browser.new_context(), [], []
        context.set_default_timeout(PATIENCE * 1000)
        context.on("request", lambda request: fetched.append(request.url))
        context.on("weberror", lambda error: faults.append(error.error))
        context.route(f"{model.url}/**", lambda route: route.continue_())  # Then Playwright answers CORS preflights.

        def open_page():
            page = context.new_page()
            page.goto(f"{site}/page.html?model={model.url}/v1")
            page.wait_for_selector("#backend:not(:empty)")
            assert page.inner_text("#backend") == "wasm"
            return page

        page = open_page()
        assert page.evaluate("show(session.prompt('Paint it'))") == "end_turn"
        assert (page.inner_text("#painted"), page.inner_text("#reply")) == ("teal", "Painted.")
        assert page.evaluate("refusals()") == [
            *["FX_BACKEND_UNAVAILABLE"] * 2,
            "FX_BACKEND_UNSUPPORTED",
            *["FX_FENCED"] * 2,
        ]
        page.evaluate("void session.prompt('Again')")
        page.wait_for_selector("#painted:has-text('slow')")
        page.close()

        page = open_page()
        assert page.evaluate("show(session.resume())") == "end_turn"
        assert (page.inner_text("#painted"), page.inner_text("#reply")) == ("", "It may be painted.")
        assert page.evaluate("agent.listSessions().then((all) => all.map(({id, turns}) => [id, turns]))") == [["s", 2]]
        (app / "docs-page.js").write_text(PAGE)
        page.evaluate("import('./docs-page.js').then(() => {})")
        assert page.evaluate("session.remove().then(() => persistence.list())") == []

    told = [message["content"] for message in model.requests[-1].json["messages"]]
    assert [told[0], *told[2:5]] == ["Paint it", "It is teal.", "Painted.", "Again"]
    assert "outcome_unknown" in json.dumps(told[6])
    assert not [url for url in fetched if not url.startswith((site, model.url))]
    assert not faults
