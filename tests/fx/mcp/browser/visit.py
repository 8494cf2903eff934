"""Serves a page and a scripted model, and runs `fx ask`. Prints what the model and the page saw."""

import json
import os
import re
import subprocess
import sys

from model_server import ModelServer
from support.fx import COMMAND, call, tool_results
from support.service import Service

PAGE = b"""<title>Sign up</title><label>Name <input id=who></label>
<button id=join>Join</button><p id=said></p><script>
join.onclick = async () => {
  await fetch('/users', {method: 'POST', body: who.value})
  said.textContent = 'Welcome, ' + who.value
}</script>"""


def play(request):
    """Like a model, it finds each element in the snapshot that it was sent."""
    seen = tool_results(request)

    def element(role):
        return re.search(rf"{role} .*\[ref=(\w+)\]", seen[2])[1]

    steps = [
        lambda: call("capability_search", query="navigate, evaluate or run code", server="browser"),
        lambda: call("mcp_browser_browser_navigate", url=site.url),
        lambda: call("mcp_browser_browser_snapshot"),
        lambda: call("mcp_browser_browser_type", target=element("textbox"), text="Ada"),
        lambda: call("mcp_browser_browser_click", target=element("button")),
        lambda: call("mcp_browser_browser_wait_for", text="Welcome, Ada"),
        lambda: call("mcp_browser_browser_take_screenshot"),
        lambda: "done",
    ]
    return steps[len(seen)]()


with Service((200, PAGE, {"content-type": "text/html"})) as site, ModelServer(play) as model:
    env = os.environ | {"FX_BASE_URL": f"{model.url}/v1", "FX_MODEL": "mock"}
    done = subprocess.run([*COMMAND, "ask", "Sign up."], env=env, capture_output=True, text=True)
last = model.requests[-1]
report = {"exit": done.returncode, "stderr": done.stderr, "results": tool_results(last)}
report |= {"site": [[each.line, each.body.decode()] for each in site.requests]}
json.dump(report | {"saw_image": b"data:image/png;base64," in last.body}, sys.stdout)
