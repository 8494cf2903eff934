import pytest
from hypothesis import given
from hypothesis import strategies as st

from fx.cli.arguments import parse
from fx.cli.grammar import COMMANDS
from fx.cli.help import help_text


@pytest.mark.parametrize(
    "line",
    ["ask --model m hi", "ask --model=m hi", "--model m ask hi", "ask hi --model m", "ask --model x hi --model m"],
)
def test_an_option_may_stand_anywhere_and_the_last_wins(line):
    arguments = parse(line.split())
    assert (arguments.command, arguments.words, arguments.get("--model")) == ("ask", ["hi"], "m")
    assert arguments.mistake is None


@pytest.mark.parametrize("name", COMMANDS)
def test_the_options_of_an_alias_may_stand_before_any_command(name):
    arguments = parse(["--add-dir", "a", "--no-additional-dirs", "--context-limit=skill_file_bytes=off", *name.split()])
    assert (arguments.command, arguments.mistake, arguments.all("--add-dir")) == (name, None, ["a"])


def test_the_last_mode_wins_however_it_is_spelled():
    assert parse(["ask", "--yolo", "--permission-mode=auto", "--ask"]).get("--permission-mode") == "ask"
    assert parse(["ask", "--ask", "--full-access"]).get("--permission-mode") == "yolo"


@given(st.lists(st.text("-=a ") | st.sampled_from(["--json", "--", "-h", "ask"])))
def test_everything_after_two_dashes_is_the_prompt(words):
    arguments = parse(["ask", "--", *words])
    assert (arguments.words, arguments.given, arguments.mistake) == (words, [], None)


@pytest.mark.parametrize("id", ["4f75765c88", "1798178685-858259-9381d3"])
def test_an_id_may_be_joined_to_resume(id):
    assert parse([f"--resume-{id}"]).get("--resume") == id


def test_a_quoted_prompt_may_start_with_a_dash():
    assert parse(["ask", "- fix this\n- and this"]).words == ["- fix this\n- and this"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["ask", "--jsno"], "Did you mean --json?"),
        (["ask", "explain", "-O2"], "put -- before it"),
        (["sesions"], "Did you mean sessions?"),
        (["ask", "--model"], "--model needs a value"),
        (["ask", "--model", "--json", "hi"], "--model needs a value"),
        (["ask", "--base-url", "", "hi"], "--base-url needs a value"),
        (["ask", "--json=1"], "--json takes no value"),
        (["sessions", "--yolo"], "`fx sessions` has no option --yolo"),
    ],
)
def test_a_mistake_is_explained(words, message):
    assert message in str(parse(words).mistake)


def test_the_command_and_json_are_known_after_a_mistake():
    arguments = parse(["--bogus", "ask", "--model", "--json"])
    assert (arguments.command, "--json" in arguments) == ("ask", True)
    assert "--bogus" in str(arguments.mistake)


@pytest.mark.parametrize("name", COMMANDS)
def test_help_lists_every_command_and_option(name):
    assert f"\n  {name} " in help_text("")
    assert f"Usage: fx {name}" in help_text(name)
    assert all(f"\n  {option.flag} " in help_text(name) for option in COMMANDS[name].options)
