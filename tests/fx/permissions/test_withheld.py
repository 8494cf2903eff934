import random

from fx.config.rules import Rule
from fx.permissions.policy import Policy
from fx.workspace.paths import Workspace

NAMES = [".env", ".ENV", "a", "ab.pem", "secrets", ".ssh", ".fx", "skills", "[x]", "ΑΣ"]
PIECES = [*NAMES, "*", "**", "?", "*.pem", ".e*", "a?.p*"]


def test_judging_many_files_at_once_agrees_with_judging_each(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("FX_HOME", raising=False)
    rng, hidden = random.Random(0), 0
    for _ in range(150):
        rules = []
        for _ in range(rng.randrange(4)):
            body = "/".join(rng.choices(PIECES, k=rng.randint(1, 2)))
            pattern = rng.choice(["", "", "./", "**/", "~/"]) + body + rng.choice(["", "", "/"])
            rules.append(Rule(rng.choice(["read", "grep", "*"]), pattern, rng.choice(["allow", "ask", "deny"])))
        policy = Policy(Workspace(str(tmp_path / rng.choice(["", "a"]))), [rules])
        folder = tmp_path / rng.choice(["", "a", "secrets"])
        paths = ["/".join(rng.choices(NAMES, k=rng.randint(1, 3))) for _ in range(40)]
        expected = {path for path in paths if not policy.may_show(f"{folder}/{path}")}
        assert policy.withheld(str(folder), paths) == expected, rules
        hidden += len(expected)
    assert hidden > 500
