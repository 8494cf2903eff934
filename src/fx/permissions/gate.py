"""Decides whether a call runs, is refused, is reviewed or is put to the user."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

from msgspec import Struct, field

import libfx
from fx.config.rules import PERMISSIONS, Rule
from fx.config.settings import MODES, Mode, Settings
from fx.execution.terms import UNCHECKED, Command, Enforcement, Terms
from fx.permissions import denials
from fx.permissions.access import Access, Need
from fx.permissions.consent import Consent, grant_for, recall
from fx.permissions.notes import NOTE_OPENING
from fx.permissions.questions import Asker, Question
from fx.workspace.paths import Workspace
from libfx.host import Approval, Denial, GateRequest, needs_approval, skill_path, to_json

if TYPE_CHECKING:
    from fx.permissions.policy import Policy
    from fx.permissions.shell.needs import Judged

Verdict = Literal["allow", "review", "ask", "deny"]


def verdict_on(need: Need, mode: Mode, *, remembered: str | None = None, granted: bool = False) -> Verdict:
    """The order in which everything has its say."""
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


class Desk(Struct, kw_only=True):
    """What all the gates of a process share. With no `asker`, nothing ever waits for the user."""

    asker: Asker | None
    settings: Callable[[Workspace], Settings]
    reload: Callable[[], None]
    """Has `settings` read the file again."""
    hosted: frozenset[str] = frozenset()
    """The tools of a program that embeds fx, which say for themselves when they need approval."""
    reviewer: str | None = None
    """The provider's own choice of a model for reviews."""
    consents: dict[str, Consent] = {}
    lineages: dict[str, dict[str, str | None]] = {}
    """By subagent: each session from the user's own down to it, with the mode that it was given."""
    asking: asyncio.Lock = field(default_factory=asyncio.Lock)

    def consent(self, session: str) -> Consent:
        return self.consents.get(session) or self.consents.setdefault(session, Consent())

    def place(self, request: libfx.PermissionRequest) -> None:
        """Note who is above the caller."""
        self.lineages[request.session_id] = {kin.session_id: kin.mode for kin in request.lineage}

    def top(self, session: str) -> Consent:
        """That of the user's own session, whose grants hold for its subagents too."""
        return self.consent(next(iter(self.lineages.get(session, ())), session))

    def mode(self, session: str, first: Mode) -> Mode:
        """A subagent's is the strictest along its lineage. `first` is what its turn began with."""
        mode = self.top(session).mode or first
        for id, given in self.lineages.get(session, {}).items():
            mode = next(each for each in MODES if each in (mode, given, self.consent(id).mode))
        return mode


