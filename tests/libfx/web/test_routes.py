"""The session routes, through a real server."""

import asyncio
import base64
import contextlib
import json
import time

import pytest

import libfx
from support.fleet import Queue
from support.hosting import Desk, anyone, hosted, listening, read_until, refusal
from support.pictures import png
from support.sdk import until
from support.waiting import PATIENCE, eventually

NDJSON = {"accept": "application/x-ndjson"}


async def test_a_prompt_is_stored_once_and_its_turn_can_be_streamed(process):
    async with hosted((desk := Desk()).agent(process())) as client:
        picture = {"type": "image", "data": base64.b64encode(png()).decode(), "mimeType": "image/png"}
        body = {"input": ["Hello\u2028", picture, {"type": "resource", "uri": "a:b", "text": "c"}], "messageId": "m"}
        accepted = await client.post("/sessions/s/prompt", json=body)
        assert (accepted.status_code, accepted.json()) == (202, {"sessionId": "s", "messageId": "m"})

        again = await client.post("/sessions/s/prompt", json=body, headers=NDJSON)
        lines = [json.loads(line) for line in again.text.splitlines()]
        assert [line["type"] for line in lines] == ["turn_start", "text_delta", "reply_end", "turn_end"]
        assert lines[-1]["repeated"]
        assert len(desk.requests) == 1

        now = (await client.get("/sessions/s")).json()
        assert (now["status"], now["waitingOn"], now["turns"]) == ("idle", "user_message", 1)
        assert [message["role"] for message in now["messages"]] == ["user", "assistant"]
        assert now["messages"][0]["images"][0]["mimeType"] == "image/png"
        assert (await client.get("/sessions/s?messages=0")).json()["messages"] == []
        assert refusal(await client.post("/sessions/s/steer", json=body)) == (409, "FX_MESSAGE_ID_IN_USE")


async def test_approve_answer_steer_and_cancel():
    async with hosted((desk := Desk()).agent()) as client:

        async def begin(id, text, type="interrupt_raised"):
            await client.post(f"/sessions/{id}/prompt", json={"input": text})
            return (await read_until(client, f"/sessions/{id}/events", type))[-1][1]

        async def ending(id):
            events = [event for _, event in await read_until(client, f"/sessions/{id}/events", "turn_end")]
            return events[-3].get("delta"), events[-1]["stopReason"]

        approval, question = await begin("a", "refund 17"), await begin("q", "ask")
        await begin("t", "sleep", "timer_started")
        for kind, ids in {"approval": ["a"], "question": ["q"], "timer": ["t"], "user_message": []}.items():
            assert [row["id"] for row in (await client.get(f"/sessions?waitingOn={kind}")).json()["sessions"]] == ids
        assert (await client.get("/sessions/a")).json()["interrupts"] == [approval]

        decision = {"id": approval["id"], "approved": True}
        race = await asyncio.gather(*(client.post("/sessions/a/approve", json=decision) for _ in range(3)))
        assert sorted(response.status_code for response in race) == [202, 409, 409]
        assert await ending("a") == ("Done: refunded 17", "end_turn")
        assert desk.refunds == [("17", None)]

        wrong = await client.post("/sessions/q/answer", json={"id": question["id"], "answer": "green"})
        assert refusal(wrong) == (409, "FX_NOT_WAITING")
        await client.post("/sessions/q/answer", json={"id": question["id"], "answer": "blue"})
        assert await ending("q") == ("Done: blue", "end_turn")

        await client.post("/sessions/t/cancel", json={"messageId": "another-turn"})
        await client.post("/sessions/t/steer", json={"input": "Wake up"})
        assert await ending("t") == ("You said: Wake up", "end_turn")

        await begin("c", "story", "text_delta")
        assert (await client.post("/sessions/c/cancel", json={})).status_code == 202
        assert await ending("c") == ("Once upon ", "cancelled")


async def test_a_stream_resumes_at_every_event_with_no_gap_or_repeat(process):
    agent = (desk := Desk()).agent(process())
    async with hosted(agent) as client:
        await client.post("/sessions/s/prompt", json={"input": "story"})
        first = await read_until(client, "/sessions/s/events", "text_delta")
        await eventually(lambda: not agent._link._tails)  # The reader has left, and the turn goes on.
        desk.go_on.set()
        rest = await read_until(client, "/sessions/s/events?cursor=0", "turn_end", **{"last-event-id": first[-1][0]})
        whole = await read_until(client, "/sessions/s/events", "turn_end")
        assert first + rest == whole
        assert "".join(event.get("delta", "") for _, event in whole) == "Once upon a time."
        for seen, (id, event) in enumerate(whole[:-1], 1):
            assert await read_until(client, "/sessions/s/events", "turn_end", **{"last-event-id": id}) == whole[seen:]
            assert await read_until(client, f"/sessions/s/events?cursor={event['cursor']}", "turn_end") == whole[seen:]

        timed = [event for _, event in await read_until(client, "/sessions/s/events?times=true", "turn_end")]
        assert 0 < timed[0]["at"] <= timed[-1]["at"] <= time.time() + 1
        async with client.stream("GET", "/sessions/s/events") as response:
            assert response.headers["content-type"] == NDJSON["accept"]
            lines = response.aiter_lines()
            assert [json.loads(await anext(lines)) for _ in whole] == [event for _, event in whole]
            await agent.session("s").remove()
            assert [json.loads(line)["error"]["code"] async for line in lines] == ["FX_SESSION_NOT_FOUND"]


