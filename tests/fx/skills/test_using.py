from fx.tools.capability_search import Capability, ranked
from support.fx import call, error_of, together
from support.saved import said
from support.shell import ENTER
from support.slash import Slash
from support.tool_calls import plant


def skill(name, description="Does things."):
    return f"---\nname: {name}\ndescription: {description}\n---\nSTEPS of {name}\n"


def tools(request):
    return [tool["function"]["name"] for tool in request.json["tools"]]


def test_every_root_is_searched_in_order(fx):
    shared = [".codex/skills", ".claude/skills", ".agents/skills", ".claw/skills"]
    roots = [f"code/app/{name}" for name in (".fx/skills", "skills", ".opencode/skills", *shared)]
    roots += ["code/skills", ".fx/skills", ".config/opencode/skills", *shared]
    plant(fx.home, {f"{root}/s/SKILL.md": skill("s") for root in [*roots, "skills"]} | {"code/skills/README": "x"})
    found = fx.json("skills", cwd=fx.home / "code/app")
    assert [each["location"] for each in found["skills"]] == [f"{fx.home}/{root}/s" for root in roots]
    assert found["skipped"] == []


def test_links_stay_within_reach_and_a_skipped_skill_has_its_reason(fx):
    plant(fx.home, {"private/SKILL.md": skill("private")})
    plant(fx.work, {"skills/a/SKILL.md": skill("a"), "skills/bad/SKILL.md": "---\n", "skills/file/x": ""})
    for link, target in {
        fx.work / ".claude/skills": fx.work / "skills",
        fx.work / "skills/out": fx.home / "private",
        fx.work / "skills/file/SKILL.md": fx.home / "private/SKILL.md",
        fx.profile / "skills/linked": fx.home / "private",
    }.items():
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(target)
    found = fx.json("skills")
    assert [each["name"] for each in found["skills"]] == ["a"]
    reasons = [each["reason"].split()[1] for each in found["skipped"]]
    assert reasons == ["front", "links", "links", "is"]
    fx.env["FX_SKILL_SYMLINK_AUTHORITIES"] = str(fx.home / "private")
    assert [each["name"] for each in fx.json("skills")["skills"]] == ["a", "private"]


def test_the_model_sees_a_catalog_and_loads_what_the_rules_let_it(fx):
    plant(fx.work, {f"skills/{name}/SKILL.md": skill(name) for name in ("a", "twin", "hidden")})
    plant(fx.work, {".claude/skills/twin/SKILL.md": skill("twin"), "skills/a/.env": "KEY"})
    fx.settings({"permission": {"skill": {"hidden": "deny"}, "read": {"*.env": "deny"}}})
    a, twin, placed, hidden, secret = fx.results(
        together(
            call("skill", location="a"),
            call("skill", location="twin"),
            call("skill", location=f"{fx.work}/skills/twin/SKILL.md"),
            call("skill", location=f"{fx.work}/skills/hidden"),
            call("skill", location="a", resource=".env"),
        ),
        flags=["--ask"],
    )
    [prompt] = said(fx.server.requests[0], "system")
    assert f"- a ({fx.work}/skills/a): Does things." in prompt and "STEPS" not in prompt and "hidden" not in prompt
    assert "STEPS of a" in a and "STEPS of twin" in placed
    assert "2 skills are named twin" in twin and "There is no skill" in hidden
    assert error_of(secret)["type"] == "tool_permission_denied"


def test_a_dollar_loads_a_skill_unless_it_is_code_piped_or_ambiguous(fx):
    plant(fx.work, {f"skills/{name}/SKILL.md": skill(name) for name in ("a", "a-b", "code", "piped", "twin")})
    plant(fx.work, {".claude/skills/twin/SKILL.md": skill("twin")})
    server = fx.model(["ok"])
    refused = fx.run("ask", "Use $twin.")
    assert (refused.returncode, server.requests) == (1, []) and ".claude/skills/twin" in refused.stderr
    fx.run("ask", f"Use $a-b, `$code`, $HOME and ${fx.work}/skills/twin.", "-", input="echo $piped")
    [sent] = said(server.requests[0], "user")
    assert [line for line in sent.split("\n") if "STEPS" in line] == ["STEPS of a-b", "STEPS of twin"]


def test_what_a_full_catalog_leaves_out_is_found_by_a_search(fx):
    plant(fx.work, {f"skills/s{n}/SKILL.md": skill(f"s{n}", "Words. " * 40) for n in range(200)})
    plant(fx.work, {"skills/z/SKILL.md": skill("z", "Fills in PDF forms.")})
    server = fx.model([call("capability_search", query="pdf form"), "ok"])
    done = fx.run("ask", "Go.")
    [prompt] = said(server.requests[0], "system")
    assert len(prompt) < 16_384 + 2500 and "PDF" not in prompt
    assert "skill_catalog_bytes" in prompt and done.stderr.count("skill_catalog_bytes") == 1
    assert said(server.requests[1], "tool")[0].endswith(f"- z ({fx.work}/skills/z): Fills in PDF forms.")


def test_the_installer_loads_through_a_search_and_needs_leave(fx):
    plant(fx.work, {"source/SKILL.md": skill("new")})
    install = call("install_skill", source="source")
    server = fx.model([install])
    assert fx.json("ask", "--ask", "Go.")["error"] == "NonInteractivePermissionRequired"
    *_, loaded = fx.results(call("capability_search", query="installing"), install, call("skill", location="new"))
    offered = [{"skill", "install_skill"} & set(tools(request)) for request in fx.server.requests[:3]]
    assert offered == [set(), {"install_skill"}, {"skill", "install_skill"}]
    assert "STEPS of new" in loaded
    server = fx.model(["ok"])
    fx.run("ask", "--resume", "last", "More.")
    assert tools(server.requests[0])[-1] == "install_skill"


def test_a_name_and_a_rare_word_rank_first():
    known = [Capability("a", "Review a file"), Capability("b", "Fill a file, or PDF"), Capability("review", "A file")]
    assert [each.name for each in ranked("reviews", known)] == ["review", "a"]
    assert ranked("pdf file", known)[0].name == "b"


def test_the_shell_creates_picks_and_sends_a_skill(fx):
    server = fx.model(["Followed."])
    with Slash(fx) as shell:
        shell.ready().run("/skills create tidy", "Created")
        (fx.profile / "skills/tidy/SKILL.md").write_text(skill("tidy", "Tidies up."))
        shell.type("Use $ti")
        shell.wait_selected("Tidies up.")
        shell.type(ENTER)
        shell.wait_draft("Use $tidy")
        shell.type(ENTER)
        shell.wait_for("Followed.")
        assert "STEPS of tidy" in said(server.requests[0], "user")[0] and "STEPS" not in shell.text
        shell.idle().run("/skills show tidy", "STEPS of tidy")
        shell.run("/skills remove tidy", "Removed")
        shell.run("/export out.md", "Wrote")
    assert (fx.work / "out.md").read_text().startswith("# Use $tidy\n")
