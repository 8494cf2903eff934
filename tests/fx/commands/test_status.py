import libfx

HOSTED = {"protocol": "openai-chat-completions", "auth": {"type": "bearer", "env": "MY_KEY"}}


def test_status_shows_what_a_run_would_use_and_never_the_key(fx):
    server = fx.model([])
    fx.env["FX_API_KEY"] = "a-very-secret-key"
    fx.settings({"max_agent_steps": 7, "sandbox": "none"})
    assert fx.json("status", "--ask") == {
        "kind": "status",
        "model": "mock",
        "model_source": "environment",
        "base_url": f"{server.url}/v1",
        "provider": server.url.removeprefix("http://"),
        "auth": "FX_API_KEY",
        "auth_refreshable": False,
        "effort": "auto",
        "fast_mode": False,
        "ultrafast_mode": False,
        "context_window": 32768,
        "update_channel": "stable",
        "build_channel": "stable",
        "build_revision": libfx.__version__,
        "permission_mode": "ask",
        "sandbox": "none",
        "sandbox_setting": "none",
        "sandbox_gaps": [],
        "workspace": str(fx.work),
        "history_turns": 0,
        "session_permission_grants": 0,
        "agent_step_limit": 7,
    }
    text = fx.run("status").stdout
    assert "mock (from the environment)" in text
    assert "secret" not in text
    assert server.requests == server.others == []


def test_with_no_model_status_says_how_to_get_one(fx):
    done = fx.run("status")
    assert done.returncode == 0
    assert "--base-url" in done.stdout


def test_a_missing_key_is_named_beside_its_model(fx, serve):
    server = serve([])
    fx.settings({"model": "big", "providers": {"hosted": HOSTED | {"base_url": f"{server.url}/v1"}}})
    status, ask = fx.json("status"), fx.json("ask", "Go.")
    assert (status["model"], status["auth"]) == ("big", "missing")
    assert "Set MY_KEY" in status["auth_help"]
    assert (ask["error"], ask["auth_failure"]) == ("MissingCredentials", {"message": status["auth_help"]})
    assert server.requests == []
