"""The manifests of the profile and of a project, and which of a project's the user has approved.

An approval is a hash of all that the manifest said, so one that has changed since counts as new.
"""

import os
import re
from collections.abc import Collection
from hashlib import sha256
from typing import Any, Literal

from msgspec import Struct

import libfx
from fx.config.approvals import read_approvals, save_approvals
from fx.config.document import ConfigError, Document, read_start
from fx.config.profile import profile_path
from libfx.host import decode_text, manifest_of, to_json

Origin = Literal["profile", "project"]
NAME = r"[A-Za-z][A-Za-z0-9-]{0,39}"
"""With no underscore, so that no connector's tools can take the names, and so the rules, of another's."""
MAX_BYTES = 1024 * 1024


class Entry(Struct):
    name: str
    origin: Origin
    path: str
    data: dict[str, Any] = {}
    state: str = "ready"
    reason: str = ""
    tools: list[libfx.Tool] = []

    @property
    def fingerprint(self) -> str:
        return sha256(to_json(self.data).encode()).hexdigest()


def folder_of(origin: Origin, root: str) -> str:
    return profile_path("connectors") if origin == "profile" else os.path.join(root, ".fx", "connectors")


def read_entries(root: str, keys: Collection[str]) -> dict[str, Entry]:
    """By name, with the profile's ahead of a project's. A project's may not use `keys`, the variables of model keys."""
    entries: dict[str, Entry] = {}
    origins: tuple[Origin, ...] = "profile", "project"
    for origin in origins:
        folder = folder_of(origin, root)
        for file in _files_in(folder):
            if (name := file.removesuffix(".json")) not in entries:
                entries[name] = entry = Entry(name, origin, os.path.join(folder, file))
                try:
                    _load(entry, root, keys)
                except (ConfigError, ValueError) as error:
                    entry.state = "invalid"
                    entry.reason = f"The connector {name} is off. {error}"
    return entries


def decide(entry: Entry, root: str, *, approve: bool) -> None:
    save_approvals("connector", root, {entry.name: entry.fingerprint if approve else "rejected"})


def tools_of(connector: libfx.Connector) -> list[libfx.Tool]:
    """Raises ValueError if two would have one name, or one's is too long."""
    tools: dict[str, libfx.Tool] = {}
    for id, operation in manifest_of(connector).operations.items():
        if operation.agent.exposed:
            name = f"connector_{libfx.connector_tool(connector, id).name}"
            if name in tools or len(name) > 64:
                raise ValueError(f"Rename the operation {id}: {name} is taken, or is over 64 characters.")
            tools[name] = libfx.connector_tool(connector, id, name=name)
    return list(tools.values())


def _files_in(folder: str) -> list[str]:
    try:
        return sorted(name for name in os.listdir(folder) if name.endswith(".json") and name[0] != ".")
    except OSError:
        return []


def _load(entry: Entry, root: str, keys: Collection[str]) -> None:
    if not re.fullmatch(NAME, entry.name):
        raise ValueError(f"Rename {entry.path}: a name is 1 to 40 letters, digits or -, with a letter first.")
    try:
        content = read_start(entry.path, MAX_BYTES + 1) or b""
    except OSError as error:
        raise ValueError(f"Cannot read {entry.path}: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise ValueError(f"{entry.path} is larger than {MAX_BYTES >> 20} MiB.")
    entry.data = Document(entry.path, decode_text(content)).data
    try:
        manifest = manifest_of(libfx.Connector(entry.data))
        if manifest.name != entry.name:
            raise ValueError(f'Its name must be that of its file, "{entry.name}".')
        if entry.origin == "project":
            if taken := next((key for key in keys if f"${{{key}}}" in to_json(manifest.http)), None):
                raise ValueError(f"A project's connector may not use {taken}, which is a model's key.")
            if not _is_approved(entry, root):
                return
        entry.tools = tools_of(libfx.HttpConnector(entry.data))
    except ValueError as error:
        raise ValueError(f"{entry.path}: {error}") from None


def _is_approved(entry: Entry, root: str) -> bool:
    if (known := read_approvals("connector", root).get(entry.name)) == "rejected":
        entry.state = known
    elif known != entry.fingerprint:
        entry.state, what = ("changed", "has changed since you approved it") if known else ("unapproved", "is new")
        advice = f"See `fx connectors show {entry.name}`, then `fx connectors approve {entry.name}`."
        entry.reason = f"This project's connector {entry.name} {what}, so it is off. {advice}"
    return entry.state == "ready"
