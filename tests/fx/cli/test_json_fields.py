"""Scripts read these fields, so none may go. Others may be added."""

import json

from fx.cli.dispatch import dispatch
from support.tool_calls import shell

SESSION = (
    "id title preview workspace_root origin_workspace_root created_at_ms updated_at_ms history_len "
    "conversation_language"
)
JOB = "id started_at_ms updated_at_ms pid command cwd log_path state server_url diagnostic"
TOTALS = "total_tokens input_tokens output_tokens cache_read_tokens cache_write_tokens reasoning_tokens request_count"
FIELDS = {
    ("status", "status"): {
        "": "model model_source update_channel build_channel build_revision auth auth_refreshable permission_mode "
        "sandbox workspace history_turns session_permission_grants agent_step_limit"
    },
    ("doctor", "doctor"): {
        "": "ok_count warn_count fail_count workspace model auth auth_refreshable permission_mode agent_step_limit",
        "checks": "name status detail",
    },
    ("permissions", "permissions"): {
        "": "mode grant_count grant_scope runtime_grants_available rules_scope grants",
        "rules": "permission pattern action",
    },
    ("models", "models"): {"": "count shown_count more_count private_models_hidden ids", "models": "id source"},
    ("workspace add ../home", "workspace"): {
        "": "action changed primary_directory saved_suppressed limit path saved_changed runtime_changed "
        "launch_flag_can_restore",
        "additional_directories": "path saved command_line available active",
    },
    ("sessions", "sessions"): {"": "count", "sessions": SESSION},
    ("session last", "session_summary"): {"": SESSION},
    ("session {id}", "session_detail"): {"": SESSION, "history": "kind user assistant execution"},
    ("session recover {id}", "session_recovery"): {"": "source_id recovered_id status history_turns"},
    ("background", "background"): {"": "count", "records": JOB},
    ("background last", "background_detail"): {"": f"{JOB} expect_url exit_code"},
    ("usage", "usage"): {
        "": "schema_version period snapshot_time_ms window_start_ms completeness",
        "coverage": "status started_at_ms full_window",
        "totals": f"{TOTALS} spend",
        "models": "model totals",
    },
}
RECOVERY = "state kind cause action required_action attempt attempt_limit delay_seconds durable message"


def test_each_report_has_its_fields(fx, monkeypatch, capfd):
    fx.settings({"sandbox": "none", "permission": {"bash": {"rm *": "deny"}}})
    fx.model([shell("sleep 300 &"), {"status": 500, "headers": {"retry-after": "0"}}, "Done."])
    asked = fx.json("ask", "--yolo", "Go.")
    assert asked["recovery"].keys() >= set(RECOVERY.split())
    monkeypatch.chdir(fx.work)
    monkeypatch.setattr("os.environ", fx.env)
    for (line, kind), parts in FIELDS.items():
        assert dispatch([*line.format(id=asked["session_id"]).split(), "--json"]) == 0
        data = json.loads(capfd.readouterr().out)
        assert data["kind"] == kind
        for key, fields in parts.items():
            part = data[key] if key else data
            assert (part[0] if isinstance(part, list) else part).keys() >= set(fields.split()), (line, key)
