"""The files that can be picked in plain words, and the globs that they stand for."""

import glob
import re
from dataclasses import dataclass

from tillerman.core.listing import listed
from tillerman_desktop.ui.words import tr

SUFFIXES = {
    "pdf": ("pdf",),
    "pictures": ("jpg", "jpeg", "png", "heic", "webp", "tif", "tiff"),
    "word": ("docx", "doc"),
    "excel": ("xlsx", "xlsm", "xls", "csv"),
    "slides": ("pptx", "ppt"),
    "mail": ("eml", "msg"),
    "text": ("txt", "md"),
}
_PICKABLE = re.compile(r"(?:([^*?\[\]{},]+)/)?\*(?:\.(\w+)|\.\{([\w,]+)\})?")


def kind_titles() -> dict[str, str]:
    return {
        "pdf": tr("PDF"),
        "pictures": tr("Photo"),
        "word": tr("Word"),
        "excel": tr("Excel"),
        "slides": tr("Slides"),
        "mail": tr("Email"),
        "text": tr("Text"),
    }


@dataclass(frozen=True, slots=True)
class FileChoice:
    subfolder: str = ""
    kinds: tuple[str, ...] = ()
    """Keys of `SUFFIXES`. None at all means any file."""

    @property
    def glob(self) -> str:
        suffixes = [suffix for kind in self.kinds for suffix in SUFFIXES[kind]]
        name = "*"
        if len(suffixes) == 1:
            name = f"*.{suffixes[0]}"
        elif suffixes:
            name = "*.{" + ",".join(suffixes) + "}"
        if not self.subfolder:
            return name
        # Commas and braces list alternatives, and cannot be escaped.
        folder = re.sub(r"[,{}]", "?", glob.escape(self.subfolder))
        return f"{folder}/{name}"

    @property
    def in_words(self) -> str:
        names = {
            "pdf": tr("PDFs"),
            "pictures": tr("photos"),
            "word": tr("Word documents"),
            "excel": tr("spreadsheets"),
            "slides": tr("presentations"),
            "mail": tr("emails"),
            "text": tr("text files"),
        }
        files = listed([names[kind] for kind in self.kinds]) or tr("files")
        if self.subfolder:
            return tr("{} in {}").format(files, self.subfolder)
        return files


def choice_of(pattern: str) -> FileChoice | None:
    """The choice that matches the same files as the glob. None if there is no such choice."""
    found = _PICKABLE.fullmatch(pattern)
    if not found:
        return None
    written = (found[2] or found[3] or "").lower()
    suffixes = set(written.split(",")) - {""}
    kinds = tuple(kind for kind, its_own in SUFFIXES.items() if suffixes.issuperset(its_own))
    if suffixes != {suffix for kind in kinds for suffix in SUFFIXES[kind]}:
        return None
    return FileChoice(found[1] or "", kinds)


def files_in_words(pattern: str) -> str:
    choice = choice_of(pattern)
    if choice:
        return choice.in_words
    return tr("files named like {}").format(pattern)
