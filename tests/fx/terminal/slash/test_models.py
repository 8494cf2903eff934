import re

from support.fx import call
from support.oauth import CLIENT, approve, visit
from support.shell import DOWN, ENTER, ESC, ctrl
from support.slash import Slash, saved

KEY = "a-very-secret-key"
THINKER = {
    "id": "thinker",
    "reasoning_efforts": [{"value": "low"}, {"value": "high"}],
    "additional_speed_tiers": ["fast"],
}
PLAIN = {"id": "plain", "supported_reasoning_levels": [], "additional_speed_tiers": []}
CATALOG = {"/v1/models": {"data": [THINKER, PLAIN, {"id": "mock"}]}}


def test_the_picker_saves_a_model_its_effort_and_its_speed_and_outranks_the_flags(fx):
    server = fx.model(["One.", "Two."], pages=CATALOG)
    with Slash(fx, "--model", "mock") as shell:
        shell.ready().type("my draft" + ctrl("p"))
        shell.wait_selected("mock")
        shell.type("think" + ENTER)
        shell.page("Effort for thinker")
        shell.type(ESC)
        shell.wait_closed()
        shell.wait_draft("my draft")
        assert not (fx.profile / "settings.json").exists()

        shell.type(ctrl("p"))
        shell.page("Models of")
        shell.type("think" + ENTER)
        shell.page("Effort for thinker")
        shell.type(DOWN + DOWN + ENTER)
        shell.page("Speed for thinker")
        shell.type(DOWN + ENTER)
        shell.wait_for("fx now uses thinker, effort high, fast.")
        assert "In later runs: FX_MODEL overrides the model" in shell.text and shell.draft == "my draft"
        assert saved(fx) == {"models": {server.url[7:]: "thinker"}, "effort": "high", "fast_mode": True}
        shell.turn("", "One.")
        assert "thinker" in shell.status

        shell.run("/effort huge", "thinker takes one of: auto, low, high. Use: /effort")
        shell.run("/effort low", "fx now uses thinker, effort low, fast.")
        shell.run("/ultrafast on", "thinker has no ultrafast tier")
        shell.run("/fast maybe", "Use: /fast [on|off]")
        shell.run("/fast", "fx now uses thinker, effort low.")
        shell.run("/fast on", "fx now uses thinker, effort low, fast.")
        shell.run("/model plain", "fx now uses plain.")
        shell.run("/effort", "plain takes no effort level")
        shell.turn("Again", "Two.")
        shell.send("/models unlisted")
        shell.wait_selected("Not in the list")
        shell.type(ENTER)
        shell.wait_for("fx now uses unlisted.")
    assert [(each.json["model"], each.json.get("reasoning_effort")) for each in server.requests] == [
        ("thinker", "high"),
        ("plain", None),
    ]
    assert (saved(fx)["effort"], saved(fx)["fast_mode"]) == ("auto", False)


def test_a_first_run_goes_through_set_up_and_its_recording_holds_no_key(fx, serve):
    refusal = {"status": 401, "text": f"The key {KEY}-old is wrong."}
    server = serve([refusal, call("ready"), "Hello."], models=["only"])
    fx.env["FX_RECORD"] = str(tape := fx.home / "first.cast")
    with Slash(fx) as shell:
        for question, answer in [
            ("Which provider?", "other"),
            ("Its base URL", f"{server.url}/v1"),
            ("Which protocol?", ""),
            ("A name for it", "box"),
            ("API key", f"{KEY}-old"),
            ("Which model?", ""),
            ("API key (not shown):", KEY),
        ]:
            shell.wait_for(question)
            shell.send(answer)
        shell.wait_for("fx now uses only on box.")
        shell.turn("Hi", "Hello.")
        assert KEY.encode() not in shell.received
        shell.type(KEY)
        shell.wait_draft(KEY)
        shell.type(ctrl("u"))
        shell.run("/logout", "The key of box is forgotten")
        shell.wait_for("needs an API key")
        shell.send("Still there?")
        shell.wait_for("/setup")
    assert [each.headers["authorization"] for each in server.requests] == [f"Bearer {KEY}-old", *[f"Bearer {KEY}"] * 2]
    assert "Which provider?" in tape.read_text() and KEY[:8] not in tape.read_text()


def test_set_up_can_be_skipped_and_a_plan_signed_in_to_and_out_of(fx, oauth, serve):
    other = serve(["From the box."])
    box = {"protocol": "openai-chat-completions", "base_url": f"{other.url}/v1", "auth": {"type": "none"}}
    fx.settings({"provider": "grok", "providers": {"box": box}, "models": {"box": "small"}})
    fx.env |= {"FX_SKIP_ONBOARDING": "1", "FX_GROK_ISSUER": oauth.url, "FX_GROK_CLIENT_ID": CLIENT}
    fx.env |= {"FX_GATEWAY_BASE_URL": oauth.url, "AI_GATEWAY_API_KEY": "a-key"}
    oauth.answers["/v1/credits"] = [(200, {"balance": "12.5"})]
    with Slash(fx, columns=500) as shell:
        shell.wait_for("needs a sign-in")
        assert "Which provider?" not in shell.text
        shell.run("/balance", "$12.50")
        shell.run("/fast", "No model is set up yet")
        shell.run("/login nobody", "Use: /login [vercel|codex|grok]")
        shell.run("/login grok", "paste the address")
        assert visit(approve(re.search(rf"{oauth.url}\S+", shell.text)[0]))[0] == 200
        shell.wait_for("You are signed in to Grok")
        shell.run("/provider nowhere", "The providers are box, ")
        shell.run("/provider box", "fx now uses small on box.")
        shell.run("/logout grok", "You are signed out of Grok")
        shell.turn("Hi", "From the box.")
        shell.run("/setup", "Which provider?")
        shell.type(ESC)
        shell.wait_gone("Which provider?")
    assert saved(fx)["provider"] == "box"
