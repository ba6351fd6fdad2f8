"""The library that converts documents to Markdown."""

import re

import anydoc

from tillerman.documents.readers.reading import ENCRYPTED, TOO_LARGE, Unreadable

_ESCAPE = re.compile(r"\\(?P<character>[!-/:-@\[-`{}~\n])|(`+).+?\2|\$\$?[^$\n]+\$", re.DOTALL)
"""An escape other than that of a table's bar, or else code or a formula, which has none."""


def converted(data: bytes, kind: "anydoc.Format") -> str:
    """A file as Markdown, without the backslashes that would hide `a_b` from a search."""
    try:
        markdown = anydoc.to_markdown_bytes(data, kind)
    except anydoc.EncryptedError:
        raise Unreadable(ENCRYPTED) from None
    except anydoc.ResourceLimitError:
        raise Unreadable(TOO_LARGE) from None
    return _ESCAPE.sub(lambda found: found["character"] or found[0], markdown)
