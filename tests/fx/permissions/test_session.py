"""The gate as a front end uses it, in one process."""

import json

import pytest

import libfx
from fx.agent.coder import Coder
from fx.agent.launch import Launch
from fx.agent.store import saved_sessions
from fx.commands.allowlist import allowlist
from fx.commands.permissions import session_permissions
from fx.config.settings import Layer
from fx.execution.terms import UNCHECKED, Command
from fx.permissions.gate import Gate, GateServices
from fx.permissions.questions import Answer
from support.judging import commit
from support.sdk import call, results_seen
from support.tool_calls import patch_fx
from support.waiting import require


class Person:
    def __init__(self, *choices):
        self.choices, self.questions = iter(choices), []

    async def __call__(self, question):
        self.questions.append(question)
        return Answer(next(self.choices))

    async def choose(self, question, options, default=None):
        return next(self.choices)


def coder_for(answers, asker=None):
    launch, model = Launch([Layer(source="flag", permission_mode="ask")]), libfx.ScriptedModel(answers)
    return launch, model, Coder(model, launch, saved_sessions(), asker=asker, warn=pytest.fail)


def write(path):
    return call("write_file", path=path, content="")


def statuses(model):
    return [result.status for result in results_seen(model)]


async def test_a_mode_changed_during_a_turn_holds_for_its_later_calls_and_for_no_other_session(place):
    steps = iter([write("a"), write("b"), "reset", write("c"), "Done.", write("d"), "Done."])

    async def respond(request):
        if (step := next(steps)) == "reset":
            assert (await session_permissions(launch, coder, session, "reset", None)).data["grants"] == []
            return next(steps)
        return step

    async def asker(question):
        asked.append(question.needs[0].access.target)
        if len(asked) == 1:
            coder.consent(session.id).mode = "auto"
        return Answer("session" if len(asked) == 1 else "no")

    asked = []
    launch, _, coder = coder_for(respond, asker)
    async with coder:
        session = coder.session(launch.workspace)
        await session.prompt("Go.").result
        await session_permissions(launch, coder, session, "yolo", None)
        await coder.session(launch.workspace).prompt("Go.").result
    assert (asked, sorted(path.name for path in place.work.iterdir())) == (["a", "c", "d"], ["a", "b"])


async def test_remembered_calls_are_exact_and_outlive_the_process_until_revoked(place):
    launch, _, coder = coder_for([])
    async with coder:
        session = coder.session(launch.workspace, "s")
        for text, answer in [
            ('allow write_file {"path": "a", "content": ""}', "yes"),
            ('deny glob_files {"pattern": "*"}', "yes"),
            ('allow write_file {"path": "b", "content": ""}', "no"),
        ]:
            report = await session_permissions(launch, coder, session, f"remember {text}", Person(answer))
        assert '2  deny glob_files {"pattern":"*"' in report.text
        for text in (
            "remember allow nothing {}",
            "remember deny shell [",
            "remember deny read_file {}",
            "revoke 9",
            "x",
        ):
            with pytest.raises(libfx.FxError):
                await session_permissions(launch, coder, session, text, Person())
    glob = call("glob_files", pattern="*")
    launch, model, coder = coder_for([write("a"), write("b"), glob, "Done.", glob, "Done."], Person("no"))
    async with coder:
        session = coder.session(launch.workspace, "s")
        await session.prompt("Go.").result
        await session_permissions(launch, coder, session, "revoke 2", None)
        await session.prompt("Again.").result
    assert statuses(model) == ["succeeded", "rejected", "rejected", "succeeded"]


