"""Every command and option. Parsing, help and dispatch all read these tables.

The classes are plain ones, since `typing` or `dataclasses` would delay the shell's first frame.
"""


class Option:
    def __init__(self, flag: str, help: str, value: str = "", means: tuple[str, str] | None = None) -> None:
        self.flag = flag
        self.help = help
        self.value = value
        """What its value is called, if it takes one. One in brackets may be left out, and is then "last"."""
        self.means = means
        """The flag and value that it is short for."""


class Command:
    def __init__(
        self,
        usage: str,
        summary: str,
        handler: str,
        options: tuple[Option, ...] = (),
        notes: str = "",
        words: int | None = 0,
    ) -> None:
        self.usage = usage
        self.summary = summary
        self.handler = handler
        """`module:function` under `fx.cli`, imported only when it runs. See `reports.Handler`."""
        self.options = options
        self.notes = notes
        self.words = words
        """The most that it takes, or None for any number."""


def _switch(name: str, help: str) -> tuple[Option, Option]:
    negation = Option(f"--no-{name}", "Do not, whatever the settings say", means=(f"--{name}", "off"))
    return Option(f"--{name}", help), negation


_JSON = Option("--json", "Print one line of JSON")
_NO_COLOR = Option("--no-color", "Print no colour")
_MODEL = Option("--model", "The model to use", "ID")
_SERVER = (
    Option("--provider", "One of those that `fx provider` lists", "NAME"),
    Option("--base-url", "A Chat Completions server, for this run; its key goes in FX_API_KEY", "URL"),
)
_FOLDERS = (
    Option("--add-dir", "Count another folder as inside the workspace; it may be repeated", "PATH"),
    Option("--no-additional-dirs", "Leave out the folders that `fx workspace add` saved"),
)
_SETTINGS = (
    _MODEL,
    *_SERVER,
    Option("--effort", "The reasoning effort, such as low or high", "LEVEL"),
    *_switch("fast", "Use the model's faster, dearer tier"),
    *_switch("ultrafast", "Use its fastest tier"),
    Option("--provider-order", "On the gateway: the upstream providers to try first", "A,B"),
    *_switch("provider-strict", "Use none but those"),
    Option("--harness", "Have another framework make the model calls, such as pydantic-ai", "NAME"),
    Option("--permission-mode", "When fx asks first", "ask|auto|yolo"),
    Option("--ask", "Ask before any edit or command", means=("--permission-mode", "ask")),
    Option(
        "--auto",
        "Work inside the workspace freely, and have a model review the rest (default)",
        means=("--permission-mode", "auto"),
    ),
    Option("--yolo", "Never ask", means=("--permission-mode", "yolo")),
    Option("--full-access", "The same as --yolo", means=("--permission-mode", "yolo")),
    Option("--max-cost", "Pause once the session and its subagents have spent this much", "DOLLARS"),
    Option("--max-tokens", "Pause once they have used this many tokens, in and out", "N"),
    Option("--config", "Override a setting; it may be repeated", "KEY=VALUE"),
    Option("--context-limit", "Override one of context_limits; it may be repeated", "NAME=BYTES|off"),
    *_FOLDERS,
)

GENERAL = (
    Option("--help", "Explain the command"),
    Option("-h", "The same as --help", means=("--help", "")),
    Option("--version", "Print the version"),
    Option("-v", "The same as --version", means=("--version", "")),
)

_PLAN = Option("--plan", "Start in plan mode, which reads but changes nothing")


def _draft(name: str, what: str) -> Command:
    return Command(
        f"{name} [options] [NOTES]",
        f"Draft {what}",
        "drafts:run",
        (Option("--create", f"Hand the draft to `gh {name} create`, and print its address"), _NO_COLOR, *_SETTINGS),
        "The draft's first line is its title, and the rest is its body.",
        words=None,
    )


SHELL = Command(
    "[options] [PROMPT]",
    "Open the shell in this folder",
    "interactive:run",
    (
        Option("--resume", "Go on with a saved session; by default, this folder's latest", "[last|ID]"),
        Option("--continue", "The same as --resume last", means=("--resume", "last")),
        Option("-c", "The same as --continue", means=("--resume", "last")),
        Option("--resume-last", "The same as --continue", means=("--resume", "last")),
        Option("-r", "Pick a saved session from a list", means=("--pick", "")),
        _PLAN,
        Option("--record", "Record the screen, for `fx replay`; FX_RECORD=PATH says where"),
        *_SETTINGS,
    ),
    "In the shell, /help lists the commands and the keys.",
    words=None,
)

