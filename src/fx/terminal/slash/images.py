"""Commands for the images that go with the next prompt."""

from fx.commands.slash.table import misuse
from fx.commands.slash.words import typed_path
from fx.terminal.shell.attachments import attach_clipboard, attach_file
from fx.terminal.shell.shell import Shell


async def image(shell: Shell, words: str) -> None:
    if not words:
        raise misuse("image")
    await attach_file(shell, typed_path(words))


async def images(shell: Shell, words: str) -> None:
    if words not in ("", "clear"):
        raise misuse("images")
    if not (attached := shell.composer.images):
        shell.say("No image is attached. /image PATH attaches one.")
    elif words:
        shell.say(f"Dropped {', '.join(each.name for each in attached)}.")
        attached.clear()
    else:
        shell.say(f"The next prompt takes {', '.join(each.name for each in attached)}.")


async def paste(shell: Shell, words: str) -> None:
    await attach_clipboard(shell)
