"""Work that the user, and not the model, has given a subagent. No turn waits for it, so the shell does."""

import asyncio

from fx.terminal.shell.shell import Shell
from libfx.host import Children, Receipt, unasked_report


def errand(shell: Shell, children: Children, child: str, receipt: Receipt) -> None:
    """The user is told when it ends, and the model with their next prompt. Leaving the shell stops it."""

    async def see_through() -> None:
        try:
            async for _ in children.events(child, receipt):
                pass
            report, headline = await unasked_report(children, child)
            shell.chat.notes.append(report)
            shell.say(f"\n{headline} Ctrl+X shows its work.")
        except asyncio.CancelledError:
            await children.stop(child)
            raise
        finally:
            shell.turns.errands.discard(child)

    shell.turns.errands.add(child)
    shell.spawn(see_through())
