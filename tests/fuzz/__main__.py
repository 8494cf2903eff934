"""Fuzzes one parser with atheris (`pip install atheris`), until it breaks its promise or the time is up."""

import argparse
import random
import re
import sys
import tempfile
import warnings
from pathlib import Path

import atheris

from fuzz.mutations import mutate

with atheris.instrument_imports(include=["fx", "libfx"]):
    import libfx.models.anthropic.client
    import libfx.models.chat.client
    import libfx.models.gateway.client
    import libfx.models.responses.client
    from fuzz.targets import TARGETS

parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
parser.add_argument("target", choices=TARGETS)
parser.add_argument("--seconds", type=int, default=180)
parser.add_argument("--corpus", type=Path, help="a folder that keeps the inputs between runs")
arguments = parser.parse_args()
target, findings = TARGETS[arguments.target], Path(__file__).parent / "findings" / arguments.target

folder = Path(libfx.__file__).parent / ("core" if arguments.target == "journal" else "models")
source = "".join(path.read_text() for path in folder.rglob("*.py"))
words = sorted({*re.findall(r'"([\w.-]+)"', source), *re.findall(r"(?m)^    (\w+): ", source)})


def mutator(data, most, seed):
    choices = random.Random(seed)
    try:
        if target.is_json and choices.random() < 0.9:
            return mutate(data.replace(b"[DONE]", b'"[DONE]"'), words, choices).replace(b'"[DONE]"', b"[DONE]")[:most]
    except (ValueError, RecursionError):
        pass
    return atheris.Mutate(data, most)


corpus = arguments.corpus or Path(tempfile.mkdtemp(prefix="libfx-fuzz-"))
for each in corpus, findings:
    each.mkdir(parents=True, exist_ok=True)
for number, seed in enumerate(target.seeds()):
    (corpus / f"seed-{number}").write_bytes(seed)
length = 8192 if target.is_json else 300
limits = [f"-max_total_time={arguments.seconds}", "-rss_limit_mb=1024", "-timeout=10", f"-max_len={length}"]
warnings.simplefilter("error")
atheris.Setup(
    [sys.argv[0], str(corpus), f"-artifact_prefix={findings}/", *limits], target.check, custom_mutator=mutator
)
atheris.Fuzz()
