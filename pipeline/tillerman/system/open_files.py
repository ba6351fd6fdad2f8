"""Finding out that a file is open in Excel, Word or another program. It blocks.

On Windows such a file is locked. Elsewhere nothing keeps us from changing it, and the program would
later save over that change. The only sign there is the owner file that it keeps beside it.
"""

import os
import stat
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from tillerman.system import disk

ANY_PROGRAM = "another program"
LEFT_OVER = "If it is closed already, open and close it once more, which clears its mark."
LARGEST_OWNER_FILE = 1024
MOST_LOOKED_AT = 20_000
"""Of the files in a folder that is moved whole."""
_RETRY_SECONDS = (0.05, 0.15)
_OWNER_STARTS = ("~$", ".~lock.")
_ENDINGS = {
    "Word": ".doc .docx .docm .dot .dotx .dotm .rtf .odt",
    "Excel": ".xls .xlsx .xlsm .xlsb .xltx .xltm .ods .csv",
    "PowerPoint": ".ppt .pptx .pptm .ppsx .potx .odp",
}
_PROGRAMS = {ending: name for name, endings in _ENDINGS.items() for ending in endings.split()}


@dataclass(frozen=True, slots=True)
class OpenFile:
    path: str
    program: str
    is_locked: bool
    """False if only an owner file says so, which a crash may have left behind."""


def holder_of(path: str) -> OpenFile | None:
    """Who has this file open, if anyone."""
    if sys.platform == "win32":
        if not _stays_locked(path):
            return None
        return OpenFile(path, _owner(path) or ANY_PROGRAM, True)
    program = _owner(path)
    if program and os.path.isfile(path):
        return OpenFile(path, program, False)
    return None


def open_among(root: str, paths: Iterable[str], moved: Iterable[str] = ()) -> list[OpenFile]:
    """The open files among these relative paths, and inside the `moved` ones that are folders."""
    inside = (each for path in moved for each in islice(_files_in(root, path), MOST_LOOKED_AT))
    found = []
    for path in dict.fromkeys([*paths, *inside]):
        holder = holder_of(disk.joined(root, path))
        if holder and not os.path.basename(path).startswith(_OWNER_STARTS):
            found.append(OpenFile(path, holder.program, holder.is_locked))
    return found


def is_owner_file(name: str, mode: int, size: int) -> bool:
    """True for the small file that Office or LibreOffice keeps beside an open document."""
    is_offices = name.startswith("~$") and _ending(name) in _PROGRAMS
    is_libreoffices = name.startswith(".~lock.") and name.endswith("#")
    return (is_offices or is_libreoffices) and stat.S_ISREG(mode) and size <= LARGEST_OWNER_FILE


def _owner(path: str) -> str:
    """The program whose owner file lies beside the file, or ""."""
    folder, name = os.path.split(path)
    owners = {f".~lock.{name}#": "LibreOffice"}
    if program := _PROGRAMS.get(_ending(name)):
        owners[f"~${name}"] = program
    if program == "Word":  # It drops up to two letters, as if a name could have only eight.
        dropped = min(max(name.rindex(".") - 6, 0), 2)
        owners[f"~${name[dropped:]}"] = program
    for owner, program in owners.items():
        with suppress(OSError):
            if _is_since_start_up(os.lstat(os.path.join(folder, owner)).st_mtime):
                return program
    return ""


def _is_since_start_up(moment: float) -> bool:
    """False for the date of an owner file that has outlasted its program."""
    import psutil

    return moment >= float(psutil.boot_time())


def _ending(name: str) -> str:
    return os.path.splitext(name)[1].lower()


def _files_in(root: str, folder: str) -> Iterator[str]:
    for parent, _, names in os.walk(os.path.join(root, folder)):
        inner = os.path.relpath(parent, root).replace(os.sep, "/")
        yield from (f"{inner}/{name}" for name in names)


if sys.platform == "win32":

    def _stays_locked(path: str) -> bool:
        """A virus scanner or our own index may hold a file for a moment."""
        from tillerman.system import windows_files

        for seconds in _RETRY_SECONDS:
            if not windows_files.is_locked(path):
                return False
            time.sleep(seconds)
        return windows_files.is_locked(path)