async def test_a_stream_that_was_up_to_date_never_shows_the_next_session_of_its_id(process):
    async with hosted(agent := Desk().agent(process())) as client:
        await (session := agent.session("s")).prompt("Hello").result
        query = {"cursor": (await session.snapshot()).cursor}
        async with client.stream("GET", "/sessions/s/events", params=query) as response:
            await eventually(lambda: any(not tail._behind for tail in agent._link._tails))
            await session.remove()
            for _ in range(2):
                await session.prompt("Another user's secret").result
            assert json.loads(await anext(response.aiter_lines()))["type"] == "error"


async def test_bad_cursors_are_refused():
    async with hosted(agent := Desk().agent()) as client:
        for id in ("s", "other"):
            await agent.session(id).prompt("Hello").result
        own, foreign = [(await read_until(client, f"/sessions/{id}/events", "turn_end"))[0][0] for id in ("s", "other")]
        for token in (foreign, "3", own + ".1", own + "0000", own + "9" * 5000):
            response = await client.get("/sessions/s/events", headers={"last-event-id": token})
            assert refusal(response) == (400, "FX_CURSOR_INVALID")
        for cursor in ("-1", "", "1.5", "x", "٣", "999", "9" * 18, "9" * 5000):
            assert refusal(await client.get("/sessions/s/events", params={"cursor": cursor})) == (
                400,
                "FX_CURSOR_INVALID",
            )
        for query in ("after=x", "after=nan_s", "after=1_%00", "limit=0", "limit=201", "limit=x", "waitingOn=lunch"):
            assert (await client.get(f"/sessions?{query}")).status_code == 400
        assert [(await client.get(f"/sessions/s?messages={n}")).status_code for n in (200, 201)] == [200, 400]

        await agent.session("s").remove()
        await asyncio.sleep(0.002)  # Creation times are told apart to the millisecond.
        await agent.session("s").prompt("Hello again").result
        assert (await client.get("/sessions/s/events", headers={"last-event-id": own})).status_code == 400


async def test_a_body_may_take_16_mib_by_default():
    async with hosted(Desk().agent()) as client:
        for size, status in ((16 << 20, 400), ((16 << 20) + 1, 413)):
            sent = {"content": b"x" * size, "headers": {"content-type": "application/json"}}
            assert (await client.post("/sessions/s/prompt", **sent)).status_code == status


async def test_bad_bodies_store_nothing(tmp_path):
    (secret := tmp_path / "secret.png").write_bytes(png())
    async with hosted(agent := Desk().agent(limits=libfx.Limits(input_bytes=1000)), max_body_bytes=50_000) as client:

        async def post(content, type="application/json", path="/sessions/s/prompt"):
            return refusal(await client.post(path, content=content, headers={"content-type": type}))

        async def endless():
            for _ in range(51):
                yield b" " * 1000

        bad = [
            {},
            {"input": ""},
            {"input": 7},
            {"input": "x", "message_id": "m"},
            {"input": "x", "messageId": "a b"},
            {"input": [{"type": "image", "file": str(secret)}]},
            {"input": [{"type": "image", "data": str(secret)}]},
        ]
        for content in (*map(json.dumps, bad), "{", b'{"input": "\xff"}', '{"input": "\\ud800"}'):
            assert await post(content) == (400, "FX_BAD_REQUEST"), content
        deep = '{"id": "s", "messages": [{"metadata": ' + "[" * 40_000
        assert await post(deep, path="/chat") == (400, "FX_BAD_REQUEST")
        for content in (json.dumps({"input": "x" * 1001}), " " * 50_001, endless()):
            assert await post(content) == (413, "FX_INPUT_TOO_LARGE")
        assert await post('{"input": "x"}', "text/plain") == (415, "FX_BAD_REQUEST")
        assert await post('{"input": "x"}', path="/sessions/a%20b/prompt") == (400, "FX_SESSION_ID_INVALID")
        assert await post("{}", path="/sessions/s/cancel") == (404, "FX_SESSION_NOT_FOUND")
        assert await post("{}", path="/nowhere") == (404, "FX_REFUSED")
        assert refusal(await client.get("/sessions/s/events")) == (404, "FX_SESSION_NOT_FOUND")
        assert await agent.list_sessions() == []


