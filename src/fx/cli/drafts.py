"""`fx pr` and `fx issue`: one turn, whose reply is a draft."""

import asyncio

import libfx
from fx.cli.arguments import Arguments
from fx.cli.ask import Ask, announced_choice, announced_launch
from fx.commands.drafts import create, find_gh, read_draft, request
from fx.terminal.streams import Stream
from fx.workspace.git.layout import find_repository


def run(arguments: Arguments, out: Stream, err: Stream) -> int:
    launch = announced_launch(arguments, err)
    kind = arguments.command
    if find_repository(launch.workspace.root) is None:
        message = f"`fx {kind}` needs a git repository, and {launch.workspace.root} is not in one."
        raise libfx.FxError(message, code="NotARepository")
    if "--create" in arguments:
        find_gh()  # Before the model is paid for.
    ask = Ask(arguments, launch, announced_choice(launch, err), Stream(None), err)
    if exit_code := asyncio.run(ask.run(request(kind, " ".join(arguments.words)))):
        return exit_code
    draft = read_draft(ask.reply)
    # It is shown first, so that a failure of gh does not lose it.
    (err if "--create" in arguments else out).line(f"{draft.title}\n\n{draft.body}".rstrip())
    if "--create" in arguments:
        out.line(create(kind, draft))
    return 0
