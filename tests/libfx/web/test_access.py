"""Who may do what."""

import asyncio

import libfx
from support.hosting import Desk, hosted, refusal
from support.sdk import until
from support.waiting import eventually

CHAT = {"id": "s", "messages": [{"id": "u", "role": "user", "parts": [{"type": "text", "text": "Hello"}]}]}


def requests(wait):
    """One for each route, with what `authorize` must be asked."""
    return {
        "GET /sessions": (None, ("list", None)),
        "GET /sessions/{id}": (None, ("read", "s")),
        "GET /sessions/{id}/events": (None, ("read", "s")),
        "POST /sessions/{id}/prompt": ({"input": "Hello"}, ("prompt", "s")),
        "POST /sessions/{id}/steer": ({"input": "Hello"}, ("steer", "s")),
        "POST /sessions/{id}/cancel": ({}, ("cancel", "s")),
        "POST /sessions/{id}/approve": ({"id": wait, "approved": True}, ("approve", "s")),
        "POST /sessions/{id}/answer": ({"id": wait, "answer": "red"}, ("answer", "s")),
        "POST /chat": (CHAT, ("prompt", "s")),
        "GET /chat/{id}/stream": (None, ("read", "s")),
        "POST /wake": ({}, ("wake", None)),
    }


async def test_every_route_asks_and_a_no_changes_nothing():
    from libfx.web.routes import _ROUTES

    denied = None
    async with hosted(agent := Desk().agent(), lambda _, *asked: asked != denied) as client:
        wait = await until(agent.session("s").prompt("refund 17"), "interrupt_raised")
        before = await agent.session("s").snapshot()
        assert requests(wait.id).keys() == _ROUTES.keys()
        for line, (body, asked) in requests(wait.id).items():
            denied = asked
            assert refusal(await client.request(*line.format(id="s").split(), json=body)) == (403, "FX_FORBIDDEN"), line

        denied = "read", "s"  # One who may only write cannot have the reply streamed.
        streamed = await client.post("/sessions/s/prompt", json={"input": "x"}, headers={"accept": "text/event-stream"})
        assert streamed.status_code == (await client.post("/chat", json=CHAT)).status_code == 403
        assert (await client.get("/sessions")).json() == {"sessions": [], "next": None}
        assert await agent.session("s").snapshot() == before


async def test_a_scope_keeps_each_user_to_their_own_sessions(process):
    async def authorize(request, action, session_id):
        return libfx.web.Grant(scope=request.headers["user"], context={"user": request.headers["user"]})

    agent = (desk := Desk()).agent(durability := process())
    async with hosted(agent, authorize) as client, Desk().agent(durability, name="other") as other:
        client.headers["user"] = "ann"
        await client.post("/sessions/s/prompt", json={"input": "refund 17", "messageId": "m"})
        turn = agent.session("s").prompt("refund 17", message_id="m")
        wait = await until(turn, "interrupt_raised")
        await agent.session("unowned").prompt("Hello").result
        await other.session("elsewhere", scope="ann").prompt("Hello").result
        for id in ("unowned", "elsewhere"):
            assert (await client.get(f"/sessions/{id}")).status_code == 403

        client.headers["user"] = "bob"
        for line, (body, _) in list(requests(wait.id).items())[1:]:
            assert refusal(await client.request(*line.format(id="s").split(), json=body)) == (403, "FX_FORBIDDEN"), line
        assert (await client.get("/sessions")).json()["sessions"] == []

        client.headers["user"] = "ann"
        assert [row["id"] for row in (await client.get("/sessions")).json()["sessions"]] == ["s"]
        await client.post("/sessions/s/approve", json={"id": wait.id, "approved": True})
        await turn.result
        assert desk.refunds == [("17", {"user": "ann"})]


async def test_of_two_users_who_create_one_session_at_once_only_one_gets_in(process, monkeypatch):
    async def authorize(request, action, session_id):
        return libfx.web.Grant(scope=request.headers["user"])

    async def slowly(body):
        yield body[:1]
        await created.wait()
        yield body[1:]

    def watched(id):
        checked.append(id)
        return describe(id)

    checked, created = [], asyncio.Event()
    agent, other = Desk().agent(process()), Desk().agent(process())
    describe = agent._link.runtime.store.describe
    monkeypatch.setattr(agent._link.runtime.store, "describe", watched)
    async with hosted(agent, authorize) as bobs, hosted(other, authorize) as anns:
        bobs.headers.update({"user": "bob", "content-type": "application/json"})
        bodies = {"prompt": b'{"input": "From Bob", "messageId": "m"}', "steer": b'{"input": "From Bob"}'}
        late = asyncio.gather(*(bobs.post(f"/sessions/s/{verb}", content=slowly(bodies[verb])) for verb in bodies))
        await eventually(lambda: len(checked) == 2)
        first = await anns.post("/sessions/s/prompt", json={"input": "Hi", "messageId": "m"}, headers={"user": "ann"})
        created.set()
        assert [first.status_code, *map(refusal, await late)] == [202, *[(403, "FX_FORBIDDEN")] * 2]
        assert (await other.session("s").prompt("Last").result).text == "You said: Last"
        assert "From Bob" not in [message.text for message in (await other.session("s").snapshot()).messages]

        users = zip("abcdef", [anns, bobs] * 3, strict=True)
        posts = (each.post("/sessions/t/prompt", json={"input": "Hi"}, headers={"user": user}) for user, each in users)
        assert sorted(response.status_code for response in await asyncio.gather(*posts)) == [202] + [403] * 5


async def test_a_listing_pages_over_what_the_caller_may_read(monkeypatch):
    async def authorize(request, action, session_id):
        return action == "list" or session_id.startswith("mine")

    async with hosted(agent := Desk().agent(), authorize) as client:
        ids = [f"mine{n}" if n % 7 < 2 else f"secret{n}" for n in range(30)]
        for id in ids:
            await agent.session(id).prompt("Hello").result
        for most_scanned in (1000, 3):
            monkeypatch.setattr("libfx.web.views.MOST_SCANNED", most_scanned)
            seen, query = [], {"limit": 3}
            while query.get("after", "") is not None:
                page = await client.get("/sessions", params=query)
                assert "secret" not in page.text
                seen += [row["id"] for row in page.json()["sessions"]]
                query["after"] = page.json()["next"]
            assert seen == [id for id in reversed(ids) if id.startswith("mine")]


async def test_an_authorize_that_fails_or_is_unclear_lets_nothing_through(caplog):
    from starlette.exceptions import HTTPException

    def authorize(request, action, session_id):
        if session_id == "anonymous":
            raise HTTPException(401, "Sign in.", {"www-authenticate": "Basic"})
        return {"none": None, "truthy": "no"}[session_id]

    async with hosted(agent := Desk().agent(), authorize) as client:
        ids = ("anonymous", "none", "truthy", "raises")
        responses = [await client.post(f"/sessions/{id}/prompt", json={"input": "Hello"}) for id in ids]
        assert [response.status_code for response in responses] == [401, 403, 500, 500]
        assert responses[0].headers["www-authenticate"] == "Basic"
        assert "authorize gave a str" in caplog.text
        assert await agent.list_sessions() == []
