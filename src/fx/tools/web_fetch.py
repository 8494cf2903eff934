import functools
import time
from typing import TYPE_CHECKING, Any

import libfx
from fx.tools.bench import Bench

if TYPE_CHECKING:
    from fx.web.pages import Pages


def make(bench: Bench) -> libfx.Tool:
    @functools.cache
    def pages() -> "Pages":
        from fx.web.pages import Pages

        return Pages(proxy_resolves=bench.settings.web_proxy_resolves)

    @libfx.tool(effect="read")
    async def web_fetch(ctx: libfx.ToolContext, url: str) -> libfx.ToolResult:
        """Read a public web page, as Markdown."""
        from fx.web.untrusted import marked

        began = time.monotonic()
        page, was_cached = await pages().fetch(url, functools.partial(bench.may_follow, ctx.session_id))
        text = marked(f"This is {page.url}.", page.text or "[The page has no text. It may need JavaScript.]")
        detail = {"url": page.url, "status": page.status, "bytes": page.size, "cache_hit": was_cached}
        return libfx.ToolResult(text, detail | {"duration_ms": round((time.monotonic() - began) * 1000)})

    def check(input: dict[str, Any], fits_schema: Any = web_fetch.check) -> dict[str, Any]:
        """This runs before the gate, so the gate judges the very address that is fetched."""
        from fx.web.urls import normalized

        return {"url": normalized(fits_schema(input)["url"])}

    web_fetch.check = check
    return web_fetch
