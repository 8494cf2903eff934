"""The recipe of docs/browser.md, on a network with only loopback. `.ci/run` installs the server."""

import contextlib
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

from support.waiting import PATIENCE, require, wait_until

HERE, ROOT = Path(__file__).with_name("browser"), Path(__file__).parents[3]
PAGE = (ROOT / "docs/browser.md").read_text()


def visit(fx):
    """As a user who is not root, whom Chromium's sandbox needs."""
    isolated = [require("unshare"), "-rn", "sh", "-c", '"$0" link set lo up && exec "$@"', require("ip")]
    command = [*isolated, "unshare", "--map-user=1000", "--map-group=1000", sys.executable, HERE / "visit.py"]
    env = fx.env | {"PYTHONPATH": f"{ROOT / 'tests'}:{ROOT / 'benchmarks'}"}
    return json.loads(subprocess.check_output(command, cwd=fx.work, env=env, timeout=PATIENCE * 3))


def processes_in(folder):
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        with contextlib.suppress(OSError):
            found += [link] * (link.readlink() == folder)
    return found


def test_the_recipe_fills_in_a_form(fx):
    require("/usr/bin/chromium")
    require(str(HERE / "node_modules/.bin/playwright-mcp"))
    [(package, version)] = json.loads((HERE / "package.json").read_text())["dependencies"].items()
    assert f"{package}@{version}" in PAGE
    (installed := fx.home / ".local/share/fx-browser").parent.mkdir(parents=True)
    installed.symlink_to(HERE)
    words = shlex.split(re.search(r"^fx (mcp add .*)", PAGE.replace("\\\n", ""), re.MULTILINE)[1])
    fx.run(*(require(word) if word == "node" else word.replace("~", str(fx.home)) for word in words))

    fx.settings(settings := re.search(r"```json\n(.*?)```", PAGE, re.DOTALL)[1])
    held = visit(fx)
    assert "Approval is needed to use mcp_browser_browser_navigate" in held["stderr"] and held["site"] == []

    fx.settings(settings.replace('"ask"', '"allow"'))
    done = visit(fx)
    assert (done["exit"], done["saw_image"]) == (0, True), done
    assert [body for line, body in done["site"] if line == "POST /users"] == ["Ada"]
    assert "browser_evaluate" in done["results"][0] and "browser_run_code" not in done["results"][0]
    assert not any(fx.work.iterdir())
    wait_until(lambda: not processes_in(fx.work))
