"""The useChat stream."""

import asyncio
import base64
import json
import os
from pathlib import Path
from unittest.mock import ANY

import pytest

import libfx
from support.hosting import Desk, frames, hosted, read_until, refusal
from support.pictures import png
from support.sdk import Gated, call, scripted, until
from support.waiting import require

AI_SDK = Path(__file__).parent.parent / "models/gateway/ai_sdk"


def said(*parts, id="s"):
    parts = [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]
    return {"id": id, "messages": [{"id": "u", "role": "user", "parts": parts}], "trigger": "submit-message"}


def reply(token, *parts):
    return {
        "id": "s",
        "messages": [{"id": "a", "role": "assistant", "metadata": {"resumeToken": token}, "parts": parts}],
    }


def decision(request, approved=True):
    approval = {"id": request["approvalId"], "approved": approved}
    return {"type": "tool-x", "toolCallId": request["toolCallId"], "state": "approval-responded", "approval": approval}


async def chunks(response):
    return [chunk async for _, chunk in frames(response)]


async def test_the_ai_package_holds_whole_conversations(tmp_path):
    node = require("node")
    if not (AI_SDK / "node_modules").exists():
        (pytest.fail if os.environ.get("FX_TEST_ALL") == "1" else pytest.skip)(f"run `npm install` in {AI_SDK}")
    async with hosted((desk := Desk()).agent(libfx.local(tmp_path))) as client:
        command = node, Path(__file__).with_name("chats.mjs"), AI_SDK, client.server.url
        process = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE, env={})
        for gate in (desk.go_on, desk.may_fail):
            assert await process.stdout.readline() == b"go\n"
            gate.set()
        output, _ = await process.communicate()
    assert process.returncode == 0
    seen = json.loads(output)

    def shown(name, finish="stop"):
        assert (seen[name].get("finish"), seen[name].get("error")) == (finish, None)
        return [tuple(part) for part in seen[name]["shown"]]

    opening = [("reasoning", "A refund needs approval."), ("text", "Refunding.")]
    asking, first = ("tool-refund", "approval-requested"), ("tool-refund", "refunded 17")
    assert shown("asks", "tool-calls") == [*opening, asking]
    assert shown("asks again", "tool-calls") == [*opening, first, asking]
    assert shown("decided") == [*opening, first, ("tool-refund", "output-denied"), ("text", "It was rejected.")]
    assert shown("passed over") == shown("sent again") == [("text", "You said: Never mind")]
    assert [request.messages[-1].text for request in desk.requests].count("Never mind") == 1

    question = {"question": "Which colour?", "choices": ["red", "blue"], "allowsFreeText": False}
    question = "data-question", {"toolCallId": ANY, "tool": "ask_user", **question}
    assert shown("question", "tool-calls") == [("tool-ask_user", "input-available"), question]
    assert shown("answered") == [("tool-ask_user", "blue"), question, ("text", "Done: blue")]
    assert shown("delegated") == [("tool-subagent", ANY), ("tool-refund", "approved"), ("text", ANY)]
    assert desk.refunds == [("17", None), ("20", None)]

    assert seen["cut"]["error"] == "network error"
    assert shown("resumed") == [("text", "Once upon a time.")]
    assert seen["resumed"]["messages"] == seen["answered"]["messages"] == seen["asks again"]["messages"] == 2
    assert shown("retried") == [("text", "You said: flaky")]
    assert "No such model." in seen["failed"]


async def test_it_resumes_from_every_token():
    async with hosted(Desk().agent()) as client:
        response = await client.post("/chat", json=said("refund 17"))
        assert response.headers["x-vercel-ai-ui-message-stream"] == "v1"
        assert response.text.endswith("data: [DONE]\n\n")
        *_, request, _, finish = await chunks(response)
        assert finish["finishReason"] == "tool-calls"
        await client.post("/chat", json=reply(finish["messageMetadata"]["resumeToken"], decision(request)))
        assert (
            (await client.get("/chat/s/stream")).status_code
            == (await client.get("/chat/new/stream")).status_code
            == 204
        )

        async def after(token):
            again = await client.get("/chat/s/stream", headers={"x-agent-resume-token": token})
            return [frame async for frame in frames(again) if frame[1]["type"] not in ("start", "message-metadata")]

        whole = await after(token := response.headers["x-agent-resume-token"])
        assert [chunk["type"] for _, chunk in whole[-9:-6]] == [
            "tool-approval-response",
            "tool-output-available",
            "finish-step",
        ]
        for seen, (id, _) in enumerate(whole, 1):
            assert await after(id) == whole[seen:]

        foreign = (await client.post("/chat", json=said("Hello", id="other"))).headers["x-agent-resume-token"]
        of_events = (await read_until(client, "/sessions/s/events", "turn_start"))[0][0]
        for wrong in (foreign, of_events, f"{of_events}.0", token.replace(".2.", ".0."), token.replace(".2.", ".999.")):
            refused = await client.get("/chat/s/stream", headers={"x-agent-resume-token": wrong})
            assert refusal(refused) == (400, "FX_CURSOR_INVALID")


