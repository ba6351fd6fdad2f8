"""Taking the notes that readers write for the model out of a text that a person is to see."""

import re

_HEADINGS = (
    r"Text|Page header|Page footer|Header|Footer|On the slides' master|Speaker notes|Comments"
    r"|Form fields|Also on this page, out of order:|(?:Page|Slide) \d+[^\]\n]*"
    r"|Text in the image[^\]\n]*"
)
_SECTIONS = "Tracked changes|About the values|Hidden from its owner, but read above"
_NOTES = re.compile(
    rf"^\[(?:{_HEADINGS})\]$"
    rf"|^\[(?:{_SECTIONS})\]$(?:\n.+)*"
    r"|^\[(?:Left out: |A person who opens this file does not see).*\]$"
    r"|\[(?:Hidden text|Picture): (?:[^\[\]]|\[[^\[\]]*\])*\]",
    re.MULTILINE,
)
_ATTACHMENT = re.compile(r"^\[(Attachment: .*)\]$", re.MULTILINE)


def without_notes(text: str, keeps_hidden: bool = False) -> str:
    """With `keeps_hidden`, hidden text stays with its mark, as a reply may rest on it."""

    def replacement(note: re.Match[str]) -> str:
        return note[0] if keeps_hidden and note[0].startswith("[Hidden text") else ""

    bare = _ATTACHMENT.sub(r"\1\n", _NOTES.sub(replacement, text))
    return re.sub(r"\n{3,}", "\n\n", bare).strip("\n")
