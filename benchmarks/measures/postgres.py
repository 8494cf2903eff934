"""libfx and pydantic-ai with DBOS on Postgres. Each run is on a server of its own."""

import statistics
from functools import partial

from figures import Figures, Rows
from measures.sdk import SESSIONS, SHORT_STEPS
from model_server import ModelServer
from peers import LIBFX, PORT, URL
from postgres_server import PostgresServer
from sandbox import HERE, RunFailed, Sandbox, Site
from turns import check_lookups, lookups

SLEEPING, SLEEPERS, HANDOVERS = "libfx-sleeping", 100_000, 30
_DRIVER = "postgres_driver.py"
_QUEUES = {
    LIBFX.name: {"handover_ms": "-"},
    "pydantic-ai": {"handover_ms": "100", "handover_ms_poll_1000": "1000", "handover_ms_poll_10": "10"},
}


def rows(site: Site) -> Rows:
    found: Rows = {}
    for sdk in site.peers:
        if sdk.name in _QUEUES:
            boxes = Sandbox.for_peer(site, sdk), Sandbox.for_peer(site, sdk)
            found[sdk.name] = partial(_run, sdk.name, *boxes, 0)
            if sdk is LIBFX:
                found[SLEEPING] = partial(_run, sdk.name, *boxes, SLEEPERS)
    return found


def _run(sdk: str, box: Sandbox, other: Sandbox, sleepers: int) -> Figures:
    with PostgresServer() as server:
        where = sdk, f"{URL}/v1", server.dsn
        if sleepers and box.drive(_DRIVER, "sleep", *where, sleepers)["sleeping"] != sleepers:
            raise RunFailed("the sleeping sessions were not stored")
        figures = _many(box, where, server.pid)
        for column, queue in _QUEUES[sdk].items():
            figures[column] = _handover(box, other, where, queue)
        return figures


def _many(box: Sandbox, where: tuple[str, ...], postmaster: int) -> Figures:
    with ModelServer(lookups(SHORT_STEPS), PORT) as model:
        costs = box.drive(_DRIVER, "many", *where, SESSIONS, postmaster)
    check_lookups(model.requests, SHORT_STEPS, SESSIONS + 1, costs["failures"])  # One warms it up.
    cpu = costs["cpu_seconds"] + costs["database_seconds"]
    return {
        "turns_per_cpu_s": SESSIONS / cpu,
        "turn_cpu_ms": cpu / SESSIONS * 1e3,
        "database_cpu_ms": costs["database_seconds"] / SESSIONS * 1e3,
        "turns_per_s": SESSIONS / costs["seconds"],
    }


def _handover(box: Sandbox, other: Sandbox, where: tuple[str, ...], queue: str) -> float:
    worker = str(HERE / _DRIVER), "work", *where, queue
    with ModelServer(lambda _: "done", PORT) as model, other.start(*worker):
        try:
            model.wait(1, timeout=120)  # Its own turn, to warm up.
        except TimeoutError:
            raise other.failure("the worker did not start") from None
        began = box.drive(_DRIVER, "send", *where, queue, HANDOVERS + 1)["began"]
    if len(requests := model.requests[1:]) != len(began):
        raise RunFailed(f"{len(began)} prompts made {len(requests)} requests")
    return statistics.median(
        (request.arrived - at) * 1e3 for request, at in list(zip(requests, began, strict=True))[1:]
    )
