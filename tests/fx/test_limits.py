"""Limits that the docs state, where no test of their own feature reaches them. Large files here are sparse."""

import contextlib
import os
import signal
import time
from types import SimpleNamespace

import pytest
from PIL import Image

import libfx
from fx.acp.buffers import Buffers
from fx.agent import snapshotter
from fx.agent.trace_log import TraceLog
from fx.agent.user_commands import run_for_user
from fx.cli.arguments import UsageError, parse
from fx.cli.flags import launch_from
from fx.commands.session_search import Hit
from fx.commands.upkeep.migration import migrate
from fx.execution import login_shell, runner
from fx.execution.output import Output
from fx.execution.sandbox.layout import lay_out
from fx.execution.terms import Terms
from fx.mcp.catalog import Catalog
from fx.mcp.discovery import Discovery
from fx.mcp.hub import Attached
from fx.skills.managed import install
from fx.skills.sources import read_source
from fx.terminal.slash.session_picker import SessionPicker
from fx.tools.capability_search import Capability
from fx.workspace.instructions import nested_sources
from fx.workspace.listing import list_files
from fx.workspace.paths import Workspace
from libfx.tools.mcp.server import Listed
from support.fx import call, is_running, tool_results
from support.mcp_server import COMMAND
from support.tool_calls import assert_fails, patch_fx, plant, read, shell, write
from support.waiting import eventually, require


@pytest.fixture(autouse=True)
def workspace(fx, monkeypatch):
    monkeypatch.chdir(fx.work)
    monkeypatch.setenv("HOME", str(fx.home))
    monkeypatch.delenv("FX_HOME", raising=False)
    return Workspace(str(fx.work))


def sparse(path, size):
    plant(path.parent, {path.name: ""})
    os.truncate(path, size)


async def test_an_import_of_over_256_mib_is_not_read(fx, workspace, monkeypatch):
    monkeypatch.setattr("fx.commands.upkeep.migration.read_original", lambda _: int("read"))
    sparse(fx.work / "old/events.jsonl", (256 << 20) + 1)
    with pytest.raises(libfx.FxError, match="add --allow-large"):
        await migrate("./old", workspace, allow_large=False)
    with pytest.raises(libfx.FxError, match="'read'"):
        await migrate("./old", workspace, allow_large=True)


async def test_skills_of_over_100_mib_are_not_installed(fx, workspace):
    plant(fx.work, {"big/SKILL.md": "Steps."})
    sparse(fx.work / "big/data", 100 << 20)
    with pytest.raises(libfx.FxError, match="more than 100 MiB"):
        await install(read_source("./big", workspace), 1 << 20, {})
    assert not list(fx.profile.rglob("SKILL.md"))


def test_only_the_nearest_32_instruction_files_apply(fx, workspace):
    plant(fx.work, {"d/" * depth + "AGENTS.md": "Rule." for depth in range(1, 35)})
    sources = nested_sources(workspace, str(fx.work / ("d/" * 34)))
    assert [source.path for source in sources] == [f"{fx.work}/{'d/' * depth}AGENTS.md" for depth in range(3, 35)]


@pytest.mark.parametrize(("size", "is_heeded"), [(1 << 20, True), ((1 << 20) + 1, False)])
def test_an_ignore_file_of_over_1_mib_is_passed_over(fx, size, is_heeded):
    plant(fx.work, {"a": "", ".gitignore": "a\n".ljust(size, "#")})
    assert ("a" not in list_files(str(fx.work)).files) == is_heeded


def test_a_sandbox_closes_at_most_1000_paths(fx):
    closed = tuple(f"{fx.work}/{number}" for number in range(1001))
    with pytest.raises(OSError, match="over 1000 separate paths"):
        lay_out([str(fx.work)], str(fx.home), str(fx.home), Terms(hidden=closed[:500], read_only=closed[500:]))


async def test_commands_still_run_beside_the_most_jobs_but_none_goes_on(fx, monkeypatch):
    monkeypatch.setattr(runner, "MAX_JOBS", 1)
    with contextlib.closing(runner.Runner()) as commands:

        def run(command, **options):
            order = runner.Order(command, str(fx.work), profile="clean", **options)
            return commands.run(order, Output(lambda _: None), commands.sandbox(str(fx.work), lambda: "none"))

        job = (await run("sleep 300", patience=0)).job
        assert await run("true") == runner.Outcome(0)
        assert await run("sleep 300", patience=0) == runner.Outcome(-signal.SIGTERM, crowded_out=True)
        assert await run("sleep 300 & echo $! >pid") == runner.Outcome(0, crowded_out=True)
        assert not is_running(int((fx.work / "pid").read_text()))
        await job.stop()
        assert (await run("sleep 300", patience=0)).job


