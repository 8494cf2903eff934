"""The vendors that fx can sign in to, and what the environment says about each."""

import contextlib
import os
import re
import uuid

from msgspec import Struct

from fx.config.document import ConfigError, read_start
from fx.config.private_files import replace_file
from fx.config.profile import profile_path
from libfx.host.accounts import Kind, check_issuer


class Vendor(Struct, frozen=True):
    kind: Kind
    title: str
    provider: str
    client_variable: str
    how_to_register: str
    otherwise: str

    def stand_in(self) -> str | None:
        """A test's server. One that is not on this machine is an error, not a reason to use the real one."""
        variable = f"FX_{self.kind.upper()}_ISSUER"
        try:
            url = os.environ.get(variable, "").rstrip("/")
            check_issuer(url)
        except ValueError as error:
            raise ConfigError(f"Check {variable}. {error}") from None
        return url or None

    def client_id(self, given: str | None) -> str | None:
        client_id = (given or os.environ.get(self.client_variable, "")).strip()
        if not re.fullmatch(r"[!-~]{0,256}", client_id):
            raise ConfigError("That client id holds a space or a stray character. Copy it again.")
        return client_id or None

    def needs_client_id(self) -> ConfigError:
        supply = f"Then run `fx login {self.kind} --client-id ID`, or set {self.client_variable}."
        return ConfigError(f"{self.how_to_register} {supply} {self.otherwise}", code="MissingClientId")


VENDORS: dict[str, Vendor] = {
    "vercel": Vendor(
        "vercel",
        "Vercel",
        "gateway",
        "FX_OAUTH_CLIENT_ID",
        "Vercel needs the client id of an app of your own: create one in your team's Settings, under Apps.",
        "To use an AI Gateway key instead, run `fx setup gateway`.",
    ),
    "codex": Vendor(
        "codex",
        "ChatGPT",
        "codex",
        "FX_CODEX_CLIENT_ID",
        "A device code for ChatGPT needs a client id that OpenAI has registered for you.",
        "Without --device, none is needed, and the browser may be on another machine.",
    ),
    "grok": Vendor(
        "grok",
        "Grok",
        "grok",
        "FX_GROK_CLIENT_ID",
        "Grok needs a client id that xAI has allowed for you: ask xAI for one.",
        "To use an xAI API key instead, run `fx setup xai`.",
    ),
}


def usual_name(typed: str) -> str:
    """People know the `codex` sign-in as ChatGPT."""
    return "codex" if typed == "chatgpt" else typed


def vendor_named(name: str) -> Vendor:
    if name not in VENDORS:
        advice = f"Choose one of: {', '.join(VENDORS)}. For an API key, run `fx setup`."
        raise ConfigError(f"There is no sign-in for {name[:64]!r}. {advice}")
    return VENDORS[name]


def installation_id() -> str:
    """A random id by which OpenAI tells this profile from the user's others. Only a sign-in sends it."""
    path = profile_path("installation-id")
    with contextlib.suppress(OSError, ValueError):
        return str(uuid.UUID((read_start(path, 64) or b"").decode().strip()))
    try:
        id = str(uuid.uuid4())
        replace_file(path, id.encode())
    except OSError as error:
        raise ConfigError(f"Cannot save {path}: {error.strerror}. Fix that, and try again.") from None
    return id
