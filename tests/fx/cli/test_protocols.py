"""The command on each wire."""

import pytest

from support.fx import call
from support.shapes import check_official
from support.strict import PROTOCOLS, Strict, history, wire_of


@pytest.mark.parametrize("protocol", PROTOCOLS[1:])
def test_ask_reads_a_file_with_every_built_in_tool_on_offer(fx, serve, protocol):
    (fx.work / "a.txt").write_text("MARK\n")
    steps = iter([call("read_file", path="a.txt") | {"reasoning": "Hm."}, "Done."])
    server = serve(Strict(lambda _: next(steps)))
    connection = {"protocol": protocol, "base_url": f"{server.url}/v1", "auth": {"type": "none"}}
    fx.settings({"providers": {"work": connection}})
    assert fx.json("ask", "--provider", "work", "--model", "m", "--effort", "high", "Go.")["final_output"] == "Done."
    last = server.requests[-1]
    assert [item.kind for item in history(last)][-3:] == ["reasoning", "call", "result"]
    assert "MARK" in history(last)[-1].text
    if protocol != "ai-gateway":
        check_official(wire_of(last), last.json)
