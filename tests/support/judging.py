"""Asks the gate's parts about a command, without running it."""

from fx.execution.terms import Command
from fx.permissions.gate import verdict_on
from fx.permissions.policy import Policy
from fx.permissions.shell.needs import judge
from fx.workspace.paths import Workspace
from support.tool_calls import git, plant


def policy(place, *rule_sets):
    return Policy(Workspace(str(place.work)), rule_sets)


def judged(place, text, rules=(), *, enforced="none", **asked):
    return judge(Command(text, str(place.work), **asked), policy(place, rules), enforced)


def step(judgement, mode="auto"):
    steps = {verdict_on(need, mode) for need in judgement.needs}
    return next(step for step in ("deny", "ask", "review", "allow") if step in steps)


def commit(folder, files):
    """Make the folder a repository if it is none, and commit these files."""
    plant(folder, files)
    git(folder, "init", "-qb", "main")
    git(folder, "add", *files)
    git(folder, "-c", "user.name=T", "-c", "user.email=t@example.com", "commit", "-qm", "Add")
