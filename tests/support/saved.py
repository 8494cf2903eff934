"""Sessions of the real `fx`: caught in mid-command, and read from its store."""

import contextlib
import sqlite3

from support.fx import call
from support.waiting import wait_until

SLOW_COMMAND = "echo ran >> runs; echo step $((1 + 1)) of 9; sleep 600 & echo $$ $! > pids; wait"
SLOW = call("shell", command=SLOW_COMMAND)
PRINTED = "step 2 of 9"


def store(fx):
    return fx.profile / "sessions/sessions.db"


def sql(fx, statement, *values):
    with contextlib.closing(sqlite3.connect(store(fx), timeout=60, isolation_level=None)) as db:
        return db.execute(statement, values).fetchall()


def wait_until_stored(fx, text):
    wait_until(lambda: sql(fx, "SELECT 1 FROM records WHERE instr(CAST(body AS TEXT), ?)", text))


def wait_for_slow_command(fx):
    """The process ids of its shell and of that shell's child."""
    pids = fx.work / "pids"
    wait_until(lambda: pids.exists() and pids.read_text().endswith("\n"))
    wait_until_stored(fx, PRINTED)
    return [int(pid) for pid in pids.read_text().split()]


def kill_during_slow_command(fx, *arguments):
    process = fx.start("ask", "--yolo", *arguments, "Deploy.")
    pids = wait_for_slow_command(fx)
    process.kill()
    fx.finish(process)
    return pids


def said(request, role):
    return [message["content"] for message in request.json["messages"] if message["role"] == role]
