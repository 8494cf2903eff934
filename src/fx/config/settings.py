"""Every setting, declared once. Reading, `fx config`, the help and the table in the docs all follow from this."""

import sys
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from fx.config.connections import Connection
from fx.config.declaring import Setting, declared
from fx.config.rules import Rule

Mode = Literal["ask", "auto", "yolo"]
MODES: tuple[Mode, ...] = ("ask", "auto", "yolo")
"""The strictest first."""
Harness = Literal["builtin", "pydantic-ai", "openai-sdk", "langgraph", "google-adk", "claude-sdk"]
SandboxSetting = Literal["auto", "os", "none"]
MAX_PROVIDER_ORDER = 8
MAX_DIRECTORIES = 16
MAX_CONTEXT_BYTES = 64 << 20

_Word = Annotated[str, Meta(min_length=1)]
_Bytes = Annotated[int, Meta(ge=0, le=MAX_CONTEXT_BYTES)]
_OFF = {"off": MAX_CONTEXT_BYTES}
_SOUNDS = {
    word: {"turn_end": word != "off", "attention_required": word != "off", "max": word == "max"}
    for word in ("on", "off", "max")
}


class ContextLimits(Struct, frozen=True):
    project_instruction_file_bytes: Annotated[_Bytes, Setting("One AGENTS.md", spellings=_OFF)] = 65_536
    project_instructions_total_bytes: Annotated[_Bytes, Setting("All of them together", spellings=_OFF)] = 131_072
    skill_description_bytes: Annotated[_Bytes, Setting("One skill's description", spellings=_OFF)] = 1024
    skill_catalog_bytes: Annotated[_Bytes, Setting("The list of skills", spellings=_OFF)] = 16_384
    skill_chunk_bytes: Annotated[_Bytes, Setting("One read of a skill's file", spellings=_OFF)] = 20_480
    skill_file_bytes: Annotated[_Bytes, Setting("A skill's file", spellings=_OFF)] = 1_048_576
    mcp_description_bytes: Annotated[_Bytes, Setting("One MCP tool's description", spellings=_OFF)] = 1024
    mcp_search_result_bytes: Annotated[_Bytes, Setting("One search for MCP tools", spellings=_OFF)] = 16_384
    mcp_server_instructions_bytes: Annotated[_Bytes, Setting("An MCP server's instructions", spellings=_OFF)] = 2048
    mcp_selected_schema_bytes: Annotated[_Bytes, Setting("The schemas of loaded MCP tools", spellings=_OFF)] = 65_536
    image_adapter_output_bytes: Annotated[_Bytes, Setting("A description of images", spellings=_OFF)] = 20_480


class StatusLine(Struct, frozen=True):
    context: Annotated[bool, Setting("Show how full the context is")] = False
    session: Annotated[bool, Setting("Show the session's title")] = False
    workspace: Annotated[bool, Setting("Show the folder and the branch")] = False


class Notifications(Struct, frozen=True):
    turn_end: Annotated[bool, Setting("Ring when a turn ends")] = sys.platform == "darwin"
    attention_required: Annotated[bool, Setting("Ring when fx needs an answer")] = True
    max: Annotated[bool, Setting("Ring after a slow /command or !command too")] = False


class PromptHistory(Struct, frozen=True):
    enabled: Annotated[bool, Setting("Keep prompts for the arrow keys to recall")] = True


class Layer:
    """What one source, such as a file or the flags, says. Each setting is an attribute: None if it says nothing."""

    def __init__(
        self,
        *,
        source: str,
        base_url: str | None = None,
        host_provider: Any = None,
        rules: tuple[Rule, ...] = (),
        **values: Any,
    ) -> None:
        self.source = source
        """One of session, flag, environment, workspace, profile and project."""
        self.base_url = base_url
        self.host_provider = host_provider
        """A `libfx.Provider`, from a program that embeds fx."""
        self.rules = rules
        self.values = {name: value for name, value in values.items() if value is not None}
        self.models: dict[str, str] = self.values.get("models", {})

    def __getattr__(self, name: str) -> Any:
        if name not in SETTINGS:
            raise AttributeError(name)
        return self.values.get(name)

    @property
    def is_saved(self) -> bool:
        return self.source not in ("flag", "environment")


