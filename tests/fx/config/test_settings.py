import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fx.config.assignments import read_assignment
from fx.config.choice import choose_model
from fx.config.document import ConfigError
from fx.config.precedence import load_settings
from fx.config.rules import Rule
from fx.config.settings import Layer
from support.fx import call

LOCAL = {"protocol": "openai-chat-completions", "base_url": "http://127.0.0.1:8080/v1", "auth": {"type": "none"}}


@pytest.fixture
def load(fx, monkeypatch):
    for name in [name for name in os.environ if name.startswith("FX_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(fx.home))

    def load(content, **flags):
        fx.settings(content)
        return load_settings(str(fx.work), [Layer(source="flag", **flags)])

    return load


def test_each_source_beats_those_below_it(load, fx, monkeypatch):
    def model(content, **flags):
        choice = choose_model(load(content, **flags))
        return choice.model.id, choice.model_source

    content = {"providers": {"local": LOCAL}, "model": "any", "models": {"local": "a"}}
    assert model(content) == ("a", "profile")
    content["workspaces"] = {"/elsewhere": {"model": "x"}, "\0": {}, ".": {"model": "x"}, f"{fx.work}/": {"model": "b"}}
    monkeypatch.chdir(fx.work)
    assert model(content) == ("b", "workspace")
    monkeypatch.setenv("FX_MODEL", "c")
    assert model(content) == ("c", "environment")
    assert model(content, model="d") == ("d", "flag")


def test_an_invalid_variable_is_ignored(load, monkeypatch):
    monkeypatch.setenv("FX_PERMISSION_MODE", "sure")
    monkeypatch.setenv("FX_MAX_AGENT_STEPS", "-1")
    settings = load({"permission_mode": "ask", "max_agent_steps": 3})
    assert (settings.permission_mode, settings.max_agent_steps) == ("ask", 3)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_loads_however_it_was_saved(load, codec, newline):
    text = '{\n  "permission": {"read": {"clés/*": "deny"}}\n}\n'
    assert load(text.replace("\n", newline).encode(codec)).layers[-1].rules == (Rule("read", "clés/*", "deny"),)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n "model": "m",\n}', "line 2, column 14: JSON allows no comma after the last item"),
        ('{\r\n // mine\r\n "model": "m"}', "line 2, column 2: JSON allows no comments"),
        ('{\n "max_agent_steps": "5"}', "line 2, column 2, max_agent_steps: expected `int`, got `str`"),
        ('{\n "permissions": "deny"}', "line 2, column 2, permissions: there is no such setting; it is probably"),
        ('{"permission": {\n "bash": {\n  "rm *": "denied"}}}', "line 3, column 3, permission.bash.rm *: 'denied' is"),
        ('{"permission": {\n "bsah": "deny"}}', "line 2, column 2, permission.bsah: there is no such permission"),
        ('{"permission": {"bash": "deny",\n "bash": "ask"}}', 'line 2, column 2: "bash" is given twice'),
        ('{"permission": {"deny": ["rm *"]}}', "line 1, column 17, permission.deny"),
        ('{"permission_mode": "\\ud800"}', "line 1, column 2, permission_mode"),
        ('{"providers": {"a": {\n "base_ur": ""}}}', "line 2, column 2, providers.a.base_ur"),
        ('{"statusLine": {"context": true},\n "context": 1}', "line 2, column 2, context: expected `bool`"),
        ('{"x": [{"a": "}"}, {"a": 1}], "a": 1,\n "a": 2, "y": {"a": 3}}', 'line 2, column 2: "a" is given twice'),
        ('{\n "sandbx": "os"}', 'line 2, column 2, sandbx: there is no such setting; it is probably "sandbox"'),
        ('{"context_limits": {\n "skill_file_bytes": -1}}', "line 2, column 2, context_limits.skill_file_bytes"),
        ("```json\n{}\n```", "line 1, column 1: the ``` lines belong to Markdown"),
        ("[]", "line 1, column 1: expected a JSON object"),
        (b"\0" * 10, "line 1, column 1"),
    ],
)
def test_a_mistake_is_placed_by_file_line_and_column(load, fx, text, message):
    with pytest.raises(ConfigError) as caught:
        load(text)
    assert str(caught.value).startswith(f"{fx.profile}/settings.json, {message}")


def test_unknown_keys_are_ignored_and_a_harmless_typo_is_pointed_out(load):
    [warning] = load(
        {"theme": "dark", "codex_model": "x", "efort": "high", "permission": {"web_fetch": "ask"}}
    ).warnings
    assert warning.endswith('efort: there is no such setting. Is it "effort"?')