async def test_startup_files_that_define_too_much_are_left_out(fx, monkeypatch):
    monkeypatch.setenv("SHELL", require("bash"))
    monkeypatch.setattr(login_shell, "MAX_BYTES", 100_000)
    plant(fx.home, {".bash_profile": f"alias long={'x' * 100_000}"})
    with contextlib.closing(runner.Runner(warn=(warnings := []).append)) as commands:
        await commands.load_shell()
    assert ["they define more than" in warning for warning in warnings] == [True]


def test_the_trace_log_starts_again_past_8_mib(fx, monkeypatch):
    monkeypatch.delenv("FX_TRACE_LOG", raising=False)
    sparse(log := fx.profile / "logs/trace.log", (8 << 20) + 1)
    trace = TraceLog(None, pytest.fail)
    for type in ("first", "second"):
        trace(SimpleNamespace(type=type, timestamp=0))
    assert log.with_suffix(".log.1").stat().st_size > 8 << 20 and log.read_text().count("type") == 1


@pytest.mark.parametrize(("size", "start"), [(4 << 20, b"unsaved"), ((4 << 20) + 1, b"xxxxxxx")])
async def test_a_file_of_over_4_mib_is_not_asked_of_an_editor(fx, workspace, size, start):
    async def request(*_, **__):
        return {"content": "unsaved"}

    plant(fx.work, {"a": "x" * size})
    can = SimpleNamespace(fs=SimpleNamespace(read_text_file=True, write_text_file=True))
    with await Buffers(SimpleNamespace(capabilities=can, request=request), workspace, "/").open(f"{fx.work}/a") as file:
        assert file.read(7) == start


async def test_the_session_picker_stops_looking_at_200(workspace):
    async def endless(*_):
        for number in range(10_000):
            yield Hit(libfx.SessionInfo(id=str(number), agent="fx", parent=None, created_at=0, updated_at=0), "")

    picker = SessionPicker(SimpleNamespace(find=endless), workspace, "", lambda: None)
    await eventually(lambda: not picker.is_loading)
    assert len(picker.rows) == 200


def roster_of(workspace, limits, tools, instructions=""):
    """One server, which is known from its catalog and never started."""
    flags = [f"--context-limit=mcp_{name}_bytes={limit}" for name, limit in limits.items()]
    hub = launch_from(parse(["ask", *flags])).mcp_hub()
    hub.attach([Attached(libfx.McpServer("toy", COMMAND))])
    roster = hub.roster(workspace.root)
    roster.members["toy"].catalog = Catalog(tools, instructions, time.time())
    return roster


@pytest.mark.parametrize(("limit", "length"), [(5, 2), (0, 0), ("off", 5000)])
def test_what_an_mcp_server_says_is_cut_by_bytes(workspace, limit, length):
    limits, long = {"description": limit, "server_instructions": limit}, "é" * 5000
    roster = roster_of(workspace, limits, [Listed("t", description=long)], long)
    [tool] = roster.tools().values()
    assert tool.description == "".join(roster.instructions([tool])).partition("user): ")[2] == long[:length]


def test_a_context_limit_is_at_most_64_mib():
    with pytest.raises(UsageError, match=f"<= {64 << 20}"):
        launch_from(parse(["ask", f"--context-limit=skill_file_bytes={(64 << 20) + 1}"]))


@pytest.mark.parametrize("name", ["search_result", "selected_schema"])
def test_a_search_loads_only_the_mcp_tools_that_fit_each_limit(workspace, name):
    roster = roster_of(workspace, {name: 300}, [Listed(letter, description="x" * 150) for letter in "ab"])
    found = [Capability(tool.name, tool.description) for tool in roster.tools().values()]
    assert [each.name for each in Discovery(None, lambda: roster)._fitting(found)] == ["mcp_toy_a"]


def test_no_call_waits_past_its_limit_on_a_command_or_a_silent_reviewer(fx):
    patch_fx(fx, "import fx.tools.shell as s, fx.permissions.review as r; s.MAX_YIELD_MS = 10; r.SECONDS = 0.05")
    fx.settings({"permission": {"bash": {"sleep *": "allow"}}})
    steps = iter([shell("sleep 300", yield_time_ms=10**9), write(f"{fx.home}/a", "x"), "done"])
    server = fx.model(lambda request: next(steps) if request.json.get("tools") else {"text": "clear", "stall": 0})
    assert fx.run("ask", "Go.").stdout == "done\n"
    running, held = tool_results(server.requests[-1])
    assert "shell-1" in running and "auto_denied" in held and not (fx.home / "a").exists()


