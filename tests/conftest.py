import asyncio
import contextlib
import inspect
import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from model_server import ModelServer
from support.fx import Fx
from support.processes import sharing
from support.waiting import PATIENCE

ABANDONED_CONNECT = "unexpected connection_lost() call"
"""asyncpg leaves this on a future of its own, when it is cancelled just as its socket connects."""

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
    del os.environ[name]  # Tests talk to loopback only.

# A shell's background job ignores Ctrl+C, and so would every program that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Many tests wait for a program or a timer, and would leave a core idle."""
    return (os.cpu_count() or 1) + 2


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """Fail a test that hangs, so that the rest still run."""
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail("the test hung"))
    signal.alarm(PATIENCE * 4)
    try:
        return (yield)
    finally:
        signal.alarm(0)


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """Run `async def` tests, and fail one that hangs or leaves an error unhandled on its loop."""
    if not inspect.iscoroutinefunction(pyfuncitem.obj):
        return None
    unhandled = []

    async def run():
        asyncio.get_running_loop().set_exception_handler(lambda _, context: unhandled.append(context))
        arguments = {name: pyfuncitem.funcargs[name] for name in inspect.signature(pyfuncitem.obj).parameters}
        test = asyncio.create_task(pyfuncitem.obj(**arguments))
        if (await asyncio.wait([test], timeout=PATIENCE * 2))[1]:
            test.print_stack()
            # One cancel is not enough: the test would go on to close its agent, which waits for the hung turn.
            for _ in range(10):
                for task in asyncio.all_tasks() - {asyncio.current_task()}:
                    task.cancel()
                await asyncio.sleep(0.01)
            pytest.fail("The test hung.")
        test.result()

    asyncio.run(run())
    assert not [each for each in unhandled if str(each.get("exception")) != ABANDONED_CONNECT]
    return True


@pytest.fixture
def serve():
    """Starts scripted model servers, and stops them after the test."""
    with contextlib.ExitStack() as stack:
        yield lambda script, **options: stack.enter_context(ModelServer(script, **options))


@pytest.fixture
def fx(tmp_path, serve):
    with contextlib.closing(Fx(tmp_path, serve)) as fx:
        yield fx


@pytest.fixture(params=["memory", "sqlite"])
def process(request, tmp_path):
    """Each call gives another process's durability, on one store of each kind."""
    return sharing(request.param, tmp_path / "sessions")


@pytest.fixture
def oauth():
    """A strict sign-in server. The test fails if any request broke one of its rules."""
    from support.oauth import OAuthServer

    with OAuthServer() as server:
        yield server
    assert server.faults == []


@pytest.fixture(scope="session")
def postgres():
    """One real server for the whole run. Take `database` to use it."""
    from support.postgres import required_server

    with required_server() as server:
        yield server


@pytest.fixture
def database(postgres):
    """A schema of its own on that server."""
    from support.postgres import Database

    return Database(postgres.dsn)
