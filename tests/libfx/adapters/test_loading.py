"""What needs no framework."""

import sys
import tomllib
from importlib import metadata
from pathlib import Path
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

import libfx
from fx.config.settings import Harness
from libfx.adapters.loading import FRAMEWORKS
from libfx.core import carried


@pytest.mark.parametrize("name", FRAMEWORKS)
def test_a_missing_or_unsupported_framework_is_refused_before_it_is_imported(name, monkeypatch):
    make, (distribution, first, limit) = getattr(libfx.adapters, name.replace("-", "_")), FRAMEWORKS[name]
    for version in ("0.0.9", limit):
        monkeypatch.setattr(metadata, "version", {distribution: version}.get)
        with pytest.raises(
            libfx.FxError, match=f"{distribution} {version}. Run `pip install '{distribution}>={first},"
        ):
            make()
    monkeypatch.setattr(metadata, "version", lambda _: metadata.distribution("not-installed"))
    with pytest.raises(libfx.FxError, match=rf"pip install '\.\[{name}\]'"):
        make()
    assert f"libfx.adapters.frameworks.{make.__name__}" not in sys.modules


def test_the_extras_install_the_versions_that_are_supported_and_fx_offers_each():
    extras = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    for name, (distribution, first, limit) in FRAMEWORKS.items():
        assert any(each.startswith(distribution) and each.endswith(f">={first},<{limit}") for each in extras[name])
    assert get_args(Harness) == ("builtin", *FRAMEWORKS)


def test_an_agent_that_was_not_adapted_is_refused():
    with pytest.raises(TypeError, match=r"such as libfx\.adapters\.pydantic_ai\(agent\)"):
        libfx.create_agent(adapter=object())


def test_fx_refuses_a_harness_that_it_does_not_have(fx):
    done = fx.run("ask", "--harness", "crew", "Hi.")
    assert (done.returncode, "takes one of builtin, pydantic-ai" in done.stderr) == (2, True)


@given(st.lists(st.dictionaries(st.sampled_from("ab"), st.integers(0, 1) | st.lists(st.integers(0, 1), max_size=4))))
def test_carried_state_is_rebuilt_from_its_changes(settings):
    state, messages = {}, []
    for values in settings:
        messages.append(libfx.AssistantMessage("", replay={carried.ADAPTER_STATE: carried.changes(state, values)}))
        state |= values
        assert carried.state_after(None, messages) == state
