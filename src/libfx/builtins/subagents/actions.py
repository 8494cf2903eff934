"""Carries out a call of the `subagent` tool.

A call may be repeated after a crash. The child that it creates and the message that it sends take their id from its
`execution_id`, so the second attempt finds them, and only waits.
"""

from typing import Any

from libfx.builtins.subagents import reports
from libfx.builtins.subagents.child import Child
from libfx.builtins.subagents.children import Children, refusal
from libfx.builtins.subagents.minder import Minder
from libfx.builtins.subagents.profiles import Profile
from libfx.core.errors import FxError, ToolExecutionError
from libfx.stores.base import Receipt
from libfx.tools.outcomes import ToolResult
from libfx.tools.tool import ToolContext

ID_LENGTH = 20
MAX_LISTED = 50
_PROFILE_FIELDS = {"model": "model", "effort": "effort", "permission_mode": "mode"}
_REPLY_COMES_LATER = (
    "Its reply will come to you unasked, so do not poll. Do other work, or end your reply to wait for it."
)


async def act(minder: Minder, input: dict[str, Any], ctx: ToolContext) -> ToolResult:
    try:
        if input["action"] in ("run", "message", "resume"):
            return await _delegate(minder, input, ctx)
        return ToolResult(await _manage(minder, input))
    except FxError as error:
        # The child may have its work, and a model that was told otherwise would give it again.
        minder.journal.fail_at_outage(error)
        raise ToolExecutionError(str(error)) from None


async def _delegate(minder: Minder, input: dict[str, Any], ctx: ToolContext) -> ToolResult:
    children = minder.children
    work_id = ctx.execution_id[:ID_LENGTH]
    id, receipt = await _give_work(minder, input, work_id)
    follower = minder.follow(id, receipt)
    follower.on_progress = ctx.progress
    is_done = not input.get("background") and await minder.wait(id)
    child = await children.describe(id)
    if follower.problem and is_done:
        raise refusal(f"Subagent {child.name} could not be run: {follower.problem}")
    detail = {"subagent": child.id, "name": child.name}
    is_new = input["action"] == "message" and id == work_id  # The model may have misspelt the name of one that exists.
    news = f"{child.name} is new, and knows only this message. " if is_new else ""
    if not is_done:
        state = "is paused by a spend limit" if follower.is_paused else "is working"
        return ToolResult(f"{news}Subagent {child.name} {state}. {_REPLY_COMES_LATER}", detail | {"background": True})
    if child.has_finished:
        return ToolResult(news + await reports.report(children, child), detail)
    raise refusal(await reports.report(children, child))


async def _give_work(minder: Minder, input: dict[str, Any], id: str) -> tuple[str, Receipt | None]:
    """Returns the child's id and the receipt of its input, or no receipt if it already has this work."""
    children = minder.children
    action, name = input["action"], input.get("agent") or ""
    child = await children.find(id)  # An earlier attempt at this call may have created it.
    if child is None and action != "run":
        child = await children.find(name)
    if child and await children.link.runtime.store.find_input(child.id, id):
        await minder.expect(child.id)
        return child.id, None
    if action == "resume":
        child = await children.configure(await _named(children, name), **_changes(input))
        if child.has_finished:
            raise refusal(f'{child.name} has finished its work. Use action "message" to give it more.')
        if child.is_working:
            await minder.expect(child.id)
            return child.id, None
        return child.id, await children.send(child, id=id, before_work=minder.expect)
    work = input.get("task") or input.get("message")
    if not work or (action == "message" and not name):
        raise refusal('Action "run" needs a task, and action "message" needs an agent and a message.')
    # The schema leaves `instructions` out, to stay small: they only go before the rest.
    text = f"{input['instructions']}\n\n{work}" if input.get("instructions") else work
    if child is None:
        profile = Profile(persistent=action == "message", **_changes(input))
        return await children.create(name, profile, text, id=id, before_work=minder.expect)
    child = await children.configure(child, **_changes(input))
    return child.id, await children.send(child, text, id=id, before_work=minder.expect)


async def _manage(minder: Minder, input: dict[str, Any]) -> str:
    children = minder.children
    action, name = input["action"], input.get("agent") or ""
    if action == "inspect" and not name:
        lines = ["  " * (depth - 1) + reports.summary(child) for child, depth in await children.tree()]
        return "\n".join(lines[-MAX_LISTED:]) or "You have no subagents."
    if action == "attach":
        return f"Attached {reports.summary(await children.attach(name))}"
    child = await _named(children, name)
    if action == "inspect":
        return await reports.inspection(children, child)
    if action == "detach":
        await children.detach(child)
        return f"{child.name} is now a session of its own, with the id {child.id}."
    if action in ("cancel", "close"):
        await children.stop(child.id)
        if child.info.unfinished or child.status == "paused":  # Else it may have a reply that is yet to be heard.
            minder.report(child.id)
    if action == "configure" and not _changes(input):
        raise refusal("Give a model, an effort or a permission_mode to change.")
    closed = {"close": True, "reopen": False}.get(action, child.profile.closed)
    return reports.summary(await children.configure(child, closed=closed, **_changes(input)))


async def _named(children: Children, name: str) -> Child:
    if child := await children.find(name):
        return child
    names = [child.name for child, depth in await children.tree() if depth == 1][-MAX_LISTED:]
    problem = f"There is no subagent named {name[:80]}." if name else "This action needs an agent."
    raise refusal(f"{problem} Yours are: {', '.join(names)}." if names else f"{problem} You have none.")


def _changes(input: dict[str, Any]) -> dict[str, Any]:
    return {field: input[argument] for argument, field in _PROFILE_FIELDS.items() if input.get(argument)}
