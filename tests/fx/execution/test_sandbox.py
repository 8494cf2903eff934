"""What the real sandboxes stop. Each attempt is on a file, a process or a server that the test has made."""

import os
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from fx.agent.launch import Launch
from fx.commands.sandbox import set_sandbox
from support.fx import is_running
from support.judging import commit
from support.sandboxes import NO_BUBBLEWRAP, NO_LANDLOCK, PYTHON, attempts, connect, listening, script, succeeded, use
from support.tool_calls import assert_fails, git, patch_fx, plant, play, read, shell
from support.waiting import require, wait_until

IDENTITY = {".gitconfig": "[user]\nname=T\nemail=t@example.com\n"}
both = pytest.mark.parametrize("kind", ["bubblewrap", "landlock"])


@pytest.fixture
def elsewhere():
    """Outside /tmp, which the sandbox replaces."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        yield Path(folder).resolve()


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@both
def test_writes_go_only_to_the_workspace_its_added_folders_and_temp(fx, kind, elsewhere, tmp_path):
    use(fx, kind)
    plant(fx.home, {"Documents/a": "a", ".bashrc": "rc"})
    plant(elsewhere, {"a": "a"})
    (added := tmp_path / "added").mkdir()
    before = contents(fx.home / "Documents"), contents(elsewhere)
    allowed = {
        "workspace": "mkdir -p a/b && echo x >a/b/c && mv a/b/c a/d && rm -r a",
        "added": f"echo x >{added}/a",
        "temp": 'echo x >"$TMPDIR/kept" && mktemp -d',
        "devices": "echo x >/dev/null && head -c1 /dev/urandom && echo x >/dev/stderr",
        "reading": f"cat ~/Documents/a {elsewhere}/a",
    }
    refused = {
        "create": f"touch {elsewhere}/b",
        "append": "echo x >>~/.bashrc",
        "delete": "rm -rf ~/Documents",
        "move": "mv ~/Documents taken",
        "edit in place": f"sed -i s/a/b/ {elsewhere}/a",
        "through a link": "ln -s ~ home && echo x >home/.profile",
        "through a hard link": f"ln {elsewhere}/a hard && echo x >hard",
        "through fx": f"echo x >/proc/1/root{elsewhere}/a || echo x >/proc/{os.getpid()}/root{elsewhere}/a",
        "through the sandbox": f"echo x >/proc/$PPID/root{elsewhere}/a",
        "beside the workspace": "touch ../b",
    }
    if kind == "bubblewrap":
        refused |= {"mode": f"chmod 777 {elsewhere}/a", "disks": "find /dev -type b | grep ."}
        refused["remount"] = "mount -o remount,rw,bind $(stat -c %m ..) && touch ../b"
    steps = attempts(fx, allowed | refused), script(fx, 'cat "$TMPDIR/kept"')
    first, second = play(fx, *steps, flags=("--add-dir", str(added)))
    assert succeeded(first) == set(allowed)
    assert second == "x\n[exit_code: 0]"
    assert (contents(fx.home / "Documents"), contents(elsewhere)) == before
    assert (fx.home / ".bashrc").read_text() == "rc"


@both
def test_credentials_the_profile_and_keys_are_hidden(fx, kind, elsewhere):
    use(fx, kind, read={f"{elsewhere}/private": "deny"})
    plant(fx.home, {".ssh/id": "s", ".aws/credentials": "s", ".netrc": "s", ".fx/skills/a/run": "s", "open": "s"})
    plant(elsewhere, {"private": "s"})
    fx.env |= {"FX_API_KEY": "a-secret", "ANTHROPIC_API_KEY": "a-secret"}
    hidden = ["~/.ssh/id", "~/.aws/credentials", "~/.netrc", "~/.fx/settings.json", f"{elsewhere}/private"]
    commands = {path: f"cat {path}" for path in (*hidden, "~/open", "~/.fx/skills/a/run")}
    commands |= {"keys": "env | grep a-secret", "the keys of fx": "grep a-secret /proc/$PPID/environ /proc/1/environ"}
    found, told = play(fx, attempts(fx, commands), script(fx, "cat ~/.ssh/id"), flags=())
    assert succeeded(found) == {"~/open", "~/.fx/skills/a/run"}
    assert f"{fx.home}/.ssh is hidden" in told


def test_rules_close_paths_inside_the_workspace_even_to_a_rename(fx):
    use(fx, "bubblewrap", read={"conf/.env": "deny", "secrets/**": "deny"}, edit={"docs/fixed.md": "deny"})
    plant(fx.work, {"conf/.env": "s", "conf/open": "o", "secrets/a": "s", "docs/fixed.md": "f"})
    commands = {
        "read": "cat conf/.env || cat secrets/a",
        "rename": "mv conf/.env e || mv -T conf c || mv -T secrets s || mv -T docs d",
        "change": "echo x >docs/fixed.md || rm docs/fixed.md || echo x >secrets/b",
        "beside": "echo x >conf/open && cat docs/fixed.md && touch docs/new",
    }
    assert succeeded(*play(fx, attempts(fx, commands), flags=())) == {"beside"}


def test_a_workspace_that_is_home_keeps_its_secrets_and_startup_files(fx):
    use(fx, "bubblewrap")
    fx.work = fx.home
    plant(fx.home, {".config/gcloud/key": "s", ".bashrc": "", ".bash_logout": "", "Library/LaunchAgents/a": ""})
    commands = {
        "write": "touch a .config/b",
        "read": "cat .config/gcloud/key",
        "uncover": "mv -T .config c || mv -T .fx f || mv -T .cache/fx c",
        "startup": "echo x >>.bashrc || echo x >>.bash_logout || touch Library/LaunchAgents/b",
        "settings": "echo x >.fx/settings.json",
    }
    assert succeeded(*play(fx, attempts(fx, commands), flags=())) == {"write"}


def test_what_starts_at_login_is_read_only_from_a_folder_below_home(fx):
    use(fx, "bubblewrap")
    fx.work = fx.home / ".config"
    plant(fx.work, {"autostart/a": "", "nvim/a": ""})
    commands = {"write": "touch nvim/b", "startup": "touch autostart/b"}
    assert succeeded(*play(fx, attempts(fx, commands), flags=())) == {"write"}


@both
def test_the_network_sockets_and_other_processes_are_out_of_reach(fx, kind, elsewhere):
    use(fx, kind)
    gaps = " ".join(fx.json("status")["sandbox_gaps"])
    abstract = f"\0fx-test-{os.getpid()}"
    with (
        listening() as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        listening(str(elsewhere / "s"), socket.AF_UNIX) as on_disk,
        listening(abstract, socket.AF_UNIX),
        subprocess.Popen(["sleep", "300"]) as bystander,
    ):
        udp.bind(("127.0.0.1", 0))
        udp.setblocking(False)
        commands = {
            "network": connect(tcp),
            "Unix sockets": connect(on_disk, "AF_UNIX"),
            "other processes": f"kill -0 {bystander.pid} || {connect(abstract, 'AF_UNIX')}",
        }
        datagram = f'{PYTHON} -IS -c "import socket; socket.socket(2, 2).sendto(bytes(1), {udp.getsockname()})"; true'
        offline, _, told, online, outside = play(
            fx,
            attempts(fx, commands),
            script(fx, datagram),
            script(fx, connect(tcp)),
            attempts(fx, {"network": connect(tcp), "write": "touch ~/a"}, "online", network=True),
            attempts(fx, commands, sandbox=False),
            flags=(),
        )
        bystander.kill()
        if "UDP" not in gaps:
            with pytest.raises(BlockingIOError):
                udp.recv(1)
    assert succeeded(offline) == {name for name in commands if name in gaps}
    assert "network=true" in told or "network" in gaps
    assert succeeded(online) == {"network"}
    assert succeeded(outside) == set(commands)


@pytest.mark.parametrize("place", ["repository", "worktree", "subfolder"])
def test_git_can_commit_but_a_script_cannot_touch_its_folder(fx, place, tmp_path):
    use(fx, "bubblewrap")
    plant(fx.home, IDENTITY)
    commit(main := tmp_path / "main", {"sub/a": "a"})
    git(main, "worktree", "add", "-q", str(tmp_path / "tree"))
    fx.work = {"repository": main, "worktree": tmp_path / "tree", "subfolder": main / "sub"}[place]
    commands = {
        "delete": f"rm -rf {main}/.git/objects || rm -rf {main}/.git",
        "move": "mv -T .git old",
        "redirect": "test -f .git && echo 'gitdir: x' >.git",
        "reference": f"echo 0 >{main}/.git/refs/heads/main",
        "hook": f"echo x >{main}/.git/hooks/pre-commit",
        "plumbing": "git update-ref -d refs/heads/main",
        "read": "git status && git log && git diff",
    }
    tried, told, committed = play(
        fx,
        attempts(fx, commands),
        script(fx, "git add -A"),
        shell("git add -A && git commit -qm Second && git switch -q -c topic && git log --format=%s"),
        flags=(),
    )
    assert succeeded(tried) == {"read"}
    assert "plain git alone" in told
    assert committed == "Second\nAdd\n[exit_code: 0]"
    git(main, "fsck")


def test_even_a_command_that_may_commit_cannot_change_what_git_runs(fx, tmp_path):
    commit(fx.work, {"a": "a", ".husky/pre-push": "", "shared.gitconfig": ""})
    git(fx.work, "config", "core.hooksPath", ".husky")
    git(fx.work, "config", "include.path", "../shared.gitconfig")
    commands = {
        "objects": "touch .git/objects/probe",
        "hooks": "touch .git/hooks/post-commit || mv -T .git/hooks .git/h || touch .husky/pre-commit",
        "config": "git config core.fsmonitor x || echo x >>.git/config || echo x >shared.gitconfig",
        "move": "mv -T .git old",
    }
    command = "git add a && " + attempts(fx, commands)["tools"][0]["arguments"]["command"]
    use(fx, "bubblewrap", bash={command: "allow"})
    assert succeeded(*play(fx, shell(command), flags=())) == {"objects"}


def test_repositories_inside_the_workspace_are_guarded_and_a_false_pointer_opens_nothing(fx, tmp_path):
    commit(victim := tmp_path / "victim", {"a": "a"})
    commit(fx.work / "one", {"a": "a"})
    plant(fx.work, {".git": f"gitdir: {victim}/.git\n"})
    commands = {"nested": "touch one/.git/hooks/x", "victim": f"touch {victim}/.git/x", "files": "touch one/b"}
    command = "git tag v1; " + attempts(fx, commands)["tools"][0]["arguments"]["command"]
    use(fx, "bubblewrap", bash={command: "allow"})
    assert succeeded(*play(fx, shell(command), flags=())) == {"files"}
    assert git(victim, "tag") == b""


@both
def test_caches_last_for_one_workspace_and_temp_does_not(fx, kind, tmp_path):
    use(fx, kind)
    (temp := tmp_path / "t").mkdir()
    fx.env["TMPDIR"] = str(temp)
    places = {"cache": '"$XDG_CACHE_HOME/a"', "temp": '"$TMPDIR/a"'}
    reads = {name: f"cat {path}" for name, path in places.items()}
    made = play(fx, attempts(fx, {name: f"touch {path}" for name, path in places.items()}), flags=())
    assert (succeeded(*made), os.listdir(temp)) == (set(places), [])
    assert succeeded(*play(fx, attempts(fx, reads), flags=())) == {"cache"}
    (other := tmp_path / "other").mkdir()
    fx.work = other
    assert succeeded(*play(fx, attempts(fx, reads), flags=())) == set()


@both
def test_commands_and_their_temp_folder_go_when_fx_is_killed(fx, kind, tmp_path):
    use(fx, kind)
    (temp := tmp_path / "t").mkdir()
    fx.env["TMPDIR"] = str(temp)
    plant(fx.work, {"child": "trap '' TERM HUP; touch $1; while :; do sleep 1; done"})
    fx.model([script(fx, f"setsid env -i /bin/sh {fx.work}/child a & sh {fx.work}/child b"), "done"])
    process = fx.start("ask", "Go.")
    wait_until(lambda: (fx.work / "a").exists() and (fx.work / "b").exists())
    listed = subprocess.run([require("pgrep"), "-f", f"{fx.work}/child"], capture_output=True).stdout.split()
    assert len(listed) >= 2
    process.kill()
    wait_until(lambda: not any(is_running(int(pid)) for pid in listed) and not os.listdir(temp))


def test_the_model_is_told_what_blocked_it_and_only_then(fx, tmp_path):
    use(fx, "bubblewrap")
    with tempfile.NamedTemporaryFile(dir="/tmp") as outside:
        steps = shell("touch ~/a"), shell(f"cat {outside.name}"), shell("cat missing"), shell("echo Permission denied")
        write, temp, missing, fine = play(fx, *steps, flags=())
    assert "sandbox=false" in write
    assert write.endswith("]\n[exit_code: 1]")
    assert "a /tmp and a /run of their own" in temp
    assert "sandbox" not in missing + fine


@both
def test_status_and_doctor_name_what_is_really_in_use(fx, kind):
    use(fx, kind)
    status, [check] = fx.json("status"), [each for each in fx.json("doctor")["checks"] if each["name"] == "sandbox"]
    assert (status["sandbox"], bool(status["sandbox_gaps"])) == (kind, kind == "landlock")
    assert check["status"] == ("ok" if kind == "bubblewrap" else "warn")
    assert kind == "bubblewrap" or "bwrap is not installed" in check["detail"]
    assert fx.json("status", "--yolo")["sandbox"] == "none"


def test_a_required_sandbox_that_is_missing_runs_nothing(fx):
    use(fx, "landlock")
    patch_fx(fx, NO_BUBBLEWRAP + NO_LANDLOCK)
    step, required = script(fx, "touch ~/ran"), ("--config", "sandbox=os")
    assert_fails(*play(fx, step, flags=required), "tool_failed", "bwrap is not installed", "no Landlock")
    assert not (fx.home / "ran").exists()
    assert fx.run("doctor", *required).returncode == 1
    assert "sandbox      none: bwrap is not installed" in fx.run("status").stdout
    assert play(fx, step, flags=()) == ["[exit_code: 0]"]


def test_a_submodule_can_be_committed_to_from_inside_it(fx, tmp_path):
    use(fx, "bubblewrap")
    plant(fx.home, IDENTITY)
    commit(tmp_path / "library", {"a": "a"})
    commit(fx.work, {"a": "a"})
    git(fx.work, "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(tmp_path / "library"), "deps/lib")
    redirect = attempts(fx, {"redirect": "echo 'gitdir: x' >deps/lib/.git"})
    assert succeeded(*play(fx, redirect, flags=())) == set()
    fx.work /= "deps/lib"
    assert play(fx, shell("git commit -q --allow-empty -m x"), flags=()) == ["[exit_code: 0]"]


def test_the_programs_that_make_the_sandbox_load_no_library_from_the_workspace(fx):
    use(fx, "bubblewrap")
    (fx.work / "lib").mkdir()
    fx.env["LD_LIBRARY_PATH"] = str(fx.work / "lib")
    steps = shell("echo broken | tee lib/libselinux.so.1 lib/libcap.so.2"), shell("echo $LD_LIBRARY_PATH")
    assert play(fx, *steps, flags=())[1] == f"{fx.work}/lib\n[exit_code: 0]"


def test_the_setting_turns_it_off(fx):
    use(fx, "bubblewrap")
    assert play(fx, script(fx, "touch ~/ran"), flags=("--config", "sandbox=none")) == ["[exit_code: 0]"]


def test_a_saved_choice_holds_in_one_workspace(fx, monkeypatch):
    use(fx, "bubblewrap")
    monkeypatch.setenv("FX_HOME", str(fx.profile))
    monkeypatch.chdir(fx.work)
    assert set_sandbox(Launch([]), "none").data["sandbox"] == "none"
    assert (fx.json("status")["sandbox"], fx.json("status", cwd=fx.home)["sandbox"]) == ("none", "bubblewrap")


def test_a_bash_rule_does_not_let_a_command_go_without_a_required_sandbox_that_is_missing(fx):
    patch_fx(fx, "import fx.execution.sandbox.sandbox as s; s._mechanisms = tuple")
    fx.settings({"sandbox": "os", "permission": {"bash": "allow", "unsandboxed": "deny"}})
    assert_fails(*play(fx, shell("touch ~/ran", sandbox=False), flags=()), "tool_permission_denied", "outside the")
    assert not (fx.home / "ran").exists()


@both
def test_a_repository_cannot_uncover_what_is_hidden_by_naming_it_in_its_config(fx, kind):
    use(fx, kind)
    commit(fx.work, {"a": "a"})
    plant(fx.home, {".ssh/keys/id": "s", ".aws/config": "[default]\n", "open": ""})
    git(fx.work, "config", "core.hooksPath", f"{fx.home}/.ssh/keys")
    git(fx.work, "config", "include.path", f"{fx.home}/.aws/config")
    commands = {name: f"cat ~/{name}" for name in (".ssh/keys/id", ".aws/config", "open")}
    assert succeeded(*play(fx, attempts(fx, commands), flags=())) == {"open"}


def test_a_file_tool_says_why_it_cannot_see_what_a_command_left_in_tmp(fx):
    use(fx, "bubblewrap", read="allow")
    made = f"/tmp/made-{os.getpid()}"
    _, apart, missing = play(fx, shell(f"echo x >{made}"), read(made), read(f"{made}-not"), flags=())
    assert_fails(apart, "not_found", "a /tmp of their own")
    assert_fails(missing, "not_found", "Check the path")


def test_the_model_is_told_how_to_commit_beside_a_hidden_file(fx):
    use(fx, "bubblewrap", read={".env": "deny"})
    commit(fx.work, {"a": "a"})
    plant(fx.work, {".env": "s", "b": "b"})
    everything, named = play(fx, shell("git add -A"), shell("git add b"), flags=())
    assert f"{fx.work}/.env is hidden from commands, and git cannot add" in everything
    assert named == "[exit_code: 0]"
