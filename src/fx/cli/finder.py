"""Finds fx's own modules with one look at the disk.

Python's search allows for built-in modules, extensions, namespace packages and folders that change. For modules as
small as ours, that takes about as long as reading them. Whatever is not found here is left to it.
"""

import os
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader


def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
    if not (path and name.startswith(("fx.", "libfx."))):
        return None
    stem = f"{path[0]}/{name.rpartition('.')[2]}"
    for file, folders in ((f"{stem}.py", None), (f"{stem}/__init__.py", [stem])):
        if os.access(file, os.R_OK):
            spec = ModuleSpec(name, SourceFileLoader(name, file), origin=file)
            spec.submodule_search_locations = folders
            spec.has_location = True
            return spec
    return None
