import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from fx.config.assignments import read_assignment
from fx.config.document import ConfigError, Document
from fx.config.precedence import load_settings
from fx.config.settings import DECLARED, MAX_CONTEXT_BYTES, Notifications, StatusLine
from support.fx import call


@pytest.fixture
def load(fx, monkeypatch):
    for name in [name for name in os.environ if name.startswith("FX_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(fx.home))

    def load(profile=None, project=None, entry=None, flags=()):
        fx.settings((profile or {}) | ({"workspaces": {str(fx.work): entry}} if entry else {}))
        if project is not None:
            (fx.work / ".fx.json").write_text(project if isinstance(project, str) else json.dumps(project))
        return load_settings(str(fx.work), list(map(read_assignment, flags)))

    return load


def test_all_six_sources_in_order(load, monkeypatch):
    project, profile, entry = ({"max_agent_steps": steps} for steps in (1, 2, 3))
    found = [load(), load(None, project), load(profile), load(profile, entry=entry)]
    monkeypatch.setenv("FX_MAX_AGENT_STEPS", "4")
    found += [load(profile, entry=entry), load(profile, entry=entry, flags=["max_agent_steps=5"])]
    assert [settings.max_agent_steps for settings in found] == [0, 1, 2, 3, 4, 5]


def test_each_member_of_an_object_is_chosen_on_its_own(load):
    profile = {"context_limits": {"skill_file_bytes": 1, "skill_chunk_bytes": 1, "skill_catalog_bytes": 1}}
    entry = {"context_limits": {"skill_chunk_bytes": "off"}}
    limits = load(profile, entry=entry, flags=["context_limits.skill_catalog_bytes=3"]).context_limits
    assert (limits.skill_file_bytes, limits.skill_chunk_bytes, limits.skill_catalog_bytes) == (1, MAX_CONTEXT_BYTES, 3)
    assert limits.mcp_description_bytes == 1024


def test_a_profile_with_every_key_of_the_original_loads_without_a_word(load):
    profile = json.loads("""{
        "provider": "gateway", "models": {"gateway": "a/b"}, "model": "a/b", "codex_model": "c", "grok_model": "g",
        "effort": "high", "fast_mode": true, "ultrafast_mode": false, "permission_mode": "full-access",
        "permission": {"bash": {"git *": "allow"}, "list": "allow"}, "review_model": "a/r", "sandbox": "none",
        "max_agent_steps": 0, "max_tool_result_bytes": 1024, "context": true, "provider_order": ["a"],
        "provider_strict": true, "auto_compact_percent": 50, "context_limits": {"mcp_description_bytes": "off"},
        "providers": {}, "credential_source": "fx_login", "first_call_tool_choice": "auto", "auto_upgrade": false,
        "update_channel": "dev", "prompt_history": {"enabled": false}, "startup_scrollback": false,
        "slash_menu_categories": false, "statusLine": {"context": true, "session": false, "workspace": true},
        "notifications": {"turn_end": true, "attention_required": false, "max": false}, "theme": "light",
        "session_titles": false, "collapse_tool_calls": true, "skill_symlink_authorities": ["/skills"],
        "yolo_acknowledged": true}""")
    entry = {"additional_directories": ["/a"], "enabledMcpjsonServers": ["a"], "disabledMcpjsonServers": ["b"]}
    settings = load(profile, entry=entry | {"enableAllProjectMcpServers": True})
    assert settings.warnings + settings.unknown == ()
    assert (settings.permission_mode, settings.theme, settings.prompt_history.enabled) == ("yolo", "light", False)
    assert (settings.status_line, settings.disabled_project_servers) == (StatusLine(True, False, True), ("b",))


def test_looks_have_other_spellings_and_a_wrong_one_only_warns(load, monkeypatch):
    settings = load({"sound": "max", "status_line": {"session": True, "context": "yes"}, "theme": "pink"})
    assert (settings.notifications, settings.status_line) == (Notifications(True, True, True), StatusLine(session=True))
    assert (settings.theme, len(settings.warnings)) == ("auto", 2)
    monkeypatch.setenv("FX_SOUND", "off")
    assert load({"sound": "max"}).notifications == Notifications(False, False, False)


def test_a_project_sets_only_its_own_few_and_the_rest_is_not_even_parsed(load):
    own = {"max_agent_steps", "max_tool_result_bytes", "context", "provider_order", "provider_strict", "sandbox"}
    others = {key for setting in DECLARED for key in setting.keys} - own | {"permission", "providers", "workspaces"}
    default, settings = load(), load(None, dict.fromkeys(others, -1) | {"base_url": "http://127.0.0.1:1", "rules": 1})
    assert len(settings.warnings) == len(others)
    assert all(".fx.json, line 1" in warning and "may not set" in warning for warning in settings.warnings)
    assert replace(settings, layers=(), warnings=(), unknown=()) == replace(default, layers=())
    assert (settings.layers[-1].base_url, settings.layers[-1].rules) == (None, ())


def test_a_project_can_tighten_the_sandbox_and_never_loosen_it(load):
    order = ["none", "auto", "os"]
    for mine in (None, *order):
        for theirs in order:
            chosen = load({"sandbox": mine}, {"sandbox": theirs}).sandbox
            assert chosen == max(mine or "auto", theirs, key=order.index)
    assert load(None, {"sandbox": "os"}, entry={"sandbox": "none"}).sandbox == "none"
    assert "may not turn the sandbox off" in load(None, {"sandbox": "none"}).warnings[0]


def test_folders_are_added_only_by_a_workspaces_own_entry(load):
    settings = load({"additional_directories": ["/"]}, {"additional_directories": ["/"]})
    assert (settings.additional_directories, len(settings.warnings)) == ((), 2)


@pytest.mark.parametrize(
    "make",
    [os.mkdir, os.mkfifo, lambda path: path.symlink_to(path), lambda path: path.write_text('{"sandbox": "os",}')],
)
@pytest.mark.parametrize("name", ["work/.fx.json", "home/.fx/settings.json"])
def test_a_file_that_cannot_be_read_is_never_passed_over(load, fx, make, name):
    fx.profile.mkdir()
    make(path := fx.work.parent / name)
    with pytest.raises(ConfigError, match=str(path)):
        load_settings(str(fx.work), [])


def test_a_flood_of_unknown_keys_makes_few_notes_and_hides_no_guard(load):
    flood = {f"k{number}": 1 for number in range(500)}
    assert len(load(None, flood).unknown) == 20
    with pytest.raises(ConfigError, match="sandbox"):
        load(None, flood | {"Sandbox": "os"})


_KEYS = st.text('a"\\{}:[é', max_size=2)
_VALUES = st.recursive(_KEYS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_KEYS, inner, max_size=3))


@given(st.dictionaries(_KEYS, _VALUES, max_size=3), _KEYS, st.booleans())
def test_a_key_is_placed_on_its_own_line_whatever_comes_before(before, key, escaped):
    text = f'{{"a": {json.dumps(before)},\n "b": {{"before": {json.dumps([before, before])},\n'
    text += f"{json.dumps(key, ensure_ascii=escaped)}: 1}}}}"
    assert Document("f", text).where(("b", key)).startswith("f, line 3, column 1,")


def test_a_projects_step_limit_holds_and_its_mode_does_not(fx):
    (fx.work / ".fx.json").write_text('{"max_agent_steps": 1, "permission_mode": "yolo", "\\u001b[2Jtheme": 1}')
    fx.model([call("glob_files", pattern="*")] * 2)
    done = fx.run("ask", "Go.")
    assert "step limit" in done.stderr
    assert "permission_mode: a project may not set this" in done.stderr
    assert "\x1b" not in done.stderr + fx.run("doctor").stdout