def test_the_allowlist_edits_only_allow_rules_and_keeps_a_narrower_deny_in_force(place):
    place.settings({"theme": "dark", "permission": {"shell": {"git push*": "deny"}}})
    launch = Launch([])
    for text in ('user add command "git *"', "add tool write_file", "local add url https://Example.com/a"):
        assert allowlist(launch, text).data["changed"]
    assert [tuple(rule.values()) for rule in place.json("permissions")["rules"]] == [
        ("bash", "git *", "allow"),
        ("bash", "git push*", "deny"),
        ("edit", "*", "allow"),
        ("web_fetch", "example.com", "allow"),
    ]
    assert len(allowlist(launch, "view local").data["rules"]) == 2
    for text, left in (("remove web-fetch-domain example.com", 1), ("reset tools", 0), ("user reset all", 1)):
        assert len(allowlist(launch, text).data["rules"]) == left
    assert allowlist(launch, "view local").text == "The workspace has no rules of its own."
    assert "every page of a.example" in allowlist(launch, "add url https://a.example/docs/*").text
    assert "every page" not in allowlist(launch, "add url https://b.example/*").text
    saved = json.loads((place.profile / "settings.json").read_text())
    assert (saved["theme"], saved["permission"]) == ("dark", {"shell": {"git push*": "deny"}})
    for text in ("add tool reed", "add command", "add url a b", "reset", "add thing x"):
        with pytest.raises(libfx.FxError):
            allowlist(launch, text)


class Call:
    """Enough of a request, and of a tool's context."""

    session_id, call_id, message_id, name, memos, lineage = "s", "c", "m", "shell", ({},), ()

    def __init__(self, **input):
        self.input = input


def gate_for(mode, asker=None):
    launch = Launch([])
    services = GateServices(asker=asker, settings=launch.settings, reload=launch.reload)
    return Gate(services, launch.workspace, mode, lambda: "full")


async def test_a_network_grant_is_remembered_for_the_workspace(place):
    gate, command = gate_for("ask", Person("workspace")), Command("make", str(place.work))
    assert not (await gate.terms(Call(), command)).network
    assert await gate(Call(command="pip install x", network=True)) is None
    assert [(await each.terms(Call(), command)).network for each in (gate, gate_for("auto"))] == [True, True]


async def test_an_unreviewed_command_keeps_its_terms_and_another_process_works_out_the_same(place):
    commit(place.work, {"a": ""})
    gate, command = gate_for("auto"), Command("git commit -m x", str(place.work))
    assert await gate(Call(command=command.text)) is None
    after_a_crash = await gate_for("auto").terms(Call(), command)
    (place.work / ".git/hooks/pre-commit").touch(0o755)
    assert await gate.terms(Call(), command) == after_a_crash
    assert after_a_crash.argv
    assert await gate_for("yolo").terms(Call(), command) == UNCHECKED


async def test_what_is_typed_into_a_running_command_is_judged(place):
    place.settings({"permission": {"bash": {"rm *": "deny"}}})
    gate = gate_for("ask")
    rulings = [await gate(Call(action="interact", chars=chars)) for chars in ("", "\x03", "rm f\n", "make\n")]
    assert [ruling and ruling.reason for ruling in rulings] == [None, None, "policy_denied", "permission_required"]


@pytest.mark.parametrize(("mode", "parses"), [("--yolo", False), ("--auto", True)])
def test_the_parser_is_loaded_only_to_judge_a_command(fx, mode, parses):
    patch_fx(fx, "import sys\nsys.addaudithook(lambda e, a: e == 'import' and print(a[0], file=sys.stderr))")
    fx.model([{"tools": [{"name": "shell", "arguments": {"command": "pwd"}}]}, "done"])
    done = fx.run("ask", mode, "Go.")
    assert (done.returncode, "tree_sitter" in done.stderr.split()) == (0, parses)


async def test_a_reload_of_the_shell_voids_the_grants_of_commands_and_no_others(place, monkeypatch):
    monkeypatch.setenv("SHELL", require("bash"))
    run, again = call("shell", command="true"), call("shell", command="true", reload=True)
    launch, _, coder = coder_for([write("a"), run, again, write("b"), run, "Done."], person := Person(*["session"] * 3))
    async with coder:
        await coder.session(launch.workspace).prompt("Go.").result
    assert [question.needs[0].access.target for question in person.questions] == ["a", "true", "true"]