class Gate:
    """For the turns that began in one workspace and mode."""

    def __init__(self, desk: Desk, workspace: Workspace, mode: Mode, enforced: Callable[[], Enforcement]) -> None:
        self._desk = desk
        self._workspace = workspace
        self._first_mode = mode
        self._enforced = enforced
        self._known: tuple[Settings, Policy] | None = None
        self._unreviewed: dict[tuple[str, str], Terms] = {}

    @property
    def policy(self) -> "Policy":
        settings = self._desk.settings(self._workspace)
        if self._known is None or self._known[0] is not settings:
            from fx.permissions.policy import Policy

            self._known = settings, Policy(self._workspace, [layer.rules for layer in settings.layers])
        return self._known[1]

    def mode(self, session: str) -> Mode:
        return self._desk.mode(session, self._first_mode)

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
        """Those of a folder's files, given by their relative paths, for which `may_show` is false."""
        return set() if self.mode(session) == "yolo" else self.policy.withheld(folder, paths)

    async def __call__(self, request: GateRequest) -> Denial | Approval | None:
        if self.mode(request.session_id) == "yolo" and request.name not in self._desk.hosted:
            return None
        try:
            needs, terms = await self._needs(request)
        except (ValueError, OSError) as error:
            return Denial("policy_denied", f"The path cannot be resolved: {error}.", "Correct it, and call again.")
        said = [recall(each, request.name, request.input, self._workspace) for each in request.memos]
        remembered = "deny" if "deny" in said else said[0]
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

        One that nobody looked at keeps the terms that it was judged on, whatever has changed on the disk
        since. Any other's are worked out now, from its arguments alone.
        """
        judged = self._unreviewed.pop((ctx.session_id, ctx.call_id), None)
        if self.mode(ctx.session_id) == "yolo":
            return UNCHECKED
        return judged or (await self._judge(command)).terms

    async def _needs(self, request: libfx.PermissionRequest) -> tuple[list[Need], Terms | None]:
        name, input = request.name, request.input
        if name in self._desk.hosted:
            tool = request.tool
            access = Access(name)
            rule = self.policy.on_name(name, "")
            if await needs_approval(tool, input):
                return [Need(access, rule, "required")], None
            is_free = tool.effect == "read" or tool.requires_approval is False
            return [Need(access, rule, "free" if is_free else "auto")], None
        if name.startswith("connector_"):
            from fx.permissions.calls import need_of_connector

            return [need_of_connector(request.tool, self.policy)], None
        if name != "shell":
            from fx.permissions.calls import needs_of

            return needs_of(name, input, self.policy), None
        cwd = self._workspace.resolve(input.get("cwd") or ".")
        if input.get("action", "run") == "run":
            asked = bool(input.get("network")), input.get("sandbox") is not False
            judged = await self._judge(Command(input.get("command") or "", cwd, *asked))
            return judged.needs, judged.terms
        chars = input.get("chars") or ""
        if input["action"] == "stop" or chars.strip("\x03\x04\x1b\r\n ") in ("", "q"):
            return [], None
        rule = self.policy.on_fragments(chars)
        return [Need(Access("bash", chars), rule, "review", "it types this into a program that is running")], None

    async def _judge(self, command: Command) -> "Judged":
        def work(policy: "Policy") -> "Judged":
            from fx.permissions.shell.needs import judge

            return judge(command, policy, self._enforced())

        return await asyncio.to_thread(work, self.policy)

    def _held(self, session: str, needs: list[Need], remembered: str | None = None) -> dict[Need, Verdict]:
        """The needs that are not simply allowed."""
        mode = self.mode(session)
        consent = self._desk.top(session)
        verdicts = {}
        for need in needs:
            granted = bool(consent.grants) and consent.has(grant_for(need, self._workspace))
            verdicts[need] = verdict_on(need, mode, remembered=remembered, granted=granted)
        return {need: verdict for need, verdict in verdicts.items() if verdict != "allow"}

    async def _settle(
        self, request: libfx.PermissionRequest, held: dict[Need, Verdict], terms: Terms | None
    ) -> Denial | Approval | None:
        """Have the call reviewed, if that is enough for all that holds it. Else, or on a caution, ask the user."""
        desk = self._desk
        needs = list(held)
        caution = ""
        if "ask" not in held.values() and not (caution := await self._review(request, needs, terms)):
            return None
        if desk.asker is None:
            return denials.by_review(caution) if caution else denials.nobody_to_ask(needs)
        async with desk.asking:
            if not (needs := list(self._held(request.session_id, needs))):  # An answer meanwhile has covered it.
                return None
            question = Question(request, needs, [grant_for(need, self._workspace) for need in needs], caution)
            answer = await desk.asker(question)
        if answer.choice == "no":
            return denials.by_user(answer.note)
        if answer.choice == "session":
            desk.top(request.session_id).grants += question.grants
        elif answer.choice == "workspace" and question.offers_network:
            from fx.config.rule_edits import save_rule

            await asyncio.to_thread(save_rule, Rule("network", "*", "allow"), self._workspace.root)
            desk.reload()
        return Approval(f"{NOTE_OPENING}{answer.note}]", {"noted": True}) if answer.note else None

    async def _review(self, request: libfx.PermissionRequest, needs: list[Need], terms: Terms | None) -> str:
        """Why the call is held, or nothing. To send it again in the same turn gets no second opinion."""
        from fx.permissions.review import ReviewFailed, confinement, review

        cautions = self._desk.consent(request.session_id).cautions_in(request.message_id)
        action = ascii([need.access for need in needs]) + (to_json(request.input) if request.name != "shell" else "")
        if action not in cautions:
            model = self._desk.settings(self._workspace).review_model or self._desk.reviewer
            limits = confinement(terms, self._enforced()) if terms else None
            try:
                if not (caution := await review(request, needs, limits, self.policy, model)):
                    return ""
            except ReviewFailed as error:
                return f"The review could not be done: {error}."
            cautions[action] = caution
        return cautions[action]
