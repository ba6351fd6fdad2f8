"""HTML as Markdown."""

from urllib.parse import urljoin

from bs4 import BeautifulSoup
from bs4.dammit import EncodingDetector
from markdownify import MarkdownConverter

from tillerman.decoding import plain_text
from tillerman.readers.reading import Reading


def read_page(data: bytes, name: str, charset: str, base: str) -> Reading:
    """`base` is the address of a fetched page, whose links are made whole and whose menus go."""
    declared = charset or EncodingDetector.find_declared_encoding(data, is_html=True) or ""
    page, reading = BeautifulSoup(plain_text(data, name, declared), "lxml"), Reading()
    reading.count(len(page("img")) + len(page("svg")), "picture")
    reading.count(len(page("iframe")), "embedded page")
    for tag in page(
        ["script", "style", "noscript", "template", "svg", "img", *["nav"] * bool(base)]
    ):
        tag.decompose()
    for link in page.select("a[href]") if base else ():
        try:
            link["href"] = urljoin(base, str(link["href"]))
        except ValueError:
            del link["href"]
    reading.text = str(MarkdownConverter(heading_style="ATX").convert_soup(page)).strip()
    return reading
