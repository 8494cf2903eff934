"""fx's walk of a folder, in the form that git prints, so that the two can be compared."""

import os

from fx.workspace.git.layout import find_repository
from fx.workspace.index.tree import Tree
from fx.workspace.index.walk import Walk


def ls_files(folder):
    """What `git ls-files -co --exclude-standard` prints there, in order and with no repeats. Raises Unreadable.

    So it has tracked files that are gone from the disk, a submodule as `name`, and another repository as `name/`.
    """
    repository = find_repository(folder)
    tree = Tree(repository.root if repository else folder, repository)
    start = os.fsencode(folder.removeprefix(tree.root) + "/").lstrip(b"/")
    walk = Walk(tree, start, lambda entries: None)
    on_disk = b"".join(each.files + each.links for each in walk.folders).split(b"\0")[:-1]
    others = [path for path in walk.repositories if tree.untracked(b"", [path[:-1]])]
    paths = [*tree.cached.tracked.split(b"\0")[:-1], *tree.untracked(b"", on_disk), *others]
    return sorted(os.fsdecode(path.removeprefix(start)) for path in paths if path.startswith(start))
