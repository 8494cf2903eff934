"""How to configure and drive each agent, with its update checks and telemetry off."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar

from model_wires import Json

PORT = 18080  # A fixed port is safe in a network namespace of our own.
URL = f"http://127.0.0.1:{PORT}"
MODEL = "mock-model"
WORKSPACE = "@WORKSPACE@"  # Stands for the working directory in a settings file.


@dataclass(frozen=True)
class Tool:
    """One of an agent's tools, and its one required parameter."""

    name: str
    parameter: str

    def step(self, argument: str) -> Json:
        """Return the model's step that calls this tool."""
        return {"tools": [{"name": self.name, "arguments": {self.parameter: argument}}]}


@dataclass(frozen=True)
class Peer:
    name: str
    binary: str  # A glob under the install folder.
    ask: tuple[str, ...]  # Arguments for one headless turn; the prompt follows them.
    resume: tuple[str, ...]  # The same, in the latest session.
    shell: Tool
    first_frame: str  # Text that shows once its interactive shell has drawn itself.
    files: Mapping[str, str]  # Settings, by path under HOME.
    read: Tool | None = None
    recover: tuple[str, ...] | None = None  # Arguments that finish a cut turn without a new prompt.
    env: Mapping[str, str] = field(default_factory=dict)

    def locate(self, folder: Path) -> Path | None:
        return next(folder.glob(self.binary), None)


_FX_SETTINGS = {
    "provider": "mock",
    "models": {"mock": MODEL},
    "providers": {
        "mock": {
            "protocol": "openai-chat-completions",
            "base_url": f"{URL}/v1",
            "auth": {"type": "none"},
            "model_metadata": {MODEL: {"context_window": 1_000_000, "supports_tool_use": True}},
        }
    },
}

FX = Peer(
    name="fx",
    binary="libfx/bin/fx",
    ask=("ask", "--yolo"),
    resume=("ask", "--yolo", "--resume", "last"),
    recover=("ask", "--yolo", "--resume", "last", "--continue-recovery"),
    shell=Tool("shell", "command"),
    first_frame="┃",
    read=Tool("read_file", "path"),
    files={".fx/settings.json": json.dumps(_FX_SETTINGS | {"snapshots": False})},
)

# The defaults: the gate judges each command, the sandbox confines it, and snapshots are taken.
FX_AUTO = replace(
    FX,
    name="fx-auto",
    ask=("ask",),
    resume=("ask", "--resume", "last"),
    recover=None,
    files={".fx/settings.json": json.dumps(_FX_SETTINGS)},
)

_PI_SETTINGS = {"defaultProvider": "mock", "defaultModel": MODEL, "enableAnalytics": False}
_PI_PROVIDER = {
    "baseUrl": f"{URL}/v1",
    "api": "openai-completions",
    "apiKey": "fake",
    "models": [{"id": MODEL}],
}

PI = Peer(
    name="pi",
    binary="pi/node_modules/.bin/pi",
    ask=("-p",),
    resume=("--continue", "-p"),
    shell=Tool("bash", "command"),
    first_frame=MODEL,
    read=Tool("read", "path"),
    env={"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1", "PI_TELEMETRY": "0"},
    files={
        ".pi/agent/settings.json": json.dumps(_PI_SETTINGS),
        ".pi/agent/models.json": json.dumps({"providers": {"mock": _PI_PROVIDER}}),
    },
)

# Approvals and the sandbox are off, as they are for the others.
_CODEX_SETTINGS = f"""
model = "{MODEL}"
model_provider = "mock"
approval_policy = "never"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false
web_search = "disabled"
chatgpt_base_url = "{URL}/backend-api/"
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
tui.show_tooltips = false
projects."{WORKSPACE}".trust_level = "trusted"

[model_providers.mock]
name = "mock"
base_url = "{URL}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"

[features]
apps = false
plugins = false
remote_plugin = false
api_key_model_discovery = false
daemon_auto_start = false
daemon_updates = false
in_app_updates = false
"""

CODEX = Peer(
    name="codex",
    binary="codex/node_modules/@openai/codex-linux-*/vendor/*/bin/codex",  # Without npm's Node.js launcher.
    ask=("exec",),
    resume=("exec", "resume", "--last"),
    shell=Tool("exec_command", "cmd"),
    first_frame="\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}",
    env={"MOCK_KEY": "fake"},
    files={".codex/config.toml": _CODEX_SETTINGS},
)


@dataclass(frozen=True)
class Sdk:
    """One of sdk_driver.py's, in the virtual environment of its name."""

    name: str
    distributions: tuple[str, ...]
    env: ClassVar = {"DO_NOT_TRACK": "1", "LANGSMITH_TRACING": "false", "PYDANTIC_AI_NO_BANNER": "1"}

    def locate(self, folder: Path) -> Path | None:
        return next(folder.glob(f"{self.name}/bin/python"), None)


LIBFX = Sdk("libfx", ("libfx",))
ADAPTERS = Sdk("adapters", ("pydantic-ai-slim", "openai-agents", "langgraph", "google-adk", "claude-agent-sdk"))
"""libfx with every framework that it has an adapter for."""
OTHER_SDKS = (
    Sdk("pydantic-ai", ("pydantic-ai-slim", "dbos")),
    Sdk("langgraph", ("langgraph", "langgraph-checkpoint-sqlite")),
    Sdk("openai-agents", ("openai-agents",)),
)

AGENTS = FX, FX_AUTO, PI, CODEX
PEERS: dict[str, Peer | Sdk] = {peer.name: peer for peer in (*AGENTS, LIBFX, ADAPTERS, *OTHER_SDKS)}
