"""`credits`: the balance at the AI Gateway."""

import contextlib
from decimal import Decimal
from urllib.parse import urlencode, urlsplit

import libfx
from fx.commands.report import Report, table
from fx.config.document import ConfigError
from fx.config.routes import route_to
from fx.config.settings import Settings
from libfx.host.accounts import DefaultTransport, fetch


async def credits(settings: Settings) -> Report:
    """Raises FxError."""
    route = route_to(settings, "gateway")
    try:
        route.require_credential()
    except ConfigError as error:
        advice = "Only the AI Gateway states a balance; `fx usage` shows what was spent on any provider."
        raise ConfigError(f"{error} {advice}", code=error.code) from None
    path = "/v1/credits"
    if route.credential == "fx_login":  # This one takes the team from the query, not from the header.
        if not (login := route.authorized.saved) or not login.team:
            raise ConfigError("No Vercel team is chosen. Run `fx teams`.", code="MissingCredentials")
        path = f"/coding-agent{path}?{urlencode({'teamId': login.team})}"
    transport = DefaultTransport()
    try:
        answer = await fetch(transport, route.provider, "{}://{}".format(*urlsplit(route.provider.base_url)) + path)
    finally:
        await transport.close()
    fields = answer if isinstance(answer, dict) else {}
    balance = _amount(fields.get("balance"))
    used = _amount(fields.get("total_used", fields.get("used")))
    if balance is None:
        raise libfx.ModelError("The gateway's answer held no balance. Try again later.", code="FX_MODEL_BAD_REPLY")
    plan = fields["plan"] if isinstance(fields.get("plan"), str) else None
    rows = {"balance": _dollars(balance), "used": _dollars(used)} | ({"plan": plan} if plan else {})
    return Report({"kind": "credits", "balance": balance, "used": used, "plan": plan}, table(rows))


def _amount(value: object) -> str | None:
    """A sum of money, as the decimal text that it came as. None if it is no such thing."""
    with contextlib.suppress(ArithmeticError):
        if isinstance(value, str | int | float) and abs(Decimal(str(value))) < 10**15:
            return str(value)
    return None


def _dollars(amount: str | None) -> str:
    return "unknown" if amount is None else f"${Decimal(amount):,.2f}".replace("$-", "-$")
