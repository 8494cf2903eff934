"""Fuzzes our parsers with atheris (`pip install atheris`), each until it breaks its promise or its time is up."""

import argparse
import ast
import contextlib
import io
import os
import random
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import atheris

from fuzz.mutations import mutate

HERE = Path(__file__).parent
sys.path.append(str(HERE.parents[1] / "benchmarks"))


def main():
    with contextlib.redirect_stderr(io.StringIO()):  # atheris names each module.
        from fuzz.targets import TARGETS

    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    parser.add_argument("targets", nargs="+", choices=["all", *TARGETS])
    parser.add_argument("--seconds", type=int, default=180, help="for each target")
    parser.add_argument("--corpus", type=Path, help="a folder that keeps the inputs between runs")
    arguments = parser.parse_args()
    names = list(TARGETS) if "all" in arguments.targets else arguments.targets
    if names[1:]:
        held = [apart(name, arguments.seconds, arguments.corpus) for name in names]
        return int(not all(held))
    corpus = arguments.corpus or Path(tempfile.mkdtemp(prefix="libfx-fuzz-"))
    return fuzz(names[0], TARGETS[names[0]], arguments.seconds, corpus / names[0])


def apart(name, seconds, corpus):
    """Whether the target held. libFuzzer ends the process that it runs in, and cleans nothing up."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "fuzz", name, "--seconds", str(seconds), "--corpus", corpus or scratch]
        done = subprocess.run(command, env=os.environ | {"TMPDIR": scratch}, capture_output=True, errors="replace")
    last = [line for line in done.stderr.splitlines() if "\tDONE" in line or "Test unit written" in line]
    sys.stderr.write(f"{name}: {'FAILED' if done.returncode else 'ok'} {' '.join(last) or done.stderr[-500:]}\n")
    return not done.returncode


def fuzz(name, target, seconds, corpus):
    words, findings = words_in(target.source), HERE / "findings" / name

    def mutator(data, most, seed):
        choices = random.Random(seed)
        try:
            if target.is_json and choices.random() < 0.9:
                changed = mutate(data.replace(b"[DONE]", b'"[DONE]"'), words, choices)
                return changed.replace(b'"[DONE]"', b"[DONE]")[:most]
        except (ValueError, RecursionError):
            pass
        if choices.random() < 0.75:
            return atheris.Mutate(data, most)
        at = choices.randint(0, len(data))
        return (data[:at] + choices.choice(words).encode(errors="replace") + data[at + choices.randrange(3) :])[:most]

    for folder in corpus, findings:
        folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(target.seeds()):
        (corpus / f"seed-{number}").write_bytes(seed)
    limits = [f"-max_total_time={seconds}", "-rss_limit_mb=1024", "-timeout=10", f"-max_len={target.length}"]
    warnings.simplefilter("error")
    atheris.Setup(["fuzz", str(corpus), f"-artifact_prefix={findings}/", *limits], target.check, custom_mutator=mutator)
    atheris.Fuzz()


def words_in(source):
    """The short strings and the field names in some of our files."""
    nodes = [node for path in HERE.parents[1].glob(f"src/{source}") for node in ast.walk(ast.parse(path.read_bytes()))]
    found = [node.value for node in nodes if isinstance(node, ast.Constant)]
    found += [getattr(node.target, "id", None) for node in nodes if isinstance(node, ast.AnnAssign)]
    words = [each.decode(errors="replace") if isinstance(each, bytes) else each for each in found]
    return sorted({word for word in words if isinstance(word, str) and 0 < len(word) < 50})


with atheris.instrument_imports(include=["fx", "libfx"]):  # For the whole run, since much is imported on demand.
    sys.exit(main())
