import resource

import pytest

from support.fx import call, tool_results
from support.saved import SLOW, kill_during_slow_command, said, sql, store

RECOVER = "ask", "--yolo", "--resume", "last", "--continue-recovery"


def test_a_damaged_last_record_is_reported_and_the_session_goes_on(fx):
    server = fx.model(["One.", "Two.", "Three."])
    id = fx.json("ask", "a")["session_id"]
    sql(fx, "UPDATE records SET body = substr(body, 1, 9) WHERE position = (SELECT max(position) FROM records)")
    assert "unreadable records: 1 of" in fx.run("doctor").stdout
    assert "One." in fx.run("session", id).stdout
    done = fx.run("ask", "--resume", "last", "b")
    assert (done.returncode, done.stdout) == (0, "Two.\n")
    assert "damaged" in done.stderr
    assert fx.run("ask", "--resume", "last", "c").stdout == "Three.\n"
    assert said(server.requests[-1], "assistant") == ["One.", "Two."]
    assert "(unfinished)" not in fx.run("sessions").stdout


@pytest.mark.parametrize(
    "spoil", [lambda log: log + bytes(10_000), lambda log: log[:-100]], ids=["NUL padding", "torn tail"]
)
def test_whole_records_load_from_a_log_that_power_loss_spoiled(fx, spoil):
    server = fx.model([SLOW, "Recovered.", "Again."])
    kill_during_slow_command(fx)
    log = store(fx).with_name("sessions.db-wal")
    assert log.stat().st_size
    log.write_bytes(spoil(log.read_bytes()))
    assert fx.run(*RECOVER).stdout == "Recovered.\n"
    assert "outcome_unknown" in tool_results(server.requests[-1])[0]
    assert fx.run("ask", "--resume", "last", "More.").stdout == "Again.\n"
    assert (fx.work / "runs").read_text() == "ran\n"


def test_a_full_disk_stops_the_turn_and_with_space_it_goes_on(fx):
    def script(request):
        count = len(tool_results(request))
        return "Done." if count == 20 else call("shell", command=f"echo {count} >> runs; seq 2000")

    fx.model(script)
    done = fx.run("ask", "--yolo", "Go.", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (400_000,) * 2))
    assert done.returncode == 1
    assert "disk has space" in done.stderr
    assert 0 < len((fx.work / "runs").read_text().split()) < 20
    assert fx.run(*RECOVER).stdout == "Done.\n"
    runs = (fx.work / "runs").read_text().split()
    assert len(runs) == len(set(runs)) >= 19
    assert fx.json("doctor")["fail_count"] == 0


@pytest.mark.parametrize(
    "spoil",
    [lambda data: b"not a database" * 100 + data[1400:], lambda data: data[:4096] + bytes(len(data) - 4096)],
    ids=["header", "pages"],
)
def test_a_damaged_store_is_reported_and_never_written(fx, spoil):
    server = fx.model(["One.", "Two."])
    fx.run("ask", "a")
    store(fx).write_bytes(damaged := spoil(store(fx).read_bytes()))
    for command in (["ask", "b"], ["ask", "--resume", "last", "b"], ["sessions"], ["doctor"]):
        done = fx.run(*command)
        assert done.returncode == 1
        assert f"{store(fx)} is damaged" in done.stdout + done.stderr
    assert store(fx).read_bytes() == damaged
    assert len(server.requests) == 1
    assert fx.run("ask", "--no-save", "b").stdout == "Two.\n"


def test_a_hole_in_one_session_stops_only_that_session(fx):
    fx.model(["One.", "Two."])
    id = fx.json("ask", "a")["session_id"]
    sql(fx, "UPDATE records SET body = zeroblob(20) WHERE instr(CAST(body AS TEXT), 'One.')")
    before = sql(fx, "SELECT * FROM records")
    assert fx.json("ask", "--resume", id, "b")["error"] == "FX_JOURNAL_INVALID"
    assert fx.json("session", id)["code"] == "FX_JOURNAL_INVALID"
    assert sql(fx, "SELECT * FROM records")[: len(before)] == before
    assert fx.run("ask", "c").stdout == "Two.\n"
