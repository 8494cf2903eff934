"""libfx and pydantic-ai with DBOS on Postgres. Each call is one run, on a server of its own."""

import statistics
from functools import partial
from pathlib import Path

from figures import Figures, Rows
from model_server import ModelServer, Request, Step
from peers import LIBFX, PORT, URL, Sdk
from postgres_server import PostgresServer
from sandbox import RunFailed, Sandbox, Site
from sdk_measures import SESSIONS, SHORT_STEPS, report_of
from turns import marker

SLEEPING, SLEEPERS, HANDOVERS = "libfx-sleeping", 100_000, 30
_DRIVER = "postgres_driver.py"
_QUEUES = {
    LIBFX.name: {"handover_ms": "-"},
    "pydantic-ai": {"handover_ms": "100", "handover_ms_poll_1000": "1000", "handover_ms_poll_10": "10"},
}


def rows(site: Site, sdks: list[Sdk]) -> Rows:
    found: Rows = {}
    for sdk in sdks:
        if sdk.name in _QUEUES and (python := sdk.locate(site.installs)):
            boxes = Sandbox(site, python), Sandbox(site, python)
            found[sdk.name] = partial(_run, sdk.name, *boxes, 0)
            if sdk is LIBFX:
                found[SLEEPING] = partial(_run, sdk.name, *boxes, SLEEPERS)
    return found


def _run(sdk: str, box: Sandbox, other: Sandbox, sleepers: int) -> Figures:
    with PostgresServer() as server:
        where = sdk, f"{URL}/v1", server.dsn
        if sleepers and report_of(box, _DRIVER, "sleep", *where, str(sleepers))["sleeping"] != sleepers:
            raise RunFailed("the sleeping sessions were not stored")
        figures = _many(box, where, server.pid)
        for column, queue in _QUEUES[sdk].items():
            figures[column] = _handover(box, other, where, queue)
        return figures


def _many(box: Sandbox, where: tuple[str, ...], postmaster: int) -> Figures:
    def script(request: Request) -> Step:
        done = request.body.count(b"result-")
        return {"tools": [{"name": "lookup", "arguments": {"n": done}}]} if done < SHORT_STEPS else "done"

    with ModelServer(script, PORT) as model:
        costs = report_of(box, _DRIVER, "many", *where, str(SESSIONS), str(postmaster))
    whole = sum(marker(SHORT_STEPS - 1).encode() in request.body for request in model.requests) - 1
    if costs["failures"] or whole != SESSIONS:
        raise RunFailed(f"{whole} of {SESSIONS} sessions sent their last result; failures: {costs['failures'][:1]}")
    cpu = costs["own_seconds"] + costs["database_seconds"]
    return {
        "turns_per_cpu_s": SESSIONS / cpu,
        "turn_cpu_ms": cpu / SESSIONS * 1e3,
        "database_cpu_ms": costs["database_seconds"] / SESSIONS * 1e3,
        "turns_per_s": SESSIONS / costs["seconds"],
    }


def _handover(box: Sandbox, other: Sandbox, where: tuple[str, ...], queue: str) -> float:
    worker = str(Path(__file__).with_name(_DRIVER)), "work", *where, queue
    with ModelServer(lambda _: "done", PORT) as model, other.start(*worker):
        try:
            model.wait(1, timeout=120)  # Its own turn, to warm up.
        except TimeoutError:
            raise other.failure("the worker did not start") from None
        began = report_of(box, _DRIVER, "send", *where, queue, str(HANDOVERS + 1))["began"]
    if len(requests := model.requests[1:]) != len(began):
        raise RunFailed(f"{len(began)} prompts made {len(requests)} requests")
    return statistics.median(
        (request.arrived - at) * 1e3 for request, at in list(zip(requests, began, strict=True))[1:]
    )
