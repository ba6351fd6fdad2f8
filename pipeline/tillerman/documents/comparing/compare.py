"""Comparing two versions of a file, in this process. `documents.versions` does so in a child."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from lxml import etree

from tillerman.core.errors import ConfigError
from tillerman.documents.comparing.census import census, lost_and_gained
from tillerman.documents.comparing.deck import compare_decks
from tillerman.documents.comparing.differences import Differences
from tillerman.documents.comparing.document import compare_documents
from tillerman.documents.comparing.version import Version
from tillerman.documents.comparing.workbook import compare_workbooks
from tillerman.documents.comparison import Comparison
from tillerman.documents.readers.archive import TooLarge
from tillerman.documents.readers.reading import DAMAGED, TOO_LARGE, Unreadable

_COMPARERS = {"workbook": compare_workbooks, "document": compare_documents, "deck": compare_decks}
_SIGNS_OF_DAMAGE = (
    Unreadable,
    zipfile.BadZipFile,
    zlib.error,
    etree.XMLSyntaxError,
    EOFError,
    ValueError,
    LookupError,
    RuntimeError,
    OverflowError,
)


class DamagedVersion(ConfigError):
    """One of the two versions cannot be opened."""

    def __init__(self, name: str, is_newer: bool) -> None:
        age = "newer" if is_newer else "older"
        super().__init__(f"The {age} version of {name} {DAMAGED} or encrypted.")
        self.is_newer = is_newer


def compare(before: bytes, after: bytes, name: str) -> Comparison:
    """What differs between two versions of an XLSX, DOCX or PPTX file. Raises `ConfigError`."""
    with _opened(before, after, name) as (old, new):
        differences = Differences()
        found = _COMPARERS[new.kind](old, new, differences)
        if _has_other_properties(old, new):
            differences.add("properties")
        return replace(found, other=differences.told(found.lost, found.gained))


def losses(before: bytes, after: bytes, name: str) -> dict[str, int]:
    """Only the `lost` of a comparison, which is much quicker to find."""
    with _opened(before, after, name) as (old, new):
        lost, _ = lost_and_gained(old, new)
        return lost


def held(data: bytes, name: str) -> dict[str, int]:
    """The features of one file."""
    with _opened(data, data, name) as (version, _):
        return census(version)


def _has_other_properties(old: Version, new: Version) -> bool:
    """Programs fill in a missing author or title, and note who has saved the file and when."""
    before = old.xml(old.part_of("", "core-properties"))
    after = new.xml(new.part_of("", "core-properties"))
    for name in ("title", "subject", "creator", "keywords", "description", "category"):
        was = (before.findtext(f"{{*}}{name}") or "").strip()
        now = (after.findtext(f"{{*}}{name}") or "").strip()
        if was != now and (was or (len(before) and name != "creator")):
            return True
    return False


@contextmanager
def _opened(before: bytes, after: bytes, name: str) -> Iterator[tuple[Version, Version]]:
    try:
        try:
            old = Version(before)
            new = Version(after)
            if old.kind != new.kind:
                raise DamagedVersion(name, is_newer=True)
            yield old, new
        except TooLarge:
            raise
        except _SIGNS_OF_DAMAGE as error:
            raise _blamed(before, after, name) from error
    except (MemoryError, TooLarge):
        raise ConfigError(f"{name} {TOO_LARGE}, so its versions were not compared.") from None


def _blamed(before: bytes, after: bytes, name: str) -> ConfigError:
    """Say which version is at fault, if either cannot be read by itself."""
    for data in (before, after):
        try:
            census(Version(data))
        except TooLarge:
            raise
        except _SIGNS_OF_DAMAGE:
            return DamagedVersion(name, is_newer=data is not before)
    return ConfigError(f"A version of {name} has a damaged part, so the two were not compared.")
