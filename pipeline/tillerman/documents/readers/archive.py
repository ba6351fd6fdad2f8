"""ZIP archives: their list of members, and one member."""

import io
import zipfile

from tillerman.documents.readers.reading import DAMAGED, Reading, Unreadable
from tillerman.system.files import size_label

MOST_LISTED = 5000
LARGEST_MEMBER = 50_000_000


def read_archive(archive: zipfile.ZipFile, name: str) -> Reading:
    members = [each for each in archive.infolist() if not each.is_dir()]
    lines = [
        f"{_name(each)} ({size_label(each.file_size)}{', encrypted' * (each.flag_bits & 1)})"
        for each in members[:MOST_LISTED]
    ]
    reading = Reading("\n".join([f"A ZIP archive of {len(members):,} files:", *lines]))
    reading.count(len(members) - len(lines), "more name")
    how = f"fetch {name}#NAME" if "://" in name else "read ARCHIVE/NAME in the workspace"
    reading.left_out += [f"what is in the files (for one, {how})"] * bool(members)
    return reading


def member_of(data: bytes, name: str) -> bytes:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        member = next((m for m in archive.infolist() if _name(m) == name), None)
        if member is None:
            raise Unreadable(f"has no file {name}. Read it alone for the list")
        if member.flag_bits & 1:
            raise Unreadable(f"has {name} encrypted")
        return unpacked(archive, member, LARGEST_MEMBER)
    except (Unreadable, MemoryError):
        raise
    except Exception as error:
        raise Unreadable(f"{DAMAGED}, or no ZIP archive") from error


def unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo, limit: int) -> bytes:
    if member.file_size > limit:  # No more than the declared size is ever unpacked.
        raise Unreadable(f"holds {_name(member)}, which is larger than {size_label(limit)}")
    return archive.read(member)


def _name(member: zipfile.ZipInfo) -> str:
    name = member.filename
    try:  # macOS writes UTF-8 without saying so.
        name = name if member.flag_bits & 0x800 else name.encode("cp437").decode()
    except UnicodeError:
        name = member.filename
    return " ".join(name.splitlines())
