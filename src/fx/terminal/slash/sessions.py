"""Commands that start, change and leave a session."""

from fx.terminal.shell.shell import Shell


async def new(shell: Shell, words: str) -> None:
    await shell.open(None)


async def quit(shell: Shell, words: str) -> None:
    shell.quit()
