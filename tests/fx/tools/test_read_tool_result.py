import re

from support.fx import call
from support.tool_calls import assert_fails, handle_in, plant, play, shell

LOG = "".join(f"{n} 你好 {'Échec' if n % 1000 == 7 else 'fine'}\n" for n in range(3000))


def fetch(**options):
    return lambda results: call("read_tool_result", handle=handle_in(results[0]), **options)


def play_log(fx, *steps, **options):
    plant(fx.work, {"log": LOG})
    return play(fx, shell("cat log"), *steps, **options)


def going_on(**options):
    def step(results):
        return (more := re.search(r"start_byte=(\d+)", results[-1])) and fetch(start_byte=more[1], **options)(results)

    return [fetch(**options), *[step] * 20]


def test_pages_add_up_to_the_whole_result(fx):
    preview, *pages = play_log(fx, *going_on(byte_count=5003))
    assert len(preview.encode()) < 4500
    assert "".join(page.rpartition("\n[Bytes")[0] for page in pages) == LOG + "[exit_code: 0]"


def test_a_query_finds_lines_in_any_case_and_says_where_they_are(fx):
    _, found, absent, pattern = play_log(fx, fetch(query="éCHEC"), fetch(query="f.ne"), fetch(query="a|b"))
    assert "plain text" in pattern
    lines = [f"{n} 你好 Échec" for n in (7, 1007, 2007)]
    assert found.split("\n") == [f"byte {LOG.encode().index(line.encode()) + 1}: {line}" for line in lines]
    assert absent == "No line holds 'f.ne'."


def test_a_query_with_many_matches_goes_on_where_it_stopped(fx):
    _, *pages = play_log(fx, *going_on(query="00 ", byte_count=200))
    assert len(pages) > 2
    assert re.findall(r"byte \d+: (\d+)", "".join(pages)) == [str(n) for n in range(100, 3000, 100)]


def test_a_handle_lasts_as_long_as_its_session_and_works_in_no_other(fx):
    [preview] = play_log(fx)
    step = call("read_tool_result", handle=handle_in(preview), byte_count=2)
    [resumed] = play(fx, step, flags=("--resume", "last"))
    [other] = play(fx, step)
    assert resumed.startswith("0 \n[Bytes 1-2 of")
    assert_fails(other, "not_found", "no stored result")


def test_each_failure_says_how_to_succeed(fx):
    _, beyond, invented = play_log(fx, fetch(start_byte=10**9), call("read_tool_result", handle="../log"))
    assert_fails(beyond, "tool_failed", "lower start_byte")
    assert_fails(invented, "not_found", "Copy the handle")