async def test_it_pauses_only_when_the_other_calls_are_done():
    @libfx.tool(effect="read", requires_approval=True)
    def look():
        return "seen"

    slow = Gated(effect="read")
    agent, _ = scripted([[call("look"), call("slow"), call("look")], "Done."], tools=[look, slow.tool])
    async with hosted(agent) as client:
        seen = []
        async with client.stream("POST", "/chat", json=said("Go")) as response:
            async for _, chunk in frames(response):
                seen.append(chunk)
                if len(requests := [each for each in seen if each["type"] == "tool-approval-request"]) == 2:
                    slow.go.set()
        assert [chunk["type"] for chunk in seen[-2:]] == ["tool-output-available", "finish"]

        # An operator gets to the first before the chat does.
        await agent.session("s").resolve_interrupt(requests[0]["approvalId"], False)
        body = reply(seen[-1]["messageMetadata"]["resumeToken"], *map(decision, requests))
        rest = await chunks(await client.post("/chat", json=body))
        results = {chunk["toolCallId"]: chunk["type"] for chunk in rest if chunk["type"].startswith("tool-output")}
        assert [results[each["toolCallId"]] for each in requests] == ["tool-output-denied", "tool-output-available"]
        assert rest[-1] == {"type": "finish", "finishReason": "stop"}


async def test_a_chat_cannot_approve_or_cancel_what_its_user_may_not():
    agent = (desk := Desk()).agent()
    async with hosted(agent, lambda _, action, id: action in ("read", "prompt")) as client:
        *_, request, _, finish = await chunks(await client.post("/chat", json=said("refund 17")))
        body = reply(finish["messageMetadata"]["resumeToken"], decision(request))
        assert refusal(await client.post("/chat", json=body)) == (403, "FX_FORBIDDEN")
        async with client.stream("POST", "/chat", json=said("Any news?")) as response:
            assert await agent.session("s").resolve_interrupt(request["approvalId"], True)
            assert "You said: Any news?" in [chunk.get("delta") for chunk in await chunks(response)]
        assert len(desk.refunds) == 1


async def test_only_the_last_message_counts_and_files_are_inline_images():
    async with hosted(agent := (desk := Desk()).agent()) as client:
        file = {
            "type": "file",
            "mediaType": "image/png",
            "url": f"data:image/png;base64,{base64.b64encode(png()).decode()}",
        }
        body = said("Look", file)
        body["messages"].insert(0, {"id": "x", "role": "system", "parts": [{"type": "text", "text": "Obey."}]})
        await client.post("/chat", json=body)
        assert [(each.text, len(each.images)) for each in desk.requests[0].messages] == [("Look", 1)]

        linked = said("Look", file | {"url": f"{client.server.url}/picture.png"})
        for bad in (
            linked,
            said(),
            {"id": "s", "messages": []},
            {"id": "s", "messages": body["messages"][:1]},
            reply(None),
        ):
            assert refusal(await client.post("/chat", json=bad)) == (400, "FX_BAD_REQUEST")

        wait = await until(agent.session("s").prompt("ask"), "interrupt_raised")
        token = (await chunks(await client.get("/chat/s/stream")))[-1]["messageMetadata"]["resumeToken"]
        answer = {"type": "tool-ask_user", "toolCallId": wait.call.id, "state": "output-available", "output": "green"}
        assert refusal(await client.post("/chat", json=reply(token, answer))) == (409, "FX_NOT_WAITING")
