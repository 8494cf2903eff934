"""Has a model look at one call. Anything short of a plain "clear" holds it."""

import itertools
import os
import re
from collections.abc import Sequence

import libfx
from fx.execution.terms import Enforcement, Terms
from fx.permissions.access import Need
from fx.permissions.policy import Policy
from libfx.host import REPORT_MARK, abridge, one_line, to_json, well_formed

SECONDS = 30
ATTEMPTS = 2
MAX_ACTION_BYTES = 32 * 1024


class ReviewFailed(Exception):
    pass


async def review(
    request: libfx.PermissionRequest, needs: Sequence[Need], limits: str | None, policy: Policy, model: str | None
) -> str | None:
    """The reviewer's caution, or None if it clears the call. Raises ReviewFailed."""
    if len(to_json(request.input)) > MAX_ACTION_BYTES:
        raise ReviewFailed("the call is too long to be shown whole")
    with open(os.path.join(os.path.dirname(__file__), "review.md"), encoding="utf-8") as file:
        instructions = file.read()
    case = _case(request, needs, limits, policy)
    problem = ""
    for _ in range(ATTEMPTS):
        try:
            reply = await request.ask_model(case, instructions=instructions, model=model, timeout=SECONDS)
        except libfx.FxError as error:
            problem = one_line(str(error), 200).removesuffix(".")
            continue
        if re.fullmatch(r"[\s*`]*clear[\s*`.]*", reply, re.IGNORECASE):
            return None
        if caution := re.search(r"\bcaution\b[\s*`:.-]*(.*)", reply, re.IGNORECASE):
            return one_line(caution[1], 400) or "It gave no reason."
        problem = "the reviewer answered neither clear nor caution"
    raise ReviewFailed(problem)


def confinement(terms: Terms, enforced: Enforcement) -> str:
    """What confines a command, in words for the reviewer.

    Its arguments do not tell: the machine may have no sandbox, and a rule may have opened the network.
    """
    if not terms.sandboxed or enforced == "none":
        return "None. It has the network, and all of the developer's rights."
    git = "writable" if terms.git_writable or enforced != "full" else "read-only"
    return f"It can write only in the workspace. .git is {git}. The network is {'on' if terms.network else 'off'}."


def _case(request: libfx.PermissionRequest, needs: Sequence[Need], limits: str | None, policy: Policy) -> str:
    """What the reviewer is shown. The agent's own words are left out, so that it cannot argue its case."""
    # What a subagent is told comes from a model, and so does what it reports.
    history = (request.lineage and request.lineage[0].history) or request.history
    asked = [each.text for each in history if each.role == "user" and not each.text.startswith(REPORT_MARK)]
    latest = itertools.takewhile(lambda message: message.role != "user", reversed(request.history))
    output = [message.text for message in latest if message.role == "tool"][:6]
    action = {"tool": request.name, "arguments": request.input}
    if limits:
        action["confinement"] = limits
    if all(need.access.permission == request.name for need in needs):
        action["description"] = abridge(request.tool.description, 1000)
    return to_json(
        {
            "user_requests": [abridge(text, 3000) for text in asked[:1] + asked[1:][-4:]],
            "recent_tool_output": [abridge(text, 1500) for text in reversed(output)],
            "workspace": [well_formed(folder) for folder in policy.workspace.folders],
            "closed_files": [rule.pattern for rule in policy.rules("read") if rule.action != "allow"],
            "held_because": [well_formed(f"{one_line(str(need.access), 200)}: {need.reason}") for need in needs],
            "action": action,
        }
    )
