import json
import stat

from fx.config.redaction import Redactor

KEY = "the-key-in-use-4f9a"


def test_the_log_is_kept_only_on_request_and_holds_no_key_and_no_prompt(fx):
    fx.model(
        ["One.", {"status": 500, "text": f"No luck with {KEY}", "headers": {"retry-after": "0"}}, "Two.", "Three."]
    )
    fx.env |= {"FX_API_KEY": KEY, "FX_TRACE": "0"}
    fx.run("ask", "Go.")
    assert not (fx.profile / "logs").exists()

    fx.env["FX_TRACE_LOG"] = str(log := fx.home / "new/debug.log")
    assert fx.run("ask", "A private prompt.").stdout == "Two.\n"
    lines = [json.loads(line) for line in log.read_text().splitlines()]
    assert [line["status"] for line in lines if line["type"] == "transport.response"] == [500, 200]
    assert "No luck" in log.read_text() and KEY not in log.read_text() and "private" not in log.read_text()
    assert stat.S_IMODE(log.stat().st_mode) == 0o600

    fx.env["FX_TRACE_LOG"] = str(fx.home)
    done = fx.run("ask", "Go.")
    assert (done.stdout, done.stderr.count("The trace log cannot be written")) == ("Three.\n", 1)


def test_secrets_are_masked_by_name_by_form_and_in_pieces(monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "correct-horse-battery")
    monkeypatch.setenv("SSH_KEY", "/home/someone/.ssh/id")
    redact = Redactor(lambda: [KEY, "short"])
    for before, secret, after in [
        ("is ", "correct-horse-battery", "."),
        ("┃ ", KEY[:9], "\x1b[0m"),
        ("", KEY[-8:], " and so on"),
        ("\x1b[2m", f"ghp_{'a' * 30}", ""),
        ("Authorization: Bearer ", "abcdefgh.12345678", "\n"),
        ("postgres://", "me:pw", "@db/x"),
    ]:
        assert redact(before + secret + after) == before + "*" * len(secret) + after
    plain = "a short task-with-a-long-name in /home/someone/.ssh/id at http://localhost:80/a@b"
    assert redact(plain) == plain
