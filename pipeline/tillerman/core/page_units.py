"""What a file's pages are called: pages, slides or sheets."""

from typing import Literal

SLIDES = ("pptx", "pptm", "potx", "potm", "ppsx", "ppsm", "ppt", "odp")
SHEETS = ("xlsx", "xlsm", "xltx", "xltm", "xlsb", "xls", "ods")
PAGES = ("pdf", "docx", "docm", "dotx", "dotm", "doc", "odt", "rtf")


def unit_of(name: str) -> Literal["page", "slide", "sheet"]:
    """What the pages of a file with this name are called."""
    suffix = name.lower().rpartition(".")[2]
    if suffix in SHEETS:
        return "sheet"
    return "slide" if suffix in SLIDES else "page"
