"""HTML as Markdown. As a program it takes the page's address and charset, and reads the page from stdin."""

import re
import signal
import sys
from urllib.parse import urljoin

from bs4 import BeautifulSoup, Tag
from bs4.dammit import EncodingDetector, UnicodeDammit
from markdownify import MarkdownConverter

_UNSEEN = "script, style, noscript, template, svg, iframe, title, select, button, [hidden], [aria-hidden=true]"
_LONGEST_SECONDS = 60


def to_markdown(html: bytes, url: str, charset: str = "") -> str:
    stated = [name for name in (charset, EncodingDetector.find_declared_encoding(html, is_html=True)) if name]
    page = BeautifulSoup(UnicodeDammit(html, [*stated, "utf-8"]).unicode_markup or "", "html.parser")
    title = " ".join(page.title.get_text().split()) if page.title else ""
    if base := page.select_one("base[href]"):
        url = _absolute(url, str(base["href"])) or url
    for tag in page.select(_UNSEEN):
        tag.extract()
    # What stands outside it is the same on every page of a site.
    main = page.select_one("main, [role=main]")
    body = main if main and main.get_text(strip=True) else page
    for tag in body.find_all(["a", "img"]):
        link = "href" if tag.name == "a" else "src"
        tag[link] = _absolute(url, str(tag.get(link, "")))
        tag.attrs.pop("title", None)
    converter = MarkdownConverter(
        heading_style="atx", bullets="-", escape_underscores=False, code_language_callback=_language
    )
    try:
        text = converter.convert_soup(body).strip()
    except RecursionError:
        text = body.get_text(" ", strip=True)
    return f"# {title}\n\n{text}" if title and not body.find("h1") else text


def _absolute(base: str, link: str) -> str:
    """Nothing for a link within the page, or to what cannot be fetched."""
    try:
        whole = urljoin(base, link) if link and not link.startswith("#") else ""
    except ValueError:
        return ""
    return whole if whole.startswith(("http:", "https:", "mailto:")) else ""


def _language(block: Tag) -> str:
    classes = " ".join(name for tag in (block, block.code) if tag for name in tag.get_attribute_list("class") if name)
    found = re.search(r"\blang(?:uage)?-([\w+#-]+)", classes)
    return found[1] if found else ""


if __name__ == "__main__":
    signal.alarm(_LONGEST_SECONDS)  # In case fx is killed, and cannot end it.
    sys.stdout.buffer.write(to_markdown(sys.stdin.buffer.read(), *sys.argv[1:]).encode(errors="replace"))