COMMANDS = {
    "ask": Command(
        "ask [options] [--] PROMPT",
        "Do one task in this folder, and print the reply",
        "ask:run",
        (
            _JSON,
            Option("--quiet", "Print no reply"),
            Option("--resume", "Add this turn to a saved session", "last|ID"),
            Option("--resume-id", "The same, by id only", "ID"),
            Option("--continue-recovery", "With --resume and no prompt: finish the turn that was interrupted"),
            Option("--no-save", "Store no session"),
            Option("--prompt-permissions", "Ask for approvals under --json or --quiet too, if stdin is a terminal"),
            Option("--image", "Attach a PNG, JPEG, GIF or WebP file; it may be repeated", "PATH"),
            Option("--system", "Replace fx's own system prompt", "TEXT"),
            Option("--timeout", "The longest that a command may run", "SECS"),
            _NO_COLOR,
            *_SETTINGS,
        ),
        "Piped input is added to the prompt, or is the prompt if there is no other. In a script, fx does not\n"
        "wait for a pipe that is silent at first; give - as one of the prompt's words to make it wait.\n\n"
        "Exit codes: 0 done, 1 failed, 2 wrong usage, 130 interrupted, 143 terminated.",
        words=None,
    ),
    "resume": Command(
        "resume [last|ID] [options]",
        "Go on with a saved session in the shell",
        "interactive:run",
        (_PLAN, *_SETTINGS),
        "`fx session resume` is the same. A session that began in another folder goes on in this one.",
        words=1,
    ),
    "acp": Command(
        "acp [options]",
        "Work inside an editor, over the Agent Client Protocol",
        "handlers.acp:run",
        (Option("--log-file", "Add each message's method, and any error, to this file", "PATH"), *_SETTINGS),
        'Give your editor the command "fx" with the argument "acp". The options hold for every session.',
    ),
    "sessions": Command(
        "sessions [options]",
        "List this folder's saved sessions, latest first",
        "handlers.sessions:sessions",
        (
            Option("--all", "List those of every folder"),
            Option("--limit", "From 1 to 100", "N"),
            Option("--cursor", "Go on from an earlier page", "CURSOR"),
            _JSON,
        ),
    ),
    "session": Command(
        "session last|ID",
        "Show one session",
        "handlers.sessions:session",
        (Option("--id", "The session's id", "ID"), _JSON),
        "See also `fx help session export`, and likewise delete, recover and migrate.",
        words=1,
    ),
    "rewind": Command(
        "rewind last|ID [options]",
        "Take a session's files and conversation back to before a prompt",
        "handlers.rewind:run",
        (
            Option("--turns", "How many prompts to go back; the default is 1", "N"),
            Option("--only", "Take back the one, and keep the other", "files|conversation"),
            Option("--undo", "Undo the last rewind"),
            Option("--yes", "Do it without asking"),
            _JSON,
        ),
        "`fx session rewind` is the same. It shows what it will do, and keeps the edits that you have made since.\n"
        "With no terminal to ask on and no --yes, it changes nothing and exits with 1.",
        words=1,
    ),
    "session export": Command(
        "session export last|ID [options]",
        "Print a session's transcript, with its tool calls",
        "handlers.upkeep:export",
        (
            Option("--format", "The default is markdown, unless --output ends in .jsonl", "markdown|jsonl"),
            Option("--output", "Write it to this new file", "PATH"),
            _JSON,
        ),
        words=1,
    ),
    "session delete": Command(
        "session delete last|ID [options]",
        "Delete a session, its subagents and its snapshots, for good",
        "handlers.upkeep:delete",
        (Option("--yes", "Do not ask, as it does on a terminal"), _JSON),
        words=1,
    ),
    "session recover": Command(
        "session recover last|ID",
        "Copy what is readable of a damaged session to a new one",
        "handlers.upkeep:recover",
        (_JSON,),
        words=1,
    ),
    "session migrate": Command(
        "session migrate ID|PATH|--all",
        "Import sessions of the original fx, and leave their folders as they are",
        "handlers.upkeep:migrate",
        (Option("--all", "Import all in ~/.fx/sessions"), Option("--allow-large", "Even those over 256 MiB"), _JSON),
        words=1,
    ),
    "pr": _draft("pr", "a pull request for this branch"),
    "issue": _draft("issue", "an issue for this repository"),
    "skills": Command(
        "skills [list|show|install|create|remove|path] [NAME|SOURCE]",
        "List the skills, or change those that fx manages",
        "handlers.skills:run",
        (Option("--skill", "With install: the one to take from the source", "NAME"), _JSON),
        "SOURCE is a folder, owner/repo, owner/repo@skill, a git or skills.sh address, or a quoted\n"
        "`npx skills add` command. To use a skill, write $NAME in a prompt, or let the model choose it.",
        words=None,
    ),
    "mcp": Command(
        "mcp [list|add|remove|show|login|logout|trust|path] [NAME]",
        "List or change the MCP servers",
        "handlers.mcp:run",
        (
            Option("--transport", "With add: how the server is reached", "stdio|http|sse"),
            Option("--open", "With login: open the browser (default)"),
            _JSON,
        ),
        "  list                           Each server and its state. It starts none\n"
        "  add NAME COMMAND [ARG...]      Save a program. All that follows COMMAND is its own\n"
        "  add --transport http NAME URL  Save an address\n"
        "  remove NAME, show NAME, path\n"
        "  login NAME, logout NAME        Sign in with OAuth, or out\n"
        "  trust approve|reject NAME      Decide on a server of this project's .mcp.json\n"
        "  trust approve-all|reset\n"
        "  resource list|templates NAME\n"
        "  resource read NAME URI\n"
        "  resource complete NAME TEMPLATE VARIABLE [VALUE]\n"
        "  prompt list NAME\n"
        "  prompt get NAME PROMPT [JSON]\n"
        "  prompt complete NAME PROMPT ARGUMENT [VALUE]",
        words=None,
    ),
    "connectors": Command(
        "connectors [list|show|init|approve|reject] [NAME]",
        "List or add the services whose operations are tools",
        "handlers.connectors:run",
        (
            Option("--base-url", "With init: the service's address", "URL"),
            Option("--openapi", "With init: its OpenAPI document, in JSON or YAML", "PATH"),
            Option("--workspace", "With init: write it in this project's .fx/connectors, not in ~/.fx/connectors"),
            _JSON,
        ),
        "  list                                   Each connector and its state\n"
        "  show NAME                              Its manifest and its tools\n"
        "  init NAME --base-url URL               Write a manifest for you to fill in\n"
        "  init NAME --openapi PATH OPERATION...  Write one for these operations; with none, list them\n"
        "  approve NAME, reject NAME              Decide on one of this project's\n\n"
        'An OPERATION is an id, or is like "GET /orders/{id}". Put NAME= before it to rename it.',
        words=None,
    ),
    "background": Command(
        "background [last|ID]",
        "List this folder's background commands, or show one with its log",
        "handlers.background:run",
        (_JSON,),
        words=1,
    ),
    "setup": Command(
        "setup [PROVIDER] [options]",
        "Choose a provider, a key and a model, and check that they work",
        "handlers.setup:run",
        (
            _MODEL,
            Option("--provider", "The same as PROVIDER", "NAME"),
            Option("--base-url", "The server's address, with its version, as in http://127.0.0.1:8000/v1", "URL"),
            Option("--protocol", "openai-chat-completions, openai-responses, anthropic-messages or ai-gateway", "NAME"),
            Option("--key-stdin", "Read an API key from a pipe, and keep it"),
            Option("--key-env", "Read the API key from this variable on every run", "NAME"),
            Option("--context-window", "The model's context window, if its server does not state it", "TOKENS"),
            Option("--no-check", "Save the choice without making any request"),
            _JSON,
        ),
        "On a terminal it asks for whatever the options leave open. PROVIDER is one of those that `fx provider`\n"
        "lists, or a name for the server at --base-url. The choice is saved once a small request has succeeded.",
        words=1,
    ),
    "provider": Command(
        "provider [NAME]", "List the providers, or switch to one", "handlers.provider:run", (_JSON,), words=1
    ),
    "models": Command(
        "models [TEXT] [options]",
        "List the provider's models, or those whose id holds TEXT",
        "handlers.models:run",
        (*_SERVER, Option("--refresh", "Ask the provider, even if the list is under an hour old"), _JSON),
        words=1,
    ),
    "usage": Command(
        "usage [options]",
        "Show the tokens and money that fx has used",
        "handlers.usage:run",
        (Option("--period", "The default is 30d", "24h|7d|30d|today|month"), _JSON),
        "A request's cost is what its provider reported, or else what the prices gave when it was made. Prices come\n"
        'from the list that `fx models` last fetched, or from "model_metadata" in the settings. Else it is unknown.',
    ),
    "login": Command(
        "login [vercel|codex|grok]",
        "Sign in to Vercel (default), a ChatGPT plan or a Grok plan, and use it",
        "handlers.login:login",
        (
            Option("--device", "Enter a code on another device; Vercel always does"),
            Option("--client-id", "An OAuth client id that the vendor has registered for you", "ID"),
            _JSON,
        ),
        "Tokens go in the system keyring, or in a private file if there is none or FX_DISABLE_KEYCHAIN is set.\n"
        "With FX_NO_OPEN_BROWSER set, the address is only printed.",
        words=1,
    ),
    "logout": Command(
        "logout [vercel|codex|grok|PROVIDER]",
        "Sign out, or forget the key that is kept for a provider",
        "handlers.login:logout",
        (_JSON,),
        words=1,
    ),
    "teams": Command("teams [SLUG]", "Choose the Vercel team that pays", "handlers.teams:run", (_JSON,), words=1),
    "credits": Command("credits", "Show the balance at the AI Gateway", "handlers.credits:run", (_JSON,)),
    "balance": Command("balance", "The same as credits", "handlers.credits:run", (_JSON,)),
    "status": Command("status [options]", "Show the settings in effect", "handlers.status:run", (_JSON, *_SETTINGS)),
    "permissions": Command(
        "permissions [options]", "Show the permission mode and rules", "handlers.permissions:run", (_JSON, *_SETTINGS)
    ),
    "config": Command(
        "config [list|get|set|unset|schema] [KEY] [VALUE]",
        "Show or change settings",
        "handlers.config:run",
        (Option("--workspace", "Change it for this folder only"), _JSON),
        "  list           Every setting's value here, and where it comes from\n"
        "  get KEY        One value\n"
        "  set KEY VALUE  Save one. A list or an object is written as JSON\n"
        "  unset KEY      Remove one\n"
        "  schema         A JSON Schema of the file, for an editor\n\n"
        "A dot reaches into an object, as in statusLine.context or models.openai. See `fx help settings`.",
        words=3,
    ),
    "workspace": Command(
        "workspace [list|add|remove|clear] [PATH]",
        "Show or change the other folders that count as inside this one",
        "handlers.workspace:run",
        (*_FOLDERS, _JSON),
        words=2,
    ),
    "doctor": Command(
        "doctor [options]", "Check the settings, the store and this machine", "handlers.doctor:run", (_JSON, *_SETTINGS)
    ),
    "replay": Command(
        "replay FILE [options]",
        "Show the last screen of a recording of the shell",
        "handlers.replay:run",
        (
            Option("--frames", "Show the screen after each frame"),
            Option("--golden", "Write the last screen to this file", "PATH"),
            Option("--frames-dir", "Write each frame's screen to a file in this folder", "PATH"),
            _JSON,
        ),
        "`fx --record`, or FX_RECORD=PATH, makes a recording. It is asciicast v2, which `asciinema play` shows too.",
        words=1,
    ),
    "demo": Command(
        "demo", "Watch a scripted model repair a small project; it needs no key or network", "demo:run", (_NO_COLOR,)
    ),
    "upgrade": Command(
        "upgrade",
        "Reinstall fx from the folder or URL that this copy came from",
        "handlers.upgrade:run",
        (Option("--channel", "There is only one", "stable"), _JSON),
        "It works for scripts/install, uv, pipx and pip. fx never upgrades by itself.",
    ),
    "completion": Command(
        "completion bash|zsh|fish",
        "Print a script that makes the Tab key complete fx's commands",
        "completion:run",
        notes='In ~/.bashrc: eval "$(fx completion bash)"\n'
        'In ~/.zshrc, after compinit: eval "$(fx completion zsh)"\n'
        "Once, for fish: fx completion fish > ~/.config/fish/completions/fx.fish",
        words=1,
    ),
    "help": Command("help [COMMAND|settings]", "Explain a command, or the settings file", "", words=None),
}