def test_a_rule_may_name_its_tool(load):
    rules = (
        load({"permission": dict.fromkeys(["shell", "Bash", "write", "read_file", "mcp_*"], "deny")}).layers[-1].rules
    )
    assert [rule.permission for rule in rules] == ["bash", "bash", "edit", "read", "mcp_*"]


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo, lambda path: os.symlink("gone", path)])
def test_a_file_that_cannot_be_read_is_not_taken_for_an_empty_one(load, fx, make):
    fx.profile.mkdir()
    make(fx.profile / "settings.json")
    with pytest.raises(ConfigError, match="Cannot read"):
        load_settings(str(fx.work), [])


_WORDS = st.sampled_from(
    [*LOCAL, "providers", "provider", "model", "models", "permission", "workspaces", "bash", "deny", "~", "\ud800", ""]
)
_VALUES = st.recursive(
    _WORDS | st.none() | st.booleans() | st.integers() | st.floats() | st.just(LOCAL),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_WORDS, inner, max_size=3),
    max_leaves=6,
)


def test_any_json_gives_a_model_or_an_explanation(load):
    @given(st.dictionaries(_WORDS, _VALUES, max_size=2))
    def check(content):
        try:
            assert choose_model(load({"providers": {"a": LOCAL}, "model": "m"} | content)).model.id
        except ConfigError as error:
            assert "settings.json" in str(error) or "provider" in str(error)

    check()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"providers": {"a": LOCAL, "b": LOCAL}}, "Choose a provider with --provider: a, b"),
        ({"providers": {"a": LOCAL}, "provider": "b"}, "Choose one of: a"),
        ({"providers": {"a": LOCAL}}, "No model is chosen for a"),
        ({"providers": {"a": LOCAL | {"base_url": "localhost:8080"}}}, "http or https address"),
        ({"providers": {"a": LOCAL | {"auth": {"type": "bearer", "env": "sk-123"}}}}, "name of the variable"),
        ({"providers": {"a b": LOCAL}}, "a name is a letter"),
    ],
)
def test_a_connection_that_cannot_be_used_says_why(load, settings, message):
    with pytest.raises(ConfigError, match=message):
        choose_model(load(settings))


def test_an_assignment_takes_the_type_of_its_setting():
    assert read_assignment("model=3").model == "3"
    assert read_assignment("max_agent_steps=3").max_agent_steps == 3
    assert read_assignment("context=false").context is False
    assert read_assignment("permission_mode=full-access").permission_mode == "yolo"
    assert read_assignment('permission={"edit": "deny"}').rules == (Rule("edit", "*", "deny"),)
    with pytest.raises(ConfigError, match=r"^--config, max_agent_steps: expected `int`"):
        read_assignment("max_agent_steps=many")
    with pytest.raises(ConfigError, match="given twice"):
        read_assignment('permission={"edit": "deny", "edit": "allow"}')


def test_broken_settings_stop_ask_and_are_left_alone(fx):
    server = fx.model(["Hi."])
    fx.settings(text := '{"permission": {"bash": "deny",}}')
    done = fx.run("ask", "Go.")
    assert (done.returncode, server.requests) == (1, [])
    assert "settings.json, line 1, column 31" in done.stderr
    assert (fx.profile / "settings.json").read_text() == text


def test_a_saved_connection_is_used_and_commands_do_not_get_its_key(fx, serve, tmp_path):
    server = serve([call("shell", command='echo "key=$MY_KEY."'), "Done."])
    mine = LOCAL | {"base_url": f"{server.url}/v1", "auth": {"type": "bearer", "env": "MY_KEY"}}
    mine["model_metadata"] = {"m1": {"context_window": 32768, "max_output_tokens": 4096}}
    (profile := tmp_path / "profile").mkdir()
    settings = {"providers": {"mine": mine, "other": mine}, "provider": "other", "models": {"mine": "m1"}}
    (profile / "settings.json").write_text(json.dumps(settings))
    fx.env |= {"FX_HOME": str(profile), "MY_KEY": "abc"}
    assert fx.run("ask", "--provider", "mine", "--yolo", "Go.").returncode == 0
    request = server.requests[-1]
    assert (request.headers["authorization"], request.json["model"]) == ("Bearer abc", "m1")
    assert request.json["max_tokens"] == 4096
    assert request.json["messages"][-1]["content"].startswith("key=.")
    assert (profile / "sessions").exists()
    assert not fx.profile.exists()
