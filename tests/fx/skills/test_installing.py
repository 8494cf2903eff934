import os

import pytest

import libfx
from fx.skills.sources import Source, read_source
from fx.workspace.paths import Workspace
from support.tool_calls import git, plant

HUB = "https://github.com/o/r.git"


def skill(name):
    return f"---\nname: {name}\ndescription: Does things.\n---\nSteps.\n"


def installed(fx):
    top = fx.profile / "skills"
    return sorted(str(path.relative_to(top)) for path in top.rglob("*") if not path.is_dir() or path.is_symlink())


@pytest.mark.parametrize(
    ("text", "source"),
    [
        ("o/r", Source(HUB)),
        ("o/r@pdf", Source(HUB, ("pdf",))),
        ("https://skills.sh/o/r/pdf", Source(HUB, ("pdf",))),
        ("npx -y skills@latest add https://github.com/o/r -g -a x --skill a -s=b", Source(HUB, ("a", "b"))),
        ("https://github.com/o/r/blob/v2/skills/pdf/SKILL.md", Source(HUB, (), "v2", "skills/pdf")),
        ("git@example.com:o/r.git --skill 'two words'", Source("git@example.com:o/r.git", ("two words",))),
    ],
)
def test_a_source_is_read_however_it_is_written(tmp_path, text, source):
    assert read_source(text, Workspace(str(tmp_path))) == source


@pytest.mark.parametrize(
    "text", ["", "--depth=1", "ext::x", "ssh://-x/y", "./gone", "o/r; ls", "o/r --skill", "'", "\0"]
)
def test_anything_else_is_refused(tmp_path, text):
    with pytest.raises(libfx.FxError, match="is not a source"):
        read_source(text, Workspace(str(tmp_path)))


def test_a_repository_is_copied_without_its_links_and_nothing_of_it_runs(fx):
    repository, ran = fx.home / "hub/o/r.git", fx.home / "ran"
    plant(repository, {"x/a/SKILL.md": skill("a"), "x/a/run.sh": "true", "b/SKILL.md": skill("b")})
    plant(repository, {"up/SKILL.md": skill("../up"), ".gitattributes": "* filter=mark"})
    (repository / "x/a/run.sh").chmod(0o755)
    (repository / "x/a/home").symlink_to(fx.home)
    for command in ("init", "add .", "-c user.name=A -c user.email=a@example.com commit -m First"):
        git(repository, *command.split())
    config = f'[url "file://{fx.home}/hub/"]\ninsteadOf = https://github.com/\n[filter "mark"]\nsmudge = touch {ran}\n'
    hook = f"#!/bin/sh\ntouch {ran}"
    plant(fx.home, {".gitconfig": f"{config}[core]\nhooksPath = {fx.home}/hooks", "hooks/post-index-change": hook})
    (fx.home / "hooks/post-index-change").chmod(0o755)
    done = fx.run("skills", "install", "o/r@a")
    assert installed(fx) == ["a/SKILL.md", "a/run.sh"], done.stderr
    assert os.access(fx.profile / "skills/a/run.sh", os.X_OK) and not ran.exists()
    assert "a/home was left out" in done.stdout and "up/SKILL.md was skipped" in done.stdout
    assert "It has: a, b." in fx.run("skills", "add", "o/r", "--skill", "c").stderr
    assert fx.json("skills", "install", "o/missing")["code"] == "SkillFetchFailed"
    assert sorted(os.listdir(fx.profile / "skills")) == ["a"]


def test_an_install_replaces_a_skill_whole_and_remove_takes_only_managed_ones(fx):
    plant(fx.profile, {"skills/a/SKILL.md": skill("a"), "skills/a/old": ""})
    plant(fx.work, {"my source/SKILL.md": skill("a"), "skills/own/SKILL.md": skill("own")})
    assert "replaced" in fx.run("skills", "install", "my source").stdout
    [kept] = fx.profile.glob("skills/.replaced/*/a")
    assert (os.listdir(fx.profile / "skills/a"), sorted(os.listdir(kept))) == (["SKILL.md"], ["SKILL.md", "old"])
    refused = [("remove", "own"), ("remove", ".."), ("create", "../x"), ("create", "a")]
    codes = [fx.json("skills", *words)["code"] for words in refused]
    assert codes == ["NotManaged", "InvalidSkillName", "InvalidSkillName", "SkillExists"]
    assert fx.run("skills", "remove", "a").returncode == 0
    assert os.listdir(fx.profile / "skills") == [".replaced"]
