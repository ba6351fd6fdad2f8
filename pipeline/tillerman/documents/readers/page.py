"""HTML as Markdown."""

from urllib.parse import urljoin

from bs4 import BeautifulSoup
from bs4.dammit import EncodingDetector
from markdownify import MarkdownConverter

from tillerman.documents.readers.page_hiding import mark_hidden
from tillerman.documents.readers.reading import Reading
from tillerman.documents.readers.stretches import off_the_line
from tillerman.system.decoding import plain_text

SHORT_PAGE = 1000
"""With less text than this beside its menus, a page is too short to tell its main text."""
BESIDE = "what is beside the page's main text, such as menus and comments. whole: true gives all"
_MENUS = "nav, body > footer, body > aside, [role=navigation], [role=contentinfo]"


def read_page(data: bytes, name: str, charset: str, base: str, main_text: bool) -> Reading:
    """Convert a page to Markdown. Its links are resolved against `base`, if it was fetched."""
    declared = charset or EncodingDetector.find_declared_encoding(data, is_html=True) or ""
    page = BeautifulSoup(plain_text(data, name, declared), "lxml")
    reading = Reading()
    reading.count(len(page("img")) + len(page("svg")), "picture")
    reading.count(len(page("iframe")), "embedded page")
    mark_hidden(page, reading)
    for tag in page(["script", "style", "noscript", "template", "svg", "img"]):
        tag.decompose()
    for tag in page(["sup", "sub"]):
        if tag.string and not tag.find(True):
            tag.string = off_the_line(tag.string, "raised" if tag.name == "sup" else "lowered")
    if base:
        _resolve_links(page, base)
    reading.text = _markdown(page)
    main = _main_text(page) if main_text else ""
    if main:
        if len(main) < len(reading.text) - 100:
            reading.left_out.append(BESIDE)
        reading.text = main
    return reading


def _resolve_links(page: BeautifulSoup, base: str) -> None:
    for link in page.select("a[href]"):
        try:
            link["href"] = urljoin(base, str(link["href"]))
        except ValueError:
            del link["href"]


def _main_text(page: BeautifulSoup) -> str:
    for tag in page.select(_MENUS):
        tag.extract()
    if len(page.get_text(" ", strip=True)) < SHORT_PAGE:
        return _markdown(page)
    import trafilatura

    options = {"include_links": True, "include_comments": False, "favor_recall": True}
    main = str(trafilatura.extract(str(page), output_format="markdown", **options) or "")
    if len(main) < SHORT_PAGE / 4:
        return _markdown(page)
    heading = page.h1 or page.title
    if not heading:
        return main
    title = " ".join(heading.get_text().split())
    if title in main:
        return main
    return f"# {title}\n\n{main}"


def _markdown(page: BeautifulSoup) -> str:
    return str(MarkdownConverter(heading_style="ATX").convert_soup(page)).strip()
