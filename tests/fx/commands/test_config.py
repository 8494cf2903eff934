import json
import os

import pytest

from fx.agent.launch import Launch
from fx.commands.config import get_setting, list_settings, set_setting, unset_setting
from fx.config.document import ConfigError
from fx.config.reference import json_schema, shown
from fx.config.settings import SETTINGS


@pytest.fixture
def launch(fx, monkeypatch):
    for name in [name for name in os.environ if name.startswith("FX_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(fx.home))
    monkeypatch.chdir(fx.work)
    return Launch([])


def saved(fx):
    return json.loads((fx.profile / "settings.json").read_text())


def test_a_setting_is_saved_read_and_removed_and_the_rest_of_the_file_stays(fx):
    fx.settings(mine := {"future": [1], "permission": {"bash": "deny"}})
    assert fx.run("config", "set", "max_agent_steps", "7").returncode == 0
    assert fx.run("config", "get", "max_agent_steps").stdout == "7\n"
    assert fx.json("config", "set", "--workspace", "max_agent_steps=9")["source"] == "workspace"
    assert fx.json("status")["agent_step_limit"] == 9
    assert fx.json("config", "unset", "max_agent_steps")["value"] == 9
    assert saved(fx) == mine | {"workspaces": {str(fx.work): {"max_agent_steps": 9}}}
    assert fx.json("config", "get", "efort")["code"] == "UnknownSetting"
    assert fx.run("config", "set", "effort").returncode == 2


def test_two_processes_that_save_at_once_lose_nothing(fx):
    names = ["fast_mode", "provider_strict", "statusLine.context", "statusLine.session"]
    for process in [fx.start("config", "set", name, "on") for name in names]:
        assert fx.finish(process).returncode == 0
    assert saved(fx) == {"fast_mode": True, "provider_strict": True, "statusLine": {"context": True, "session": True}}


def test_every_value_that_is_listed_can_be_set_again(launch):
    listed = {each["key"]: each["value"] for each in list_settings(launch).data["settings"]}
    assert listed.keys() == SETTINGS.keys()
    for name, value in listed.items():
        if value is not None and name != "additional_directories":
            data = set_setting(launch, name, shown(value)).data
            assert (data["value"], data["source"]) == (value, data["scope"])


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        ("max_agent_steps", "many", "expected `int`"),
        ("auto_compact_percent", "95", "<= 80"),
        ("theme", "pink", "is not one of auto, light, dark"),
        ("statusLine", '{"contxt": true}', 'Is it "context"'),
        ("permission.bsah", "deny", 'probably "bash"'),
        ("providers.mine", '{"protocol": "ai-gateway"}', 'needs "base_url"'),
        ("provider_order", '[], "permission_mode": "yolo"', "more than one value"),
        ("models.", "m", "no setting"),
        ("additional_directories", '["/"]', "fx workspace add"),
    ],
)
def test_a_wrong_value_is_refused_and_nothing_is_saved(fx, launch, name, text, problem):
    with pytest.raises(ConfigError, match=problem):
        set_setting(launch, name, text)
    assert not fx.profile.exists()


def test_a_part_of_an_object_changes_without_the_rest(fx, launch):
    fx.settings({"permission": "deny", "notifications": "on", "status_line": {"context": True}, "models": {"a": "x"}})
    for name, text in {"permission.read": "allow", "sound.turn_end": "off", "models.b": "4.1"}.items():
        set_setting(launch, name, text)
    unset_setting(launch, "statusLine.context")
    assert saved(fx) == {
        "permission": {"*": "deny", "read": "allow"},
        "notifications": {"turn_end": False, "attention_required": True, "max": False},
        "models": {"a": "x", "b": "4.1"},
    }
    assert [get_setting(launch, name).text for name in ("models.b", "permission.read")] == ["4.1", "allow"]


def test_wrong_values_can_be_mended_one_by_one_but_broken_json_is_left_alone(fx, launch):
    fx.settings({"context": "yes", "max_agent_steps": -1})
    assert "still cannot be read" in unset_setting(launch, "context").text
    assert set_setting(launch, "max_agent_steps", "1").data["value"] == 1
    fx.settings(broken := '{"permission": "deny",}')
    with pytest.raises(ConfigError, match="line 1, column 22"):
        set_setting(launch, "context", "off")
    assert (fx.profile / "settings.json").read_text() == broken


def test_it_says_when_what_was_saved_is_overridden(launch, monkeypatch):
    monkeypatch.setenv("FX_THEME", "dark")
    assert "Here it is dark, since the environment" in set_setting(launch, "theme", "light").text


def test_the_schema_follows_the_declarations():
    properties = json_schema()["properties"]
    assert properties["auto_compact_percent"].items() >= {"minimum": 10, "maximum": 80, "default": 80}.items()
    assert {"enum": ["full-access"]} in properties["permission_mode"]["anyOf"]
    assert (
        "additional_directories" in properties["workspaces"]["additionalProperties"]["properties"].keys() - properties
    )
