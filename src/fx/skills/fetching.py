"""Checks a repository out, without running anything that it holds or names."""

import asyncio
import contextlib
import os
import re
import shutil
import signal
from collections.abc import Mapping
from subprocess import DEVNULL, PIPE

import libfx
from fx.skills.sources import Source
from libfx.host import one_line

SECONDS = 120
_INERT = ("-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "submodule.recurse=false")
# As inside a git hook. They would point the checkout at the user's own repository.
_REDIRECTS = frozenset({"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"})


async def fetch(source: Source, folder: str, environment: Mapping[str, str]) -> None:
    """Raises FxError."""
    env = {name: value for name, value in environment.items() if name not in _REDIRECTS}
    env |= {"GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file", "GIT_TERMINAL_PROMPT": "0"}
    branch = [f"--branch={source.branch}"] if source.branch else []
    options = "--quiet", "--depth=1", "--no-checkout", "--template=", *branch
    await _git(source, env, "clone", *options, "--", source.place, folder)
    os.makedirs(f"{folder}/.git/info", exist_ok=True)
    with open(f"{folder}/.git/info/attributes", "w") as file:
        file.write("* -filter\n")  # Its .gitattributes could name any filter that the user has.
    await _git(source, env, "-C", folder, "reset", "--quiet", "--hard")


async def _git(source: Source, env: dict[str, str], *arguments: str) -> None:
    if (git := shutil.which("git")) is None:
        raise libfx.FxError("Installing from a repository needs git, which is not on PATH.", code="GitMissing")
    process = await asyncio.create_subprocess_exec(
        git, *_INERT, *arguments, env=env, stdin=DEVNULL, stdout=DEVNULL, stderr=PIPE, start_new_session=True
    )
    try:
        async with asyncio.timeout(SECONDS):
            problem = (await process.communicate())[1].decode(errors="replace")
    except TimeoutError:
        problem = f"it took more than {SECONDS} s"
    finally:
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
    if process.returncode:
        message = f"Cannot fetch {source.place}. Check the address, and your access. git: {one_line(problem, 400)}"
        raise libfx.FxError(re.sub(r"://[^/@\s]+@", "://", message), code="SkillFetchFailed")