class Settings(Struct, frozen=True, kw_only=True):
    layers: tuple[Layer, ...]
    """Strongest first."""
    connections: dict[str, Connection] = {}
    warnings: tuple[str, ...] = ()
    unknown: tuple[str, ...] = ()
    """Where the files hold keys that mean nothing to fx."""

    # The model
    provider: Annotated[str | None, Setting("A preset, or a name under `providers`", variable="FX_PROVIDER")] = None
    models: Annotated[dict[str, str], Setting("The model for each provider")] = {}
    model: Annotated[str | None, Setting("The model, if `models` names none", variable="FX_MODEL")] = None
    codex_model: Annotated[str | None, Setting("An older form of `models.codex`")] = None
    grok_model: Annotated[str | None, Setting("An older form of `models.grok`")] = None
    effort: Annotated[str, Setting("The reasoning effort: auto, or a level that the model lists")] = "auto"
    fast_mode: Annotated[bool, Setting("Use the model's faster, dearer tier")] = False
    ultrafast_mode: Annotated[bool, Setting("Use its fastest tier")] = False
    provider_order: Annotated[
        tuple[_Word, ...],
        Meta(max_length=MAX_PROVIDER_ORDER),
        Setting("On the gateway: the upstream providers to try first", "project"),
    ] = ()
    provider_strict: Annotated[bool, Setting("Use none but those", "project")] = False
    credential_source: Annotated[str | None, Setting("Which of the gateway's credentials to use")] = None
    first_call_tool_choice: Annotated[Literal["auto", "none"], Setting("With none, the model gets no tools")] = "auto"
    context_window: Annotated[
        Annotated[int, Meta(ge=1024)] | None,
        Setting("In tokens, for a model whose own is not known", variable="FX_CONTEXT_WINDOW"),
    ] = None
    vision_model: Annotated[str | None, Setting("Describes images for a model that cannot see")] = None
    harness: Annotated[Harness, Setting("The framework that makes the model calls", variable="FX_HARNESS")] = "builtin"
    max_model_attempts: Annotated[int, Meta(ge=1), Setting("How often one request is tried")] = 5
    model_idle_timeout_ms: Annotated[
        int, Meta(ge=1, le=86_400_000), Setting("How long a reply may be silent before it is tried again")
    ] = 180_000

    # What it may do
    permission_mode: Annotated[
        Mode, Setting("When fx asks first", variable="FX_PERMISSION_MODE", spellings={"full-access": "yolo"})
    ] = "auto"
    review_model: Annotated[str | None, Setting("Reviews calls in auto mode; else the session's model does")] = None
    yolo_acknowledged: Annotated[bool, Setting("No effect: the original fx writes it", cosmetic=True)] = False
    sandbox: Annotated[
        SandboxSetting,
        Setting("Confine commands where this machine can (auto), always (os) or never", "project"),
    ] = "auto"
    additional_directories: Annotated[
        tuple[_Word, ...],
        Meta(max_length=MAX_DIRECTORIES),
        Setting("Folders that count as inside the workspace", "workspace"),
    ] = ()
    max_agent_steps: Annotated[
        int, Meta(ge=0), Setting("The most steps in a turn; 0 is no limit", "project", "FX_MAX_AGENT_STEPS")
    ] = 0
    snapshots: Annotated[bool, Setting("Keep what each turn changes in the files, so that it can be rewound")] = True
    max_cost: Annotated[
        float, Meta(ge=0, le=1e9), Setting("The US dollars that a session and its subagents may spend; 0 is no limit")
    ] = 0
    max_total_tokens: Annotated[int, Meta(ge=0), Setting("The tokens that they may use; 0 is no limit")] = 0

    # What it is told
    context: Annotated[bool, Setting("Load AGENTS.md files", "project")] = True
    max_tool_result_bytes: Annotated[
        int, Meta(ge=1024), Setting("The most of one tool result that the model is sent", "project")
    ] = 65_536
    auto_compact_percent: Annotated[
        int,
        Meta(ge=10, le=80),
        Setting("Compact when the context is this full", variable="FX_AUTO_COMPACT_PERCENT"),
    ] = 80
    context_limits: Annotated[ContextLimits, Setting("The most bytes of each kind of context")] = ContextLimits()

    # The web, skills and MCP
    web_search: Annotated[
        Literal["auto", "provider", "brave", "exa", "searxng", "off"], Setting("Who answers web searches")
    ] = "auto"
    searxng_url: Annotated[str | None, Setting("The address of a SearXNG server", variable="SEARXNG_URL")] = None
    web_proxy_resolves: Annotated[bool, Setting("Trust the proxy to look up names for `web_fetch`")] = False
    skill_symlink_authorities: Annotated[tuple[_Word, ...], Setting("Folders that linked skills may be in")] = ()
    acp_profile_servers: Annotated[bool, Setting("Use the servers of `~/.fx/mcp.json` in an editor too")] = False
    enabled_project_servers: Annotated[
        tuple[str, ...], Setting("Approved servers of `.mcp.json`", "workspace", keys=("enabledMcpjsonServers",))
    ] = ()
    disabled_project_servers: Annotated[
        tuple[str, ...], Setting("Rejected servers of `.mcp.json`", "workspace", keys=("disabledMcpjsonServers",))
    ] = ()
    all_project_servers: Annotated[
        bool, Setting("Approve every server of `.mcp.json`", "workspace", keys=("enableAllProjectMcpServers",))
    ] = False

    # The interactive shell
    theme: Annotated[
        Literal["auto", "light", "dark"], Setting("The terminal's background", variable="FX_THEME", cosmetic=True)
    ] = "auto"
    status_line: Annotated[
        StatusLine, Setting("What the status line adds", cosmetic=True, keys=("statusLine", "status_line"))
    ] = StatusLine()
    notifications: Annotated[
        Notifications,
        Setting("The bell", variable="FX_SOUND", cosmetic=True, spellings=_SOUNDS, keys=("notifications", "sound")),
    ] = Notifications()
    prompt_history: Annotated[PromptHistory, Setting("Earlier prompts")] = PromptHistory()
    startup_scrollback: Annotated[bool, Setting("Keep what the terminal showed before fx", cosmetic=True)] = True
    slash_menu_categories: Annotated[bool, Setting("Group the slash menu by topic", cosmetic=True)] = True
    session_titles: Annotated[bool, Setting("Give sessions titles", cosmetic=True)] = True
    collapse_tool_calls: Annotated[bool, Setting("Show a run of tool calls as one row", cosmetic=True)] = False
    auto_upgrade: Annotated[
        bool, Setting("No effect: fx never upgrades by itself", variable="FX_AUTO_UPGRADE", cosmetic=True)
    ] = True
    update_channel: Annotated[Literal["stable", "dev"], Setting("No effect: there is one channel", cosmetic=True)] = (
        "stable"
    )


DECLARED = tuple(declared(Settings))
SETTINGS = {each.name: each for setting in DECLARED for each in setting.members or (setting,)}
"""By name, with the members of a group as `group.member`."""