async def test_an_outage_is_an_error_and_a_retry_runs_once(monkeypatch, caplog):
    async def down(*_, **__):
        raise libfx.FxStoreError("No route to db.internal.")

    async with hosted(agent := (desk := Desk()).agent()) as client:
        wait = await until(agent.session("s").prompt("refund 17"), "interrupt_raised")
        said, store = {"input": "Hello", "messageId": "m"}, agent._link.runtime.store
        chat = {"id": "s", "messages": [{"id": "u", "role": "user", "parts": [{"type": "text", "text": "Hello"}]}]}
        decision = {"id": wait.id, "approved": True}
        posts = {"prompt": said, "steer": said, "cancel": {}, "approve": decision}
        for method in ("submit", "describe"):
            with monkeypatch.context() as patch:
                patch.setattr(store, method, down)
                responses = [await client.post(f"/sessions/s/{verb}", json=body) for verb, body in posts.items()]
                responses.append(await client.post("/sessions/s/prompt", json=said, headers=NDJSON))
                responses.append(await client.post("/chat", json=chat))
            assert {refusal(response) for response in responses} == {(503, "FX_STORE_FAILED")}
            assert "db.internal" not in responses[0].text
        assert "db.internal" in caplog.text

        assert (await client.post("/sessions/s/approve", json=decision)).status_code == 202
        await client.post("/sessions/s/prompt", json=said, headers=NDJSON)
        assert (len(desk.refunds), (await client.get("/sessions/s")).json()["turns"]) == (1, 2)


async def test_a_slow_reader_is_not_queued_for_and_misses_nothing(monkeypatch):
    """The app is called directly, since a socket's own buffers would hide how far it has run ahead."""
    monkeypatch.setattr("libfx.engine.tail.PAGE", page := 32)
    sent, go, left = [], asyncio.Event(), asyncio.Event()

    async def send(message):
        sent.append(message.get("body"))
        if len(sent) > 1:
            await go.wait()

    async def receive():
        await left.wait()
        return {"type": "http.disconnect"}

    async with Desk().agent() as agent:
        await (session := agent.session("s")).prompt("Hello").result
        scope = {"type": "http", "method": "GET", "path": "/sessions/s/events", "headers": [], "query_string": b""}
        reader = asyncio.create_task(libfx.web.app(agent, authorize=anyone)(scope, receive, send))
        await eventually(lambda: len(sent) == 2)
        for _ in range(page):
            await session.prompt("Again").result
        [tail] = agent._link._tails
        assert len(sent) == 2
        assert len(tail._buffer) < page + 10  # Of about two hundred.

        go.set()
        await eventually(lambda: len(sent) == 1 + 4 * (page + 1))
        cursors = [json.loads(line)["cursor"] for line in sent[1:]]
        assert cursors == sorted(set(cursors))
        left.set()
        await reader
        assert not agent._link._tails


async def test_an_idle_stream_is_kept_alive_and_ends_with_its_agent(monkeypatch):
    monkeypatch.setattr("libfx.web.streams.KEEP_ALIVE_SECONDS", 0.01)
    async with hosted(agent := Desk().agent()) as client:
        await agent.session("s").prompt("Hello").result
        cursor = (await client.get("/sessions/s")).json()["cursor"]
        assert (await client.head("/sessions/s/events")).status_code == 200
        url = f"/sessions/s/events?cursor={cursor}"
        async with client.stream("GET", url, headers={"accept": "text/event-stream"}) as response:
            lines = response.aiter_lines()
            assert [await anext(lines) for _ in range(6)] == [":", ""] * 3
            await agent.close()
            assert {line async for line in lines} <= {":", ""}


async def test_a_stream_that_its_server_cancels_says_so_and_ends_whole(caplog):
    async with hosted(agent := Desk().agent()) as client:
        await agent.session("s").prompt("Hello").result
        async with client.stream("GET", "/sessions/s/events") as response:
            lines = response.aiter_lines()
            await anext(lines)
            for task in client.server.server_state.tasks:  # As uvicorn does, when its graceful shutdown runs out.
                task.cancel()
            *_, last = [json.loads(line) async for line in lines]
    assert (last["error"]["code"], caplog.messages) == ("FX_AGENT_CLOSED", [])


async def test_a_request_that_its_server_cancels_is_told_to_try_again(monkeypatch, caplog):
    async def silent(*_):
        for task in client.server.server_state.tasks:
            task.cancel()
        await asyncio.Event().wait()

    async with hosted(agent := Desk().agent()) as client:
        monkeypatch.setattr(agent._link.runtime.store, "describe", silent)
        response = await client.post("/sessions/s/prompt", json={"input": "Hello"})
    assert (refusal(response), caplog.messages) == ((503, "FX_AGENT_CLOSED"), [])


