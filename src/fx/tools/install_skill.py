import os
from typing import Annotated

import libfx
from fx.execution.environment import command_environment
from fx.tools.bench import Bench
from libfx.host import set_deferred


def make(bench: Bench) -> libfx.Tool:
    @libfx.tool(effect="idempotent_write")
    async def install_skill(
        ctx: libfx.ToolContext,
        source: Annotated[str, "A folder, owner/repo on GitHub, a git or skills.sh URL, or an `npx skills add` line"],
        skill: Annotated[str | None, "The one to install. By default, all that the source has"] = None,
    ) -> str:
        """Install skills for all of the user's projects. Do this only when the user asks for it."""
        from fx.skills.managed import install
        from fx.skills.sources import read_source

        try:
            done = await install(
                read_source(source, bench.workspace, skill),
                bench.skills.limits.file,
                command_environment(os.environ, bench.runner.secrets),
                lambda path: bench.may_show(ctx.session_id, path),
            )
        except (libfx.FxError, OSError) as error:
            advice = "Correct the call if you can. Else tell the user."
            raise libfx.ToolExecutionError(str(error), suggestion=advice, kind="install_failed") from None
        finally:
            bench.skills.forget()
        lines = (f"- {each.name} ({each.location}): {each.description}" for each in done.skills)
        return "\n".join(["Installed. The skill tool can now load:", *lines, *done.notes])

    set_deferred(install_skill)
    return install_skill
