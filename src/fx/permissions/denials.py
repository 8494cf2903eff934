"""What the model is told about a call that did not run."""

from collections.abc import Sequence

import libfx
from fx.permissions.access import Need
from libfx.host import Denial, one_line


def by_policy(need: Need, *, remembered: bool) -> Denial:
    what = one_line(str(need.access), 200)
    if need.otherwise == "closed":
        return Denial("policy_denied", f"No tool may {what}: {need.reason}.")
    if remembered:
        return Denial("policy_denied", "The user has denied exactly this call for this session.")
    return Denial("policy_denied", f"The user's rules do not let you {what}.")


def by_user(note: str) -> Denial:
    if note:
        return Denial("user_denied", f"The user refused this call, and said: {note}", "Go on as the user says.")
    return Denial("user_denied", "The user refused this call.")


def by_review(caution: str) -> Denial:
    return Denial(
        "auto_denied",
        f"The call did not run: automatic review held it, and no user is here to approve it. {caution}",
        "Do not send it again or get the same effect another way. Take a step that avoids the risk, "
        "or finish what you can and tell the user what is left for them to do.",
    )


def nobody_to_ask(needs: Sequence[Need]) -> Denial:
    reason = f"\nIt is held because {needs[0].reason}." if needs[0].otherwise == "ask" else ""
    message = (
        f"Approval is needed to {one_line(str(needs[0].access), 200)}{reason}\n"
        "Nobody is here to give it (NonInteractivePermissionRequired). Run fx with a terminal as its input "
        "(under --json or --quiet, add --prompt-permissions), "
        "add a permission rule (see `fx help settings`), or pass --yolo to allow everything."
    )
    return Denial(
        "permission_required",
        "This call needs the user's approval, and nobody was there to give it. It did not run.",
        "If the user tells you to go on, send it again.",
        halt=libfx.ErrorInfo("PermissionRequired", message, "NonInteractivePermissionRequired"),
    )
