import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import libfx
from libfx.builtins.skills.front_matter import split
from libfx.host import LOADED_TOOLS, set_deferred
from support.tool_calls import plant

call = libfx.ScriptedModel.call


async def results(adapter, *calls):
    model = libfx.ScriptedModel([*([each] for each in calls), "Done."])
    async with libfx.create_agent(model=model, durability=libfx.memory(), **adapter._asdict()) as agent:
        assert (await agent.session("s").prompt("Go.").result).text == "Done."
    return [message.text for message in model.requests[-1].messages if message.role == "tool"]


@pytest.mark.parametrize(
    ("header", "listed"),
    [
        ("name: a\ndescription: Use when: x #1", "a (.): Use when: x #1"),
        ("description: >-\n  Use when:\n\n  # x\nname: 'it''s' # note", "it's (.): Use when: # x"),
        ('description: "Say \\"\\u00e9\\"\n  twice"', 'folder (.): Say "é" twice'),
        ('description: "Lint" means "ruff"', 'folder (.): "Lint" means "ruff"'),
        ("Name:\ta\ndescription:\n  One\n  two\nmetadata:\n  name: b\n  description: c", "a (.): One two"),
        ("name: a", "a (.): Steps."),
    ],
)
@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16"])
def test_front_matter_is_read_as_people_write_it(tmp_path, header, listed, codec):
    plant(tmp_path, {"folder/SKILL.md": f"---\n{header}\n---\n# Title\nSteps.".replace("\n", "\r\n").encode(codec)})
    catalog = libfx.create_skills_adapter([tmp_path]).instructions
    assert catalog.split("\n")[1:] == ["- " + listed.replace("(.)", f"({tmp_path.resolve()}/folder)")]


@given(st.text(st.characters(categories=["L", "N", "P", "S"]) | st.just(" ")), st.text("-\n:>|'\"\\ #ab", max_size=40))
def test_a_quoted_description_comes_back_and_nothing_crashes_the_reader(description, noise):
    fields, body = split(f"---\ndescription: {json.dumps(description, ensure_ascii=False)}\n---\n{noise}")
    assert (fields["description"], body) == (" ".join(description.split()), noise)
    assert split(f"---\nname:{noise}\n---\nend")[1].endswith("end")


@pytest.mark.parametrize(
    ("content", "why"),
    [
        ("---\nname: a\n", "no closing"),
        ("---\nname: ../a\n---\nx", "is a path"),
        (" \n", "empty"),
        ("a\0", "not text"),
        ("---\n\x1b[1mname: a\n---\nx", "escape codes"),
        pytest.param(f"---\nname: {'é' * 129}\n---\nx", "over 256 bytes", id="long name"),
        pytest.param(f"---\ndescription: {'é' * 2049}\n---\nx", "over 4096 bytes", id="long description"),
        pytest.param("Steps.\n" * 150_000, "1048576", id="long file"),
    ],
)
def test_a_skill_that_is_not_valid_is_named_with_its_reason(tmp_path, content, why):
    plant(tmp_path, {"bad/SKILL.md": content})
    with pytest.raises(libfx.FxError, match=f"bad/SKILL.md: .*{why}"):
        libfx.create_skills_adapter([tmp_path])


def test_a_long_description_is_cut_in_the_catalog_and_the_model_is_told():
    _, entry, note = libfx.create_skills_adapter([libfx.Skill("a", "é" * 513, "Steps.")]).instructions.split("\n")
    assert entry == f"- a (a): {'é' * 510}…" and "skill_description_bytes (1024): a" in note


async def test_a_skill_loads_on_use_and_only_from_its_own_folder(tmp_path):
    long = "é" * 15_000
    plant(tmp_path, {"a/SKILL.md": "Summary.\n\nBODY", "a/ref/long.md": long, "private": "PRIVATE"})
    (tmp_path / "a/link").symlink_to(tmp_path)
    adapter = libfx.create_skills_adapter([tmp_path / "a", libfx.Skill("b", "In memory.", "WORDS")])
    assert "BODY" not in adapter.instructions
    names = "ref/long.md", "../private", "link/private", str(tmp_path / "private")
    main, memory, rest, start, *refused = await results(
        adapter,
        call("skill", location="a"),
        call("skill", location="b"),
        call("skill", location="a", resource=names[0], offset=20_480),
        *(call("skill", location="a", resource=name) for name in names),
    )
    assert "BODY" in main and main.endswith("ref/long.md]") and memory.endswith("WORDS")
    assert start.endswith("offset=20480.]") and start.partition("\n")[0] + rest == long
    assert [json.loads(each)["error"]["type"] for each in refused] == ["file_error"] * 3


async def test_a_deferred_tool_is_listed_once_the_history_has_loaded_it(process):
    @libfx.tool(effect="read")
    async def rare() -> str:
        return "ran"

    @libfx.tool(effect="read")
    async def search() -> libfx.ToolResult:
        return libfx.ToolResult("found", {LOADED_TOOLS: ["rare", "gone"]})

    set_deferred(rare)
    listed = []
    for session, script in ("a", [[call("search")], "1"]), ("a", ["2"]), ("b", [[call("rare")], "3"]):
        model = libfx.ScriptedModel(script)
        async with libfx.create_agent(model=model, tools=[rare, search], durability=process()) as agent:
            await agent.session(session).prompt("Go.").result
        listed += [" ".join(tool.name for tool in request.tools) for request in model.requests]
    assert listed == ["search", "search rare", "search rare", "search", "search rare"]
    assert model.requests[-1].messages[2].text == "ran"
