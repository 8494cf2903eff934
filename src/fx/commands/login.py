"""`login` and `logout`: a vendor's account, in place of an API key."""

import asyncio
import contextlib

import libfx
from fx.agent.launch import Launch
from fx.commands.browser import open_browser
from fx.commands.dialog import Dialog, NoAnswer
from fx.commands.provider import use_provider
from fx.commands.report import Report
from fx.commands.teams import first_team
from fx.config.catalogs import refresh_catalog
from fx.config.choice import named_model
from fx.config.credentials import SavedCredentials, forget_key
from fx.config.document import ConfigError
from fx.config.routes import route_to
from fx.config.saving import save_settings, section
from fx.config.vendors import VENDORS, Vendor, installation_id, vendor_named
from libfx.chatgpt import BrowserLogin, DeviceLogin, browser_login
from libfx.host.accounts import connect


async def login(name: str, dialog: Dialog, *, device: bool = False, client_id: str | None = None) -> Report:
    """Sign in, and keep the tokens. It changes no setting. Raises FxError, leaving any earlier sign-in as it was."""
    vendor = vendor_named(name)
    saved = SavedCredentials.login(vendor.provider)
    async with saved.secret.locked():
        pass  # A profile that cannot be written to fails now, before the person has done anything.
    credentials = await _sign_in(vendor, dialog, _earlier(vendor), device=device, given=client_id)
    where = await saved.put(credentials)
    lines = [f"You are signed in to {vendor.title}. The tokens are kept in {where}."]
    data = {"kind": "login", "vendor": name, "provider": vendor.provider}
    if credentials.kind == "vercel":
        team, text = await first_team(dialog)
        lines.append(text)
        if team:
            data["team"] = team
    return Report(data, "\n".join(lines))


async def login_and_switch(
    launch: Launch, name: str, dialog: Dialog, *, device: bool = False, client_id: str | None = None
) -> Report:
    """Sign in, and make it the provider, so that the next prompt works."""
    settings = launch.settings()
    signed_in = await login(name, dialog, device=device, client_id=client_id)
    provider = signed_in.data["provider"]
    lines = [signed_in.text]
    route = route_to(settings, provider)
    if route.credential not in ("fx_login", ""):
        advice = 'To use the sign-in, set "credential_source": "fx_login" in the settings.'
        lines.append(f"Requests will still use {route.credential}. {advice}")
    if named_model(settings, route) is None:
        # A plan has no default model. Its catalog lists the one that it recommends first.
        with contextlib.suppress(libfx.ModelError):
            if model := next(iter((await refresh_catalog(route.provider)).models), None):
                save_settings(lambda data: section(data, "models").update({provider: model}))
                launch.reload()
    switched = use_provider(launch, provider)
    return Report(signed_in.data | {"model": switched.data["model"]}, "\n".join([*lines, switched.text]))


async def logout(name: str) -> Report:
    """End a vendor's sign-in, or forget another provider's stored key."""
    data = {"kind": "logout", "vendor": name, "removed": False, "revoked": False}
    if name not in VENDORS:
        if not forget_key(name):
            raise ConfigError(f"No key is kept for {name[:64]!r}. To sign out, name one of: {', '.join(VENDORS)}.")
        return Report(data | {"removed": True}, f"The key of {name} is forgotten. It works until you revoke it there.")
    vendor = VENDORS[name]
    saved = SavedCredentials.login(vendor.provider)
    if not saved.secret.exists():
        return Report(data, f"You are not signed in to {vendor.title}.")
    text = f"You are signed out of {vendor.title}."
    try:
        credentials = await saved.take()
        if credentials and credentials.kind:
            async with connect(credentials.kind, credentials.issuer) as issuer:
                await issuer.revoke(credentials)
    except libfx.FxError as error:
        if saved.secret.exists():
            raise
        advice = f"The token could not be revoked, so end it in your {vendor.title} account's settings"
        return Report(data | {"removed": True}, f"{text} {advice}.\n{error}")
    return Report(data | {"removed": True, "revoked": True}, text)


def _earlier(vendor: Vendor) -> libfx.Credentials | None:
    with contextlib.suppress(ConfigError):  # Signing in is how a damaged one is replaced.
        if (outline := SavedCredentials.login(vendor.provider).outline()) and outline.issuer == vendor.stand_in():
            return outline
    return None


async def _sign_in(
    vendor: Vendor, dialog: Dialog, earlier: libfx.Credentials | None, *, device: bool, given: str | None
) -> libfx.Credentials:
    stand_in = vendor.stand_in()
    client_id = vendor.client_id(given)
    if vendor.kind == "codex" and not client_id and not device and not (earlier and earlier.kind == "codex"):
        # OpenAI issues a client id to each installation on its documented route.
        issued = earlier.client_id if earlier else None
        async with browser_login(
            app_name="libfx", host_id=installation_id(), client_id=issued, issuer=stand_in
        ) as pending:
            return await _in_browser(pending, dialog)
    client_id = client_id or (earlier.client_id if earlier and earlier.kind == vendor.kind else None)
    if not client_id:
        raise vendor.needs_client_id()
    async with connect(vendor.kind, stand_in) as issuer:
        if device or vendor.kind == "vercel":
            return await _on_any_device(await issuer.device_login(client_id), dialog)
        async with issuer.browser_login(client_id, "libfx") as pending:
            return await _in_browser(pending, dialog)


async def _on_any_device(pending: DeviceLogin, dialog: Dialog) -> libfx.Credentials:
    dialog.notify(f"On any device, open this address, and enter or confirm the code {pending.user_code}\n{pending.url}")
    open_browser(pending.url)
    return await pending.wait()


async def _in_browser(pending: BrowserLogin, dialog: Dialog) -> libfx.Credentials:
    dialog.notify(f"To sign in, open this address:\n{pending.url}")
    open_browser(pending.url)
    pasting = asyncio.create_task(_take_paste(pending, dialog))
    try:
        return await pending.wait()
    finally:
        pasting.cancel()
        await asyncio.wait([pasting])


async def _take_paste(pending: BrowserLogin, dialog: Dialog) -> None:
    question = "If your browser is on another machine, paste the address that it ends on:"
    with contextlib.suppress(NoAnswer):
        while True:
            try:
                return pending.paste(await dialog.ask(question))
            except ValueError as error:
                dialog.notify(str(error))
