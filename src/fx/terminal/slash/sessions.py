"""Commands that start, change and leave a session."""

import asyncio

import libfx
from fx.commands.sessions import find_session, rename_session, reset_session
from fx.commands.slash.processes import own_jobs
from fx.commands.slash.table import misuse
from fx.commands.transcript import turn_logs
from fx.terminal.shell import desktop
from fx.terminal.shell.shell import Shell
from fx.terminal.slash.session_picker import pick_session
from libfx.host import Archive, well_formed


async def new(shell: Shell, words: str) -> None:
    running = [job for job in own_jobs(shell.chat).values() if job.running]
    await asyncio.gather(*(job.stop() for job in running))
    await shell.open(None)
    shell.say("This is a new session." + (f" Background commands stopped: {len(running)}." if running else ""))


async def clear(shell: Shell, words: str) -> None:
    await shell.open(None)
    shell.say("This is a new session.")


async def reset(shell: Shell, words: str) -> None:
    try:
        shell.say((await reset_session(shell.chat.session)).text)
    except libfx.FxError as error:
        advice = " /continue finishes it, and /new leaves it." if error.code == "FX_SESSION_BUSY" else ""
        raise libfx.FxError(f"{error}{advice}", code=error.code) from None
    shell.conversation.context_tokens = 0
    shell.chat.notes = []


async def compact(shell: Shell, words: str) -> None:
    shell.turns.start(lambda signal: shell.chat.compact(words, signal))


async def resume(shell: Shell, words: str) -> None:
    workspace = shell.chat.workspace
    async with Archive(shell.chat.durability) as archive:
        if words == "last" or (words and await archive.describe(well_formed(words))):
            id = (await find_session(archive, workspace, None if words == "last" else words)).id
        else:
            id = await pick_session(shell, archive, "resume", words)
    await shell.open(id)


async def rename(shell: Shell, words: str) -> None:
    if not words:
        raise misuse("rename")
    shell.say((await rename_session(shell.chat.session, words)).text)
    shell.reload()


async def carry_on(shell: Shell, words: str) -> None:
    shell.resume()


async def plan(shell: Shell, words: str) -> None:
    shell.chat.planning = bool(words) or not shell.chat.planning
    if words:
        shell.send(words)
    else:
        shell.say("Plan mode is on: fx reads, and changes nothing." if shell.chat.planning else "Plan mode is off.")


async def copy(shell: Shell, words: str) -> None:
    turns = turn_logs(await shell.chat.events())
    replies = [step for turn in turns for step in turn.steps_so_far if isinstance(step, str)]
    if not replies:
        raise libfx.FxError("There is no reply to copy yet.", code="NotFound")
    await desktop.copy(shell.terminal, replies[-1])
    shell.say(f"Copied the last reply: {len(replies[-1]):,} characters.")


async def quit(shell: Shell, words: str) -> None:
    shell.quit()
