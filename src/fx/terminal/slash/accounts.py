"""Commands that choose a provider, and give it a key or a sign-in."""

from fx.commands import login as signing
from fx.commands import setup as setting_up
from fx.commands.provider import current_provider, describe_providers, overrides, use_provider
from fx.commands.report import Report
from fx.commands.setup_draft import SetupOptions
from fx.commands.slash.table import misuse
from fx.config.choice import choose_model
from fx.config.credentials import LOGINS
from fx.config.document import ConfigError
from fx.config.routes import route_to
from fx.config.vendors import VENDORS, usual_name
from fx.terminal.shell.shell import Shell


async def setup(shell: Shell, words: str) -> None:
    if len(words.split()) > 1:
        raise misuse("setup")
    if shell.chat.choice is None and not words:
        shell.say("\nfx needs a model: a vendor's API key, a plan that you sign in to, or a server of your own.")
    await _adopt(shell, await setting_up.setup(shell.chat.launch, shell, SetupOptions(provider=words or None)))


async def provider(shell: Shell, words: str) -> None:
    """A provider that lacks a key or a model is set up first."""
    settings = shell.chat.settings
    described = describe_providers(settings)
    if words and words not in described:
        raise misuse("provider", f"The providers are {', '.join(described)}. /setup adds another.")
    name = words or await shell.choose("Which provider?", described, current_provider(settings))
    try:
        choose_model(settings, route_to(settings, name)).route.require_credential()
    except ConfigError:
        await setup(shell, name)
    else:
        await _adopt(shell, use_provider(shell.chat.launch, name))


async def login(shell: Shell, words: str) -> None:
    name = usual_name(words)
    if name and name not in VENDORS:
        raise misuse("login", "For an API key, run /setup.")
    name = name or await shell.choose("Sign in to what?", {name: vendor.title for name, vendor in VENDORS.items()})
    await _adopt(shell, await signing.login_and_switch(shell.chat.launch, name, shell))


async def logout(shell: Shell, words: str) -> None:
    """With no name, it drops what the provider in use is using."""
    if len(words.split()) > 1:
        raise misuse("logout")
    route = shell.chat.choice and shell.chat.choice.route
    name = usual_name(words)
    if not name and route and route.credential in ("fx_login", "stored_key"):
        name = LOGINS[route.provider.name] if route.credential == "fx_login" else route.provider.name
    report = await signing.logout(name or "vercel")
    shell.say(report.text)
    if report.data["removed"] and route:
        await shell.use()


async def _adopt(shell: Shell, report: Report) -> None:
    name, model = report.data["provider"], report.data["model"]
    shell.chat.launch.override(provider=name, models={name: model} if model else None)
    is_overridden = bool(overrides(shell.chat.settings, name, model))
    shell.say(report.text + ("\nThis run uses your choice all the same." if is_overridden else ""))
    if model:
        await shell.use()
