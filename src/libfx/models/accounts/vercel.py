"""Signing in to Vercel, for its AI Gateway."""

from msgspec import Struct
from msgspec.structs import astuple

from libfx.models.accounts.issuer import Endpoints, Issuer
from libfx.models.credentials import Credentials

MAX_PAGES = 20


class Team(Struct, frozen=True):
    id: str
    slug: str
    name: str | None = None


class _Pagination(Struct, frozen=True):
    next: int | None = None


class _Teams(Struct, frozen=True):
    teams: list[Team]
    pagination: _Pagination = _Pagination()


class Vercel(Issuer):
    kind = "vercel"
    name = "Vercel"
    home = "https://vercel.com"
    scope = "openid offline_access"
    _discovered: Endpoints | None = None

    async def teams(self, credentials: Credentials) -> list[Team]:
        url = f"{self._stand_in or 'https://api.vercel.com'}/v2/teams?limit=100"
        teams: list[Team] = []
        until = ""
        for _ in range(MAX_PAGES):
            page = await self._server.get(url + until, _Teams, credentials.access_token)
            teams += page.teams
            if page.pagination.next is None:
                break
            until = f"&until={page.pagination.next}"
        return teams

    async def _endpoints(self) -> Endpoints:
        if self._discovered is None:
            found = await self._server.get(f"{self._url}/.well-known/openid-configuration", Endpoints)
            self._discovered = Endpoints(*(url and self._require_own_address(url) for url in astuple(found)))
        return self._discovered
