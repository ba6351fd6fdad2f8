"""What a reader gives: a file's text, and the names of what it has left out."""

import re
from dataclasses import dataclass, field
from itertools import accumulate


@dataclass(slots=True)
class Reading:
    text: str = ""
    left_out: list[str] = field(default_factory=list)
    """Each is a phrase, such as "2 pictures"."""
    is_ocr_text: bool = False
    """True if the file is an image, and `text` is what OCR has found in it."""
    hidden: list[str] = field(default_factory=list)
    """Each is a phrase for text that a person would not see, such as "white text on page 2"."""
    page_starts: list[int] = field(default_factory=list)
    """Where in `text` each page, slide or sheet begins. One that is hidden or empty counts too."""
    has_scans: bool = False
    """True if OCR has read the image, or some of the pages."""
    has_unread_scans: bool = False
    """True if some of its pages or attachments need OCR, and have not had it."""
    line_pages: list[tuple[int, int]] = field(default_factory=list)
    """The first and the last page of each line of a body, where Word has saved them."""

    def add(self, heading: str, *lines: str) -> None:
        """Add a section, unless it has no lines."""
        if kept := list(dict.fromkeys(filter(None, lines))):
            self.text = "\n".join([self.text.rstrip(), "", f"[{heading}]", *kept]).lstrip("\n")

    def count(self, number: int, one: str, many: str = "") -> None:
        """Note that `number` things of a kind are left out. `many` is an irregular plural."""
        if number == 1:
            self.left_out.append(f"1 {one}")
        elif number:
            self.left_out.append(f"{number:,} {many or one + 's'}")

    def take_in(self, inner: "Reading", name: str = "") -> None:
        """Take over all but the text of a file inside this one. An attachment has a `name`."""
        if name:
            self.left_out += (f"of {name}, {each}" for each in inner.left_out)
            self.hidden += (f"in {name}, {each}" for each in inner.hidden)
        else:
            self.left_out += inner.left_out
            self.hidden += inner.hidden
        self.has_scans |= inner.has_scans
        self.has_unread_scans |= inner.has_unread_scans


def marked_hidden(text: str) -> str:
    """Mark text that the file holds, but that its owner would not see."""
    depths = accumulate({"[": 1, "]": -1}[each] for each in re.findall(r"[\[\]]", text))
    if any(depth < 0 for depth in depths):  # It could pass for the end of the mark.
        text = text.replace("[", "(").replace("]", ")")
    return f"[Hidden text: {text}]"


def note_accepted_changes(reading: Reading) -> None:
    """Say that a document has tracked changes, and tell the model how to see them."""
    reading.left_out.append(EARLIER_WORDING)
    reading.add("Tracked changes", "read_file with revisions: true shows each, with its author.")


class Unreadable(Exception):
    """Its message follows the file's name, as in "is damaged"."""


class NeedsOcr(Unreadable):
    """The file is an image, and was to be read without OCR."""


EARLIER_WORDING = "the wording before its tracked changes (they are read as accepted)"
THE_PICTURE = "the picture itself"
ENCRYPTED = "is encrypted. Save a copy without the password"
ENCRYPTED_STREAM = "EncryptedPackage".encode("utf-16-le")
"""The bytes by which an encrypted Office file is known."""
DAMAGED = "is damaged"
TOO_LARGE = "is too large or too complex to read"
