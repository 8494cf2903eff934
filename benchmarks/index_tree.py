"""The repository that the `index` and `snapshot` measures work on."""

import random
import subprocess
from pathlib import Path

FILES = 50_000
RARE, SOME, COMMON = "deprecated_call", r"\(6[0-6]\)", "return"
_WORDS = "value index parse buffer result config handle stream token record error length offset state".split()  # noqa: SIM905
_IGNORED = (
    "*.o *.so *.a *.log *.tmp *.py[cod] *.sw? *~ .DS_Store .env .env.* !.env.example build/ dist/ node_modules/ "
    "__pycache__/ *.egg-info/ /coverage /docs/_build/ **/generated/*.c .idea/ .vscode/* !.vscode/settings.json"
)


def plant(root: Path, files: int) -> None:
    """Fill an empty repository with `files` that git lists, a tenth of them untracked, and some that it ignores.

    They lie ten to a folder, three folders down, and hold about 2 KB each. One in a hundred holds RARE, three in
    ten match SOME, and all hold COMMON.
    """
    rng = random.Random(0)
    lines = [
        f"    {rng.choice([COMMON, 'yield', 'await'])} {'_'.join(rng.sample(_WORDS, 4))}({n})\n" for n in range(999)
    ]
    (root / ".gitignore").write_text("\n".join(_IGNORED.split()))
    tracked = [".gitignore"]
    for number in range(1, files):
        folder = Path(f"package{number // 1000}/module{number // 100 % 10}/part{number // 10 % 10}")
        if number == 1 or number % 10 == 0:
            (root / folder).mkdir(parents=True)
        path = folder / f"{rng.choice(_WORDS)}_{number}.{rng.choice(['py', 'ts', 'c', 'md'])}"
        text = "".join(rng.choices(lines, k=50)) + f"{RARE}({number})\n" * (number % 100 == 7)
        if number % 500 == 0:
            path, text = folder / ".gitignore", "*.cache\n/local-*\n"
        (root / path).write_text(text)
        if number % 10 == 3:
            (root / path).with_suffix(".o").write_bytes(b"\0" * 64)
        else:
            tracked.append(str(path))
    # The entries have no objects behind them, which neither listing nor searching reads.
    _git(root, "update-index", "--add", "--info-only", "--stdin", input="\n".join(sorted(tracked)))
    # With no commit, `git status` would spend its time in listing every file as new.
    _git(root, "update-ref", "HEAD", _git(root, "commit-tree", "-m", "Plant", _git(root, "write-tree", "--missing-ok")))


def _git(root: Path, *words: str, input: str = "") -> str:
    command = ["git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com", *words]
    return subprocess.check_output(command, cwd=root, input=input, text=True, env={"HOME": str(root.parent)}).strip()
