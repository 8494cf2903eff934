"""For other people's programs that run on Node. `.ci/run` installs them."""

import subprocess
from pathlib import Path

from support.waiting import require


def node_for(program):
    """Node 24, if this program is installed too."""
    require(str(program))
    return require(str(Path(__file__).parents[2] / ".venv-node/bin/node"))


def isolated(fx, *command):
    """Some listen on every interface, so they get a network with only loopback."""
    inside = [require("unshare"), "-rn", "sh", "-c", '"$0" link set lo up && exec "$@"', require("ip"), *command]
    return subprocess.run(inside, cwd=fx.work, env=fx.env, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
