import re
import time

import libfx
from fx.tools.bench import Bench


def make(bench: Bench) -> libfx.Tool:
    @libfx.tool(effect="read")
    async def web_search(
        ctx: libfx.ToolContext, query: str, allowed_domains: tuple[str, ...] = (), blocked_domains: tuple[str, ...] = ()
    ) -> libfx.ToolResult:
        """Search the web. Give at most one of the lists of domains."""
        from fx.web.search import Query, search
        from fx.web.untrusted import marked

        assert bench.searcher
        if not query.strip() or (allowed_domains and blocked_domains):
            advice = "Send a query, with allowed_domains or blocked_domains but not both."
            raise libfx.ToolExecutionError("That search cannot be made.", suggestion=advice, kind="invalid_query")
        began = time.monotonic()
        asked = Query(query, *map(_domains, (allowed_domains, blocked_domains)))
        text = marked("This is what the search found.", await search(bench.searcher, asked, ctx))
        duration = round((time.monotonic() - began) * 1000)
        return libfx.ToolResult(text, {"backend": bench.searcher.name, "searches": 1, "duration_ms": duration})

    return web_search


def _domains(written: tuple[str, ...]) -> tuple[str, ...]:
    domains = tuple(re.sub(r"^(https?://)?(\*\.)?|/$", "", each.strip().lower()) for each in written)
    for domain in domains:
        if not re.fullmatch(r"[\w-]+(\.[\w-]+)*", domain):
            advice = "Give names such as python.org."
            raise libfx.ToolExecutionError(f"{domain!r:.100} is not a domain.", suggestion=advice, kind="invalid_query")
    return domains
