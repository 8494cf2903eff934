"""Help, written from the grammar."""

from fx.cli.arguments import UsageError
from fx.cli.grammar import COMMANDS, SHELL

_SETTINGS = """\
Settings live in ~/.fx/settings.json (FX_HOME moves the folder). `fx setup` writes those for a model.
This one chooses a model, adds a server to switch to, and lets the tests run without asking:

{
  "provider": "openrouter",
  "models": {"openrouter": "qwen/qwen3-coder", "work": "our-model"},
  "providers": {
    "work": {
      "protocol": "openai-chat-completions",
      "base_url": "https://models.example.com/v1",
      "auth": {"type": "bearer", "env": "WORK_API_KEY"},
      "model_metadata": {"our-model": {"context_window": 131072, "prices": {"input": 0.5, "output": 2}}}
    }
  },
  "permission": {"bash": {"pytest*": "allow", "git push*": "deny"}, "read": {"*.env": "deny"}}
}

A local server takes "auth": {"type": "none"}. In "permission", the last rule that matches wins.
"workspaces" maps a folder's absolute path to settings for it alone. `fx config` shows what is in effect,
and changes it. The other settings follow, with their defaults."""


def help_text(topic: str) -> str:
    if topic == "settings":
        from fx.config.reference import rows

        entries = (f"  {name}{default and f' = {default}'}\n      {text}" for name, default, text in rows())
        return "\n".join([_SETTINGS, "", *entries])
    if not topic:
        commands = _columns([(name, command.summary) for name, command in COMMANDS.items()])
        return (
            "fx is a coding agent that loses no work when it is killed.\n\n"
            f"Usage: fx {SHELL.usage}  {SHELL.summary}; see `fx help shell`\n"
            f"       fx COMMAND [options]\n\n{commands}\n\n"
            'Try `fx demo`. Then run `fx`, or `fx ask "why does the build fail?"`.\n'
            "`fx help COMMAND` lists a command's options, and `fx --version` prints the version."
        )
    if topic not in (*COMMANDS, "shell"):
        raise UsageError(f"There is no help on {topic!r}.")
    command = COMMANDS.get(topic, SHELL)
    options = _columns([(f"{option.flag} {option.value}", option.help) for option in command.options])
    return "\n\n".join(filter(None, [f"{command.summary}.", f"Usage: fx {command.usage}", options, command.notes]))


def _columns(rows: list[tuple[str, str]]) -> str:
    width = max((len(name) for name, _ in rows), default=0)
    return "\n".join(f"  {name:{width}}  {text}" for name, text in rows)
