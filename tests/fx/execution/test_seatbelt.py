"""The text of the profile. Nothing here runs it."""

import re

from fx.execution.sandbox.layout import Layout
from fx.execution.sandbox.seatbelt import arguments

ODD = '/w/a") (allow default) ("'
LAYOUT = Layout(
    writable=("/w", "/w/.git"),
    read_only=("/w/.git/hooks", "/home/.fx/skills", "/scratch"),
    hidden=("/home/.fx", "/w/conf/.env", ODD),
    temp="/scratch/temp",
)


def rules(layout):
    _, flag, profile, *definitions, end = arguments(layout)
    assert (flag, end) == ("-p", "--")
    paths = dict(each.removeprefix("-D").split("=", 1) for each in definitions)
    found = re.findall(r'\((allow|deny) ([^(]*) \((subpath|literal) \(param "(\w+)"\)\)\)', profile)
    return profile, [(verdict, operations.split(), how, paths[name]) for verdict, operations, how, name in found]


def allows(operation, path):
    """As Seatbelt decides: the last rule that matches."""
    verdict = "allow" if operation.startswith("file-read") else "deny"
    for said, operations, how, target in rules(LAYOUT)[1]:
        covers = path == target or (how == "subpath" and path.startswith(f"{target}/"))
        if covers and any(operation.startswith(each.rstrip("*")) for each in operations):
            verdict = said
    return verdict == "allow"


def test_the_deeper_path_decides():
    paths = ["/w/a", "/w/.git/index", "/scratch/temp/a", "/w/.git/hooks/a", "/scratch/a", "/home/a", "/w/conf/.env"]
    assert [path for path in paths if allows("file-write-data", path)] == paths[:3]
    paths = ["/home/a", "/home/.fx/skills/a", "/w/.git/hooks/a", "/home/.fx/settings.json", "/w/conf/.env", ODD]
    assert [path for path in paths if allows("file-read-data", path)] == paths[:3]
    assert [path for path in ("/w/a", "/w/.git", "/w/conf") if allows("file-write-unlink", path)] == ["/w/a"]


def test_it_denies_by_default_and_no_path_is_part_of_its_text():
    profile, _ = rules(LAYOUT)
    assert profile.startswith("(version 1)\n(deny default)\n")
    assert "allow default" not in profile
    assert "/w" not in profile
    bare = re.sub(r'"[^"]*"', "", profile)
    assert bare.count("(") == bare.count(")")


def test_only_loopback_is_open_until_the_network_is_asked_for():
    remotes = [
        re.findall(r'remote ip "(.*?)"', rules(Layout(writable=(), temp="/t", network=network))[0])
        for network in (False, True)
    ]
    assert remotes == [["localhost:*"], ["localhost:*", "*:*"]]
