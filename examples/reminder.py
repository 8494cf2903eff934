"""A reminder that sleeps in the store, not in a process.

    cd examples
    python reminder.py 5 "Stretch your legs"    # returns at once
    python -m libfx worker reminder:agent       # prints it when it is due; Ctrl+C stops the worker

The worker may start before or after the reminder is set, and may be restarted at any time. Sessions are kept
in ./reminders. The model is scripted, so it needs no key.
"""

import asyncio
import sys

import libfx

call = libfx.ScriptedModel.call


@libfx.tool(idempotent=False)
def notify(text: str) -> str:
    """Show the user a message."""
    print(f"Reminder: {text}", flush=True)
    return "Shown."


def respond(request: libfx.ModelRequest) -> str | libfx.ToolCall:
    seconds, _, text = request.messages[0].text.removeprefix("In ").partition(" seconds, remind me: ")
    done = {message.name for message in request.messages if isinstance(message, libfx.ToolMessage)}
    if "durable_wait" not in done:
        return call("durable_wait", duration_seconds=float(seconds), reason=text)
    return "Done." if "notify" in done else call("notify", text=text)


agent = libfx.create_agent(
    name="reminder",
    model=libfx.ScriptedModel(respond),
    tools=[notify],
    built_in_tools=["durable_wait"],
    durability=libfx.local("reminders"),
)


async def set_reminder(seconds: int, text: str) -> None:
    async with agent:
        async for event in agent.session().prompt(f"In {seconds} seconds, remind me: {text}"):
            if isinstance(event, libfx.TimerStarted):
                print(f"Set, for {seconds} s from now.")
                return


if __name__ == "__main__":
    if len(sys.argv) != 3 or not sys.argv[1].isdecimal() or not int(sys.argv[1]):
        sys.exit(__doc__)
    asyncio.run(set_reminder(int(sys.argv[1]), sys.argv[2]))
