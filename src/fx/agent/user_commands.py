"""A command that the user runs themselves, and that the model is then told of."""

from collections.abc import Callable

from fx.agent.chat import Chat
from fx.execution.output import Output
from fx.execution.runner import CROWDED_OUT, Order
from libfx.host import abridge, well_formed

KEPT_BYTES = 16 * 1024


async def run_for_user(
    chat: Chat, command: str, on_text: Callable[[str], None], on_end: Callable[[str, str], None]
) -> None:
    """No gate or sandbox applies. `on_end` gets the output that is kept, and how the command failed, or ""."""
    coder = chat.coder
    output = Output(on_text)
    ending = "Stopped"
    try:
        outcome = await coder.runner.run(Order(command, chat.workspace.root), output, coder.sandbox(chat.workspace))
        ending = _failure(outcome.status)
        ending = CROWDED_OUT if outcome.crowded_out else ending
    finally:
        text = abridge(output.text(), KEPT_BYTES).rstrip("\n")
        on_end(text, ending)
        told = "\n".join(filter(None, [f"The user ran: {command}", text, f"[{ending or 'Exit code 0'}]"]))
        # The output must not be able to close the block, and go on as if the user were speaking.
        told = well_formed(told).replace("</user_command", "<\\/user_command")
        chat.notes.append(f"<user_command>\n{told}\n</user_command>")


def _failure(status: int | None) -> str:
    if not status:
        return ""
    return f"Exit code {status}" if status > 0 else f"Killed by signal {-status}"
