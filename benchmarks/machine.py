"""The hardware and the versions behind a run's figures."""

import os
import platform
import re
from importlib.metadata import distributions
from pathlib import Path

from peers import FX_AUTO, Peer, Sdk
from sandbox import RunFailed, Sandbox, Site


def describe(site: Site) -> dict[str, str]:
    boxes = {}
    if site.python.exists():
        boxes["Python"] = Sandbox(site, site.python)
    if node := site.node:
        boxes["Node.js"] = Sandbox(site, node)
    boxes |= {
        peer.name: Sandbox.for_peer(site, peer) for peer in site.peers if isinstance(peer, Peer) and peer is not FX_AUTO
    }
    return {
        "CPU": _cpu_model(),
        "cores": str(len(os.sched_getaffinity(0))),
        "system": f"{platform.system()} {platform.release()}",
        **{name: _version(box) for name, box in boxes.items()},
        **{sdk.name: _distributions(site, sdk) for sdk in site.peers if isinstance(sdk, Sdk)},
    }


def _distributions(site: Site, sdk: Sdk) -> str:
    folders = [str(path) for path in site.installs.glob(f"{sdk.name}/lib/*/site-packages")]
    found = (each for name in sdk.distributions for each in distributions(name=name, path=folders))
    return ", ".join(f"{each.name} {each.version}" for each in found)


def _cpu_model() -> str:
    model = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return model[1] if model else platform.machine()


def _version(box: Sandbox) -> str:
    try:
        output = box.run("--version").output
    except (RunFailed, OSError):
        return "--version failed"
    return output.strip().rpartition("\n")[2]  # Warnings may come first.
