"""`session rewind`, `/rewind`, `/undo` and `/redo`."""

import asyncio
from typing import Literal

from msgspec import Struct

import libfx
from fx.agent.rewinding import apply_rewind, store_rewind
from fx.agent.snapshotter import finish_rewinds
from fx.commands.dialog import Dialog
from fx.commands.report import Report
from fx.commands.rewind.outlook import Outlook, listed
from fx.commands.rewind.past import Past, open_past, quoted
from fx.workspace.snapshots.vault import Move, Step, Vault, open_vault
from fx.workspace.snapshots.versions import Change
from libfx.host import abridge, counted

Part = Literal["files", "conversation"]
PARTS: dict[str, Part] = {"files": "files", "conversation": "conversation"}
_CHOICES = {
    "yes": "The files and the conversation",
    "files": "The files only",
    "conversation": "The conversation only",
    "no": "Change nothing",
}
_DONE = {"restore": "restored", "merge": "restored", "recreate": "recreated", "delete": "deleted"}
_NOTE_BYTES = 2048


class _Plan(Struct):
    position: int
    """The place in the journal to go back to."""
    place: str
    """That place, in words."""
    prompts: int
    """How many prompts leave the conversation."""
    only: Part | None
    """What goes back, if not both."""
    prompt: str = ""
    undoes: Step | None = None
    changes: dict[bytes, Change] = {}
    outlook: Outlook | None = None
    """None if the files are to stay."""


async def rewind(
    durability: libfx.Durability,
    session: str,
    dialog: Dialog,
    turns: int | None,
    *,
    only: Part | None = None,
    is_confirmed: bool = False,
) -> Report:
    """Go back that many prompts, or with None to before the latest rewind. It first shows what it will do."""
    await finish_rewinds(durability, dialog.notify)
    async with open_past(durability, session, hold=True) as past:
        shown = await asyncio.to_thread(_look, past, turns, only)
        seen_to = past.timeline.position
    preview = "\n".join(_preview(past, shown))
    if not (is_confirmed or dialog.interactive):
        return _report(past, shown, f"{preview}\nNothing has been changed. To do it, add --yes.", is_done=False)
    dialog.notify(preview)
    if not is_confirmed:
        choices = {"yes": "Do it", "no": _CHOICES["no"]} if only or turns is None else _CHOICES
        if (choice := await dialog.choose("Go back?", choices)) == "no":
            return _report(past, shown, "Nothing was changed.", is_done=False)
        only = PARTS.get(choice, only)

    async def carry_out() -> Report:
        async with open_past(durability, session, hold=True) as past:
            if past.timeline.has_moved_on(seen_to):
                raise _overtaken()
            await past.timeline.close_turns()
            plan, step = await asyncio.to_thread(_begin, past, turns, only, shown)
            failures = await apply_rewind(past.folder, step, past.timeline)
        return _outcome(past, plan, step, {past.name(path): why for path, why in failures.items()})

    return await asyncio.shield(carry_out())


def _look(past: Past, turns: int | None, only: Part | None) -> _Plan:
    with open_vault(past.folder) as vault:
        return _plan(past, vault, turns, only)


def _plan(past: Past, vault: Vault, turns: int | None, only: Part | None) -> _Plan:
    if turns is not None:
        mark = past.back(turns)
        plan = _Plan(mark.position, quoted(mark), turns, only, mark.prompt)
    elif rewinds := [step for step in vault.steps(past.info.id) if step.can_be_undone]:
        position = past.position_of(rewinds[-1])
        since = sum(mark.position >= position for mark in past.prompts)
        plan = _Plan(position, "the last rewind", since, only, undoes=rewinds[-1])
    else:
        raise libfx.FxError("This session has no rewind to undo.", code="NothingToRewind")
    if only != "conversation":
        reversal = past.reversal(vault, plan.position)
        plan.changes = reversal.changes
        plan.outlook = Outlook.of(past, vault, plan.position, reversal)
        if any(step.session == past.info.id and step.turn for step in vault.open_steps()):
            raise libfx.FxError("A subagent is still at work. Wait for it, or stop it first.", code="FX_SESSION_BUSY")
    return plan


def _begin(past: Past, turns: int | None, only: Part | None, shown: _Plan) -> tuple[_Plan, Step]:
    """Plan again, and store the rewind. Raises FxError if that would do something else than was `shown`."""
    with open_vault(past.folder) as vault:
        plan = _plan(past, vault, turns, only)
        if plan.outlook and plan.changes != shown.changes:
            raise _overtaken()
        what = {None: "the files and the conversation", "files": "the files", "conversation": "the conversation"}[only]
        to = None if only == "files" else plan.position
        steps = past.steps_since(vault, plan.position)
        has_written = any(each.changes for each in steps) or past.unrecorded(vault, plan.position)
        note = _note(plan) if has_written else ""
        move = Move(past.timeline.position, to, f"Took {what} back to before {plan.place}.", note)
        roots = sorted({root for each in steps for root in each.roots})
        # An undoing that drops no prompt is passed over, so that the next one reaches the rewind before.
        step = Step(past.info.id, roots, move=move, changes=plan.changes, can_be_undone=plan.prompts > 0)
        if plan.undoes:
            plan.undoes.can_be_undone = False
            vault.save(plan.undoes)
        store_rewind(vault, step)
    return plan, step


def _note(plan: _Plan) -> str:
    """What the model is told. If the files no longer match the conversation, it must not trust what it remembers."""
    if plan.outlook is None:
        return "[The user took back some later prompts, but kept the files as those left them. Read before you edit.]"
    if plan.only is None or not plan.changes:
        return ""
    paths = abridge("\n".join(f"{_DONE[action]} {path}" for path, action in plan.outlook.actions.items()), _NOTE_BYTES)
    return (
        f"[The user undid what you did to these files, from the prompt {plan.place} on. "
        f"Do not redo it unless you are asked to, and read before you edit.\n{paths}]"
    )


def _preview(past: Past, plan: _Plan) -> list[str]:
    lines = [f"Back to before {plan.place}"]
    if plan.undoes:
        lines.append("The conversation becomes what it was then.")
    if plan.prompts and plan.only != "files":
        lines.append(f"The conversation drops {counted(plan.prompts, 'prompt')}.")
    return lines + ([f"In {past.workspace.root}:", *plan.outlook.lines()] if plan.outlook else [])


def _outcome(past: Past, plan: _Plan, step: Step, failures: dict[str, str]) -> Report:
    assert step.move
    lines = [step.move.notice]
    if failures:
        lines += ["These could not be changed:", *listed(list(failures.items()))]
    report = _report(past, plan, "\n".join(lines), is_done=True)
    failed = [{"path": path, "reason": why} for path, why in failures.items()]
    return Report(report.data | {"failed": failed, "can_be_undone": step.can_be_undone}, report.text, not failures)


def _report(past: Past, plan: _Plan, text: str, *, is_done: bool) -> Report:
    data = {"kind": "session_rewind", "id": past.info.id, "applied": is_done, "only": plan.only, "turns": plan.prompts}
    return Report(data | {"prompt": plan.prompt} | (plan.outlook or Outlook()).data(), text, is_done)


def _overtaken() -> libfx.FxError:
    return libfx.FxError(
        "The files or the session changed meanwhile, so nothing was done. Try again.", code="Overtaken"
    )