async def test_the_wake_route_runs_a_queued_session():
    queue, notes = Queue(), []
    agent = Desk().agent(libfx.world(queue, libfx.memory()), on_event=notes.append)
    async with hosted(agent) as client:
        await client.post("/sessions/s/prompt", json={"input": "Hello"})
        [(wake, _)] = queue
        assert (await client.post("/wake", content="junk")).status_code == 204  # Another delivery would not help.
        assert "session.refused" in [note.type for note in notes]
        assert refusal(await client.post("/wake", json=wake | {"agent": "other"})) == (503, "FX_NO_AGENT")
        late = await client.post("/wake", json=wake, headers={"x-wake-deadline": "1"})
        assert refusal(late) == (503, "FX_DEADLINE_TOO_NEAR")
        assert (await client.post("/wake", json=wake, headers={"x-wake-deadline": "nan"})).status_code == 400
        assert (await client.get("/sessions/s")).json()["status"] == "running"

        headers = {"x-wake-deadline": str(time.time() + 300), "x-wake-delivery-id": "d1"}
        assert (await client.post("/wake", json=wake, headers=headers)).status_code == 204
        assert (await client.get("/sessions/s")).json()["messages"][-1]["text"] == "You said: Hello"


def test_wrong_options_are_refused_at_once():
    with libfx.sync.create_agent(model=Desk(), durability=libfx.memory()) as agent:
        with pytest.raises(TypeError, match="another event loop"):
            libfx.web.app(agent, authorize=anyone)
        with pytest.raises(TypeError, match="authorize"):
            libfx.web.app(agent._inner)
        with pytest.raises(TypeError, match="authorize"):
            libfx.web.app(agent._inner, authorize=None)


async def test_on_postgres_any_server_takes_over_from_one_that_is_cut_off(database):
    from support.postgres import Relay

    desk = Desk()
    async with (
        Relay(database.dsn) as relay,
        hosted(desk.agent(database.durability(relay.dsn))) as first,
        hosted(desk.agent(database.durability())) as second,
    ):
        await first.post("/sessions/s/prompt", json={"input": "refund 17"})
        await first.post("/sessions/t/prompt", json={"input": "Hello"}, headers=NDJSON)
        seen = await read_until(first, "/sessions/s/events", "interrupt_raised")
        decision = {"id": seen[-1][1]["id"], "approved": True}
        page = (await second.get("/sessions?limit=1")).json()
        rest = (await second.get("/sessions", params={"after": page["next"]})).json()
        assert sorted(row["id"] for row in page["sessions"] + rest["sessions"]) == ["s", "t"]
        assert (await second.get(f"/sessions/s/events?cursor={'9' * 18}")).status_code == 400

        relay.cut(for_good=True)
        assert refusal(await first.post("/sessions/s/approve", json=decision)) == (503, "FX_STORE_FAILED")
        assert (await second.post("/sessions/s/approve", json=decision)).status_code == 202
        seen += await read_until(second, "/sessions/s/events", "turn_end", **{"last-event-id": seen[-1][0]})
        relay.down = False
        assert seen == await read_until(first, "/sessions/s/events", "turn_end")
        assert len(desk.refunds) == 1


async def test_it_streams_through_middleware_on_a_path_with_parameters():
    import httpx2
    from starlette.applications import Starlette
    from starlette.middleware.base import BaseHTTPMiddleware
    from starlette.middleware.gzip import GZipMiddleware

    async def signed_in(request, call_next):
        request.state.team = "blue"
        return await call_next(request)

    async def authorize(request, action, session_id):
        return request.state.team == request.path_params["team"]

    agent, site = Desk().agent(), Starlette()
    site.mount("/{team}/agent", libfx.web.app(agent, authorize=authorize, page=False))
    site.add_middleware(BaseHTTPMiddleware, dispatch=signed_in)
    site.add_middleware(GZipMiddleware, minimum_size=1)
    async with agent, listening(site) as server, httpx2.AsyncClient(base_url=server.url, verify=False) as client:
        client.timeout = PATIENCE
        await client.post("/blue/agent/sessions/s/prompt", json={"input": "ask"})
        await read_until(client, "/blue/agent/sessions/s/events", "interrupt_raised")
        stream = client.stream("GET", "/blue/agent/sessions/s/events")
        async with stream as response, contextlib.aclosing(response.aiter_lines()) as lines:
            assert json.loads(await anext(lines))["type"] == "turn_start"
        await eventually(lambda: not agent._link._tails)
        assert (await client.get("/red/agent/sessions")).status_code == 403
        assert (await client.get("/blue/agent/")).status_code == 404
