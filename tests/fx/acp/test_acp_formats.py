import shutil
from pathlib import Path

import pytest
from formats import editors

from support.editor import Editor


@pytest.mark.parametrize(
    "stored", sorted(Path(editors.__file__).parent.glob("*/editor.db")), ids=lambda it: it.parent.name
)
def test_a_session_that_a_release_stored_keeps_its_system_prompt_and_its_calls_titles(fx, stored):
    (folder := fx.profile / "sessions").mkdir(parents=True)
    shutil.copy(stored, folder / "sessions.db")
    server = fx.model(["Aye."])
    (editor := Editor(fx)).initialize()
    [listed] = editor.call("session/list")["sessions"]
    thread = editor.open(fx.work, method="session/load", sessionId=listed["sessionId"])
    [echo] = thread.calls()
    assert (echo["title"], echo["_meta"]["fx"]["toolCall"]["mcp"]) == ("Echo", {"server": "toy", "tool": "echo"})
    assert thread.answer("More.") == "Aye." and editor.leave() == 0
    assert server.requests[0].json["messages"][0]["content"].endswith(editors.SYSTEM_PROMPT)
