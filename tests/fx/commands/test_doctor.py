import json


def checks(data):
    return {check["name"]: check["status"] for check in data["checks"]}


def test_a_sound_set_up_passes_without_a_request_or_a_write(fx):
    server = fx.model([])
    fx.env["PATH"] = str(fx.work)
    done = fx.run("doctor", "--json", "--config", "context_window=65536", "--config", "sandbox=none")
    data = json.loads(done.stdout)
    sound = dict.fromkeys(("workspace", "config", "auth", "startup", "state", "session", "sessions"), "ok")
    assert checks(data) == sound | {"git": "warn", "gh": "warn", "sandbox": "ok"}
    assert (done.returncode, data["ok_count"], data["warn_count"], data["fail_count"]) == (0, 8, 2, 0)
    assert (data["model"], data["workspace"], data["permission_mode"]) == ("mock", str(fx.work), "auto")
    assert server.requests == server.others == []
    assert not fx.profile.exists()


def test_with_no_model_it_fails(fx):
    done = fx.run("doctor")
    assert done.returncode == 1
    assert "fail  auth       No model is set up." in done.stdout


def test_broken_settings_do_not_stop_the_other_checks(fx):
    fx.settings('{"model": "m",}')
    fx.profile.chmod(0o777)
    found = checks(fx.json("doctor"))
    assert [found[name] for name in ("config", "auth", "state", "sessions")] == ["fail", "warn", "warn", "ok"]


def test_a_profile_that_is_not_a_folder_fails(fx):
    fx.profile.write_text("")
    assert checks(fx.json("doctor"))["state"] == "fail"
