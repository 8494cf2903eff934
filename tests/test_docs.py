"""The manual keeps up with the product."""

import re
import subprocess
import sys
from pathlib import Path

import fx
import libfx

ROOT = Path(__file__).parent.parent


def test_the_docs_name_everything_public():
    words = set(re.findall(r"\w+", "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))))
    assert not {*libfx.__all__, *fx.__all__} - words


def test_links_between_pages_lead_somewhere():
    pages = [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\((?!\w+:)([^)#]+)", page.read_text())]
    assert links
    assert not [(page.name, link) for page, link in links if not (page.parent / link).exists()]


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert not [page.name for page in (ROOT / "docs").glob("*.md") if f"(docs/{page.name})" not in readme]


def test_the_references_are_what_the_code_says():
    subprocess.run([sys.executable, ROOT / "scripts/references.py", "--check"], check=True)
