"""`teams`: which Vercel team pays for a sign-in's requests."""

from msgspec.structs import replace

import libfx
from fx.commands.dialog import Dialog
from fx.commands.report import Report, table
from fx.config.credentials import SavedCredentials
from fx.config.document import ConfigError
from libfx.host import PRESETS
from libfx.host.accounts import list_teams


async def teams(dialog: Dialog, wanted: str | None = None) -> Report:
    """Choose `wanted`, a slug or an id. Without it, ask; with nobody to ask, only list. Raises FxError."""
    saved = SavedCredentials.login("gateway")
    if (provider := saved.attach(PRESETS["gateway"].provider(""))) is None:
        message = (
            "You are not signed in to Vercel. Run `fx login`. An API key belongs to one team, and needs no choice."
        )
        raise ConfigError(message, code="MissingCredentials")
    found = await list_teams(provider)
    if not found:
        raise ConfigError("Your Vercel account is in no team. Create one at vercel.com, and run `fx teams`.")
    outline = saved.outline()
    chosen = next((team for team in found if outline and team.id == outline.team), None)
    if wanted is None and chosen is None and len(found) == 1:
        wanted = found[0].id
    elif wanted is None and dialog.interactive:
        options = {team.slug: team.name or "" for team in found}
        wanted = await dialog.choose("Which team pays?", options, chosen.slug if chosen else None)
    if wanted is None:
        rows = table({f"{'*' if team is chosen else ' '} {team.slug}": team.name or "" for team in found})
        text = f"{rows}\nTo choose the team that pays, run `fx teams SLUG`."
    elif chosen := next((team for team in found if wanted in (team.id, team.slug)), None):
        await _save_team(saved, chosen.id)
        text = f"The team {chosen.slug} pays for requests."
    else:
        raise ConfigError(f"You are in no team {wanted[:64]!r}. Choose one of: {', '.join(t.slug for t in found)}.")
    return Report({"kind": "teams", "team": chosen and chosen.id, "teams": found}, text)


async def first_team(dialog: Dialog) -> tuple[str | None, str]:
    """The team after a sign-in, which stands even if this fails, and what to say about it."""
    try:
        report = await teams(dialog)
    except libfx.FxError as error:
        return None, f"No team is chosen yet: run `fx teams`. {error}"
    return report.data["team"], report.text


async def _save_team(saved: SavedCredentials, team: str) -> None:
    async with saved.secret.locked():  # The tokens may have been renewed while the person was choosing.
        if (credentials := await saved.load()) is None:
            raise ConfigError(f"You were signed out meanwhile. {saved.advice}", code="MissingCredentials")
        await saved.save(replace(credentials, team=team))