async def test_the_model_is_told_16_kib_of_a_command_that_the_user_ran(fx, workspace, monkeypatch):
    monkeypatch.setenv("SHELL", "/bin/sh")
    with contextlib.closing(runner.Runner()) as commands:
        coder = SimpleNamespace(runner=commands, sandbox=lambda _: commands.sandbox(workspace.root, lambda: "none"))
        chat, shown = SimpleNamespace(coder=coder, workspace=workspace, notes=[]), []
        await run_for_user(chat, "seq 100000", shown.append, lambda *_: None)
    [note] = chat.notes
    assert 15_000 < len(note) < 16 * 1024 + 100 and "\n1\n2\n" in note and "\n100000\n" in note


@pytest.mark.parametrize(("files", "notices"), [(2, 0), (3, 1)])
async def test_a_first_snapshot_of_many_files_is_announced(fx, workspace, monkeypatch, files, notices):
    monkeypatch.setattr(snapshotter, "SLOW_FILES", 3)
    plant(fx.work, dict.fromkeys("abc"[:files], "Text."))
    snapshots = snapshotter.Snapshotter(libfx.memory(), (warnings := []).append)
    call = SimpleNamespace(tool=SimpleNamespace(effect="write"), name="t", session_id="s", message_id="m", lineage=())
    await snapshots.before_call(call, workspace)
    await snapshots.close()
    assert [warning.partition(",")[0] for warning in warnings] == ["Copying 3 files"] * notices


def test_a_read_shows_400_lines_by_default_and_2000_at_most(fx):
    plant(fx.work, {"a": "x\n" * 3000})
    pages = fx.results(read("a"), read("a", line_count=2001))
    assert [sum(line.endswith("x") for line in page.split("\n")) for page in pages] == [400, 2000]


def test_the_user_is_asked_at_most_4_questions_of_6_options(fx):
    def asking(questions, options):
        question = {"question": "Which?", "options": [{"label": str(number)} for number in range(options)]}
        return call("ask_user_question", questions=[question] * questions)

    taken, too_many, too_wide = fx.results(asking(4, 6), asking(5, 6), asking(4, 7))
    assert "nobody is here" in taken
    assert_fails(too_many, "invalid_arguments", "<= 4")
    assert_fails(too_wide, "invalid_arguments", "<= 6")


def test_ask_attaches_at_most_8_images(fx):
    for number in range(9):
        Image.new("RGB", (number + 1, 1)).save(fx.work / f"{number}.png")
    flags, server = [f"--image={number}.png" for number in range(9)], fx.model(["Seen."])
    assert "at most 8" in fx.run("ask", *flags, "Look.").stderr and not server.requests
    assert fx.run("ask", *flags[:8], "Look.").stdout == "Seen.\n"


def test_vision_looks_at_8_images_at_most(fx):
    fx.settings({"vision_model": "eyes"})
    eight, nine = fx.results(*(call("vision", focus="What?", paths=["missing.png"] * count) for count in (8, 9)))
    assert_fails(eight, "not_found")
    assert_fails(nine, "tool_failed", "1 to 8 images")


def test_a_skill_of_over_1_mib_is_skipped_with_the_reason(fx):
    sizes = {"full": 1 << 20, "over": (1 << 20) + 1}
    plant(fx.profile, {f"skills/{name}/SKILL.md": "Steps.\n".ljust(size, "x") for name, size in sizes.items()})
    assert [skill["name"] for skill in fx.json("skills")["skills"]] == ["full"]
    assert "larger than skill_file_bytes (1048576)" in fx.run("skills").stdout


@pytest.mark.parametrize(
    ("name", "allowed", "refused"),
    [
        ("auto_compact_percent", [10, 80], [9, 81]),
        ("model_idle_timeout_ms", [1, 86_400_000], [0, 86_400_001]),
        ("max_cost", [0, 10**9], [-1, 10**9 + 1]),
    ],
)
def test_a_setting_is_taken_within_its_range_only(name, allowed, refused):
    def setting(value):
        return getattr(launch_from(parse(["ask", f"--config={name}={value}"])).settings(), name)

    assert [setting(value) for value in allowed] == allowed
    for value, bound in zip(refused, (">=", "<="), strict=True):
        with pytest.raises(UsageError, match=f"{name}.*{bound}"):
            setting(value)
