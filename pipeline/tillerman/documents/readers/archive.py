"""ZIP archives: their list of members, and one member."""

import io
import zipfile
from contextlib import suppress

from tillerman.documents.readers.reading import DAMAGED, Reading, Unreadable
from tillerman.system.files import size_label

MOST_LISTED = 5000
LARGEST_MEMBER = 50_000_000
_IS_ENCRYPTED = 0x1
_IS_UTF_8 = 0x800
"""Bits of a member's flags."""


class TooLarge(Unreadable):
    """A member would unpack to more than is allowed."""


def read_archive(archive: zipfile.ZipFile, name: str) -> Reading:
    members = [each for each in archive.infolist() if not each.is_dir()]
    lines = []
    for member in members[:MOST_LISTED]:
        details = size_label(member.file_size)
        if member.flag_bits & _IS_ENCRYPTED:
            details += ", encrypted"
        lines.append(f"{_name(member)} ({details})")
    reading = Reading("\n".join([f"A ZIP archive of {len(members):,} files:", *lines]))
    reading.count(len(members) - len(lines), "more name")
    if members:
        how = f"fetch {name}#NAME" if "://" in name else "read ARCHIVE/NAME in the workspace"
        reading.left_out.append(f"what is in the files (for one, {how})")
    return reading


def member_of(data: bytes, name: str) -> bytes:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        member = next((m for m in archive.infolist() if _name(m) == name), None)
        if member is None:
            raise Unreadable(f"has no file {name}. Read it alone for the list")
        if member.flag_bits & _IS_ENCRYPTED:
            raise Unreadable(f"has {name} encrypted")
        return unpacked(archive, member, LARGEST_MEMBER)
    except (Unreadable, MemoryError):
        raise
    except Exception as error:
        raise Unreadable(f"{DAMAGED}, or no ZIP archive") from error


def unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo, limit: int) -> bytes:
    if member.file_size > limit:  # No more than the declared size is ever unpacked.
        raise TooLarge(f"holds {_name(member)}, which is larger than {size_label(limit)}")
    return archive.read(member)


def _name(member: zipfile.ZipInfo) -> str:
    name = member.filename
    if not member.flag_bits & _IS_UTF_8:
        with suppress(UnicodeError):  # macOS writes UTF-8 without saying so.
            name = name.encode("cp437").decode()
    return " ".join(name.splitlines())
