"""The manual keeps up with the product."""

import re
import subprocess
import sys
from pathlib import Path

from surface import SNAPSHOT

import fx
import libfx

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def test_the_docs_name_everything_public():
    words = set(re.findall(r"\w+", "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))))
    codes = re.findall(r"(?m)^code or variable (\w+)", SNAPSHOT.read_text())
    assert codes
    assert not {*libfx.__all__, *fx.__all__, *codes} - words


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_to_a_file_and_a_heading_that_exist():
    links = [(page, *link) for page in PAGES for link in re.findall(r"\]\((?!\w+:)([^)#]*)#?(.*?)\)", page.read_text())]
    targets = [(page.name, page.parent / file if file else page, anchor) for page, file, anchor in links]
    assert targets
    assert not [each for each in targets if not each[1].exists() or (each[2] and each[2] not in anchors(each[1]))]


def test_the_source_files_that_the_docs_name_exist():
    folders = ("src", "tests", "benchmarks", "scripts", "examples")
    files = "".join(f"/{path.relative_to(ROOT)}\n" for folder in folders for path in (ROOT / folder).rglob("*.py"))
    named = {name for page in PAGES for name in re.findall(r"`([\w/]+\.py)`", page.read_text())}
    assert named
    assert not [name for name in named if f"/{name}\n" not in files]


def test_nothing_asks_an_index_for_libfx_by_name():
    files = [*PAGES, *ROOT.glob("examples/*.py"), *ROOT.glob("examples/*/*.py")]
    assert not [file.name for file in files if re.search(r"(pipx?|uv \w+|npm) (install|add) .?libfx", file.read_text())]


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert not [page.name for page in (ROOT / "docs").glob("*.md") if f"(docs/{page.name})" not in readme]


def test_the_references_are_what_the_code_says():
    subprocess.run([sys.executable, ROOT / "scripts/references.py", "--check"], check=True)
