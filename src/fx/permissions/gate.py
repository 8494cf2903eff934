"""Decides whether a call runs, is refused, is reviewed or is put to the user."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

from msgspec import Struct, field

import libfx
from fx.config.rules import PERMISSIONS, Rule
from fx.config.settings import Mode, Settings
from fx.execution.terms import UNCHECKED, Command, Enforcement, Terms
from fx.permissions import denials
from fx.permissions.access import Need
from fx.permissions.consent import Consents, grant_for
from fx.permissions.questions import Asker, Question, approval_with
from fx.workspace.paths import Workspace
from libfx.host import Approval, Denial, GateRequest, skill_path, to_json

if TYPE_CHECKING:
    from fx.permissions.policy import Policy
    from fx.permissions.shell.needs import Judged

Verdict = Literal["allow", "review", "ask", "deny"]


def verdict_on(need: Need, mode: Mode, *, remembered: str | None = None, granted: bool = False) -> Verdict:
    """Decide one need. The checks are in order of precedence."""
    if mode == "yolo" and need.otherwise != "required":
        return "allow"
    if need.otherwise == "closed" or need.rule == "deny" or remembered == "deny":
        return "deny"
    if remembered == "allow" or granted:
        return "allow"
    if need.rule:
        return need.rule
    if need.otherwise == "free" or (need.otherwise == "auto" and mode == "auto"):
        return "allow"
    return "review" if need.otherwise == "review" and mode == "auto" else "ask"


class GateServices(Struct, kw_only=True):
    """What all the gates of one agent share."""

    asker: Asker | None
    """With None, nothing ever waits for the user."""
    settings: Callable[[Workspace], Settings]
    reload: Callable[[], None]
    """Makes `settings` read the file again."""
    hosted: frozenset[str] = frozenset()
    """The tools of a program that embeds fx, which say for themselves when they need approval."""
    reviewer: str | None = None
    """The provider's own choice of a model for reviews."""
    consents: Consents = field(default_factory=Consents)
    asking: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Held while the user is asked, so that questions come one at a time."""


class Gate:
    """For the turns that began in one workspace and mode."""

    def __init__(
        self, services: GateServices, workspace: Workspace, mode: Mode, enforced: Callable[[], Enforcement]
    ) -> None:
        self._services = services
        self._workspace = workspace
        self._first_mode = mode
        self._enforced = enforced
        self._cached_policy: tuple[Settings, Policy] | None = None
        self._unreviewed: dict[tuple[str, str], Terms] = {}
        """By session and call: the terms of each command that was allowed with no review and no question."""

    @property
    def policy(self) -> "Policy":
        settings = self._services.settings(self._workspace)
        if self._cached_policy is None or self._cached_policy[0] is not settings:
            from fx.permissions.policy import Policy

            self._cached_policy = settings, Policy(self._workspace, [layer.rules for layer in settings.layers])
        return self._cached_policy[1]

    def mode(self, session: str) -> Mode:
        return self._services.consents.mode(session, self._first_mode)

    def offers(self, tool: str) -> bool:
        return self._first_mode == "yolo" or not self.policy.denies_all(PERMISSIONS.get(tool, tool))

    def offers_skill(self, skill: libfx.Skill) -> bool:
        if self._first_mode == "yolo" or not ((policy := self.policy).restricts("skill") or policy.restricts_reading):
            return True
        from fx.permissions.calls import rule_for_skill

        return rule_for_skill(skill.name, skill.location, policy) != "deny" and policy.may_read(skill_path(skill))

    def may_show(self, session: str, path: str) -> bool:
        """Whether a call that was allowed may show what this file holds."""
        return self.mode(session) == "yolo" or self.policy.may_show(path)

    def may_follow(self, session: str, domain: str) -> bool:
        """Whether a fetch that was allowed may be redirected there."""
        return self.mode(session) == "yolo" or self.policy.on_name("web_fetch", domain) in (None, "allow")

    def withheld(self, session: str, folder: str, paths: list[str]) -> set[str]:
        """Which of a folder's files, given by their relative paths, `may_show` is false for."""
        return set() if self.mode(session) == "yolo" else self.policy.withheld(folder, paths)

    async def __call__(self, request: GateRequest) -> Denial | Approval | None:
        if self.mode(request.session_id) == "yolo" and request.name not in self._services.hosted:
            return None
        try:
            needs, terms = await self._needs(request)
        except (ValueError, OSError) as error:
            return Denial("policy_denied", f"The path cannot be resolved: {error}.", "Correct it, and call again.")
        from fx.permissions.remembered import recall

        remembered = recall(request.memos, request.name, request.input, self._workspace)
        held = self._held(request.session_id, needs, remembered)
        if denied := next((need for need, verdict in held.items() if verdict == "deny"), None):
            return denials.by_policy(denied, remembered=remembered == "deny")
        if held:
            return await self._settle(request, held, terms)
        if terms:
            self._unreviewed[request.session_id, request.call_id] = terms
        return None

    async def terms(self, ctx: libfx.ToolContext, command: Command) -> Terms:
        """How to run a command that has passed the gate, in this process or in one that has died.

        A command that was allowed unreviewed keeps the terms that it was judged on, whatever has changed on the disk
        since. For any other, they are worked out now, from its arguments alone.
        """
        judged = self._unreviewed.pop((ctx.session_id, ctx.call_id), None)
        if self.mode(ctx.session_id) == "yolo":
            return UNCHECKED
        return judged or (await self._judge(command)).terms

    async def _needs(self, request: libfx.PermissionRequest) -> tuple[list[Need], Terms | None]:
        """What the call needs, and the terms that it would run on if it is a command."""
        from fx.permissions import calls

        if request.name in self._services.hosted:
            return [await calls.need_of_hosted(request, self.policy)], None
        if request.name.startswith("connector_"):
            return [calls.need_of_connector(request.tool, self.policy)], None
        input = request.input
        if request.name != "shell":
            return calls.needs_of(request.name, input, self.policy), None
        cwd = self._workspace.resolve(input.get("cwd") or ".")
        if input.get("action", "run") != "run":
            return calls.needs_of_job(input, self.policy), None
        text = input.get("command") or ""
        command = Command(text, cwd, network=bool(input.get("network")), sandbox=input.get("sandbox") is not False)
        judged = await self._judge(command)
        return judged.needs, judged.terms

    async def _judge(self, command: Command) -> "Judged":
        def work(policy: "Policy") -> "Judged":
            from fx.permissions.shell.needs import judge

            return judge(command, policy, self._enforced())

        return await asyncio.to_thread(work, self.policy)

    def _held(self, session: str, needs: list[Need], remembered: str | None = None) -> dict[Need, Verdict]:
        """The needs that are not simply allowed."""
        mode = self.mode(session)
        consent = self._services.consents.of_user(session)
        verdicts = {}
        for need in needs:
            granted = bool(consent.grants) and consent.has(grant_for(need, self._workspace))
            verdicts[need] = verdict_on(need, mode, remembered=remembered, granted=granted)
        return {need: verdict for need, verdict in verdicts.items() if verdict != "allow"}

    async def _settle(
        self, request: libfx.PermissionRequest, held: dict[Need, Verdict], terms: Terms | None
    ) -> Denial | Approval | None:
        """Have the call reviewed, if that is enough for all that holds it. Else, or on a caution, ask the user."""
        needs = list(held)
        caution = ""
        if "ask" not in held.values():
            caution = await self._review(request, needs, terms)
            if not caution:
                return None
        if self._services.asker is None:
            return denials.by_review(caution) if caution else denials.nobody_to_ask(needs)
        async with self._services.asking:
            needs = list(self._held(request.session_id, needs))
            if not needs:  # The answer to an earlier question has covered it.
                return None
            question = Question(request, needs, [grant_for(need, self._workspace) for need in needs], caution)
            answer = await self._services.asker(question)
        if answer.choice == "no":
            return denials.by_user(answer.note)
        if answer.choice == "session":
            self._services.consents.of_user(request.session_id).grants += question.grants
        elif answer.choice == "workspace" and question.offers_network:
            from fx.config.rule_edits import save_rule

            await asyncio.to_thread(save_rule, Rule("network", "*", "allow"), self._workspace.root)
            self._services.reload()
        return approval_with(answer.note) if answer.note else None

    async def _review(self, request: libfx.PermissionRequest, needs: list[Need], terms: Terms | None) -> str:
        """Why the reviewer holds the call, or "" if it clears it. A call is reviewed only once in a turn."""
        from fx.permissions.review import ReviewFailed, confinement, review

        cautions = self._services.consents.of(request.session_id).cautions_in(request.message_id)
        action = ascii([need.access for need in needs])
        if request.name != "shell":  # A command is in its access, and its other arguments change nothing.
            action += to_json(request.input)
        if action not in cautions:
            model = self._services.settings(self._workspace).review_model or self._services.reviewer
            limits = confinement(terms, self._enforced()) if terms else None
            try:
                if not (caution := await review(request, needs, limits, self.policy, model)):
                    return ""
            except ReviewFailed as error:
                return f"The review could not be done: {error}."
            cautions[action] = caution
        return cautions[action]
