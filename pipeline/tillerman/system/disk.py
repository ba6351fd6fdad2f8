"""Where the systems' disks differ: modes, times, names, and files in the cloud. It blocks."""

import os
import re
import stat
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import PurePath, PureWindowsPath

from tillerman.system.finder import clear_view_settings

IS_WINDOWS = sys.platform == "win32"
HAS_PLACEHOLDERS = sys.platform in ("win32", "darwin")
IN_THE_CLOUD = "it is only in the cloud"
TOO_LONG = "its whole path is longer than the 259 characters that Windows allows"
_LONGEST_PATH = 259
_LONGEST_PLAIN_PATH = 200
"""Well short of that, since folders are allowed less, and some characters count as two."""
_UNLIMITED = "\\\\?\\"
_CLOUD_ATTRIBUTES = 0x441000
"""Windows: offline, recall on open, and recall on data access."""
_DATALESS = 0x40000000
"""macOS's flag for the same."""
_JUNCTION = 0xA0000003
_RETRY_SECONDS = (0.02, 0.05, 0.1, 0.2)
_DEVICE = re.compile(r"(CON|CONIN\$|CONOUT\$|PRN|AUX|NUL|(COM|LPT)[1-9¹²³]) *(\..*)?", re.I)
_FORBIDDEN = re.compile(r'[<>:"|?*\x00-\x1f]')
_READ_FLAGS = os.O_RDONLY | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
AnyPath = str | os.PathLike[str]


def mode_of(found: os.stat_result) -> int:
    """A file's mode. Windows makes up the execute bits from the name, when it is given a name."""
    if IS_WINDOWS and stat.S_ISREG(found.st_mode):
        return found.st_mode & ~0o111
    return found.st_mode


def status_time(found: os.stat_result) -> int:
    """When a file last changed in any way. On Windows it is when the file was made.

    There `st_ctime` depends on how it was asked for, from Python 3.12 on.
    """
    if IS_WINDOWS:
        return int(getattr(found, "st_birthtime_ns", found.st_ctime_ns))
    return found.st_ctime_ns


def last_change(path: str, modified: int, status: int) -> int:
    """When a file was last written, moved or made, given its date and its `status_time`."""
    if not IS_WINDOWS:
        return status
    times = [modified, status]
    if sys.platform == "win32":
        from tillerman.system import windows_files

        with suppress(OSError):
            times.append(windows_files.change_time(path))
    return max(times)


def is_placeholder(found: os.stat_result) -> bool:
    """True if the content is only in the cloud, so that reading it would download it."""
    attributes = getattr(found, "st_file_attributes", 0)
    return bool(attributes & _CLOUD_ATTRIBUTES or getattr(found, "st_flags", 0) & _DATALESS)


def is_in_cloud(path: AnyPath) -> bool:
    if HAS_PLACEHOLDERS:
        with suppress(OSError):
            return is_placeholder(os.lstat(path))
    return False


def has_files_in_cloud(folder: AnyPath, check: Callable[[], object]) -> bool:
    """True if anything below the folder is only in the cloud. `check` may raise, to end it."""
    if not HAS_PLACEHOLDERS:
        return False
    queue = [folder]
    for each in queue:
        check()
        with suppress(OSError), os.scandir(each) as entries:
            for entry in entries:
                with suppress(OSError):
                    if is_placeholder(entry.stat(follow_symlinks=False)):
                        return True
                    if is_own_folder(entry):
                        queue.append(entry.path)
    return False


def is_junction(found: os.stat_result) -> bool:
    """True for Windows' other kind of link, which passes for a folder."""
    return getattr(found, "st_reparse_tag", 0) == _JUNCTION


def is_own_folder(entry: os.DirEntry[str]) -> bool:
    """True for a folder, and False for any kind of link to one."""
    if not entry.is_dir(follow_symlinks=False):
        return False
    return not (IS_WINDOWS and is_junction(entry.stat(follow_symlinks=False)))


def name_problem(path: str) -> str:
    """Why this system can have no file at that path, or "" if it can."""
    if not IS_WINDOWS:
        return ""
    whole = PureWindowsPath(path)
    for part in whole.parts[1:] if whole.anchor else whole.parts:
        if _DEVICE.fullmatch(part):
            return f"Windows keeps the name {part.partition('.')[0].upper()} for itself"
        if _FORBIDDEN.search(part):
            return 'on Windows a name cannot have any of < > : " | ? *'
        if part != ".." and part.endswith((".", " ")):
            return "on Windows a name cannot end with a dot or a space"
    return ""


def is_too_long(path: AnyPath) -> bool:
    """True if Windows would answer that there is no such file, only for the path's length."""
    return IS_WINDOWS and len(os.fspath(path)) > _LONGEST_PATH and not _allows_long_paths()


@cache
def _allows_long_paths() -> bool:
    """Only an administrator can turn that on."""
    if sys.platform == "win32":
        import winreg

        place = r"SYSTEM\CurrentControlSet\Control\FileSystem"
        with suppress(OSError), winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, place) as key:
            return bool(winreg.QueryValueEx(key, "LongPathsEnabled")[0])
    return False


def joined(root: str, *names: str) -> str:
    """A path below an absolute one, in a form that Windows takes at any length. Never show it."""
    path = os.path.join(root, *names)
    if sys.platform == "win32" and len(path) > _LONGEST_PLAIN_PATH:
        path = path.replace("/", "\\")
        if path.startswith(_UNLIMITED):
            return path
        if path.startswith("\\\\"):
            return f"{_UNLIMITED}UNC{os.path.normpath(path)[1:]}"
        return _UNLIMITED + os.path.normpath(path)
    return path


def is_on_another_share(path: str, folder: PurePath) -> bool:
    """True for a Windows network path that is not the folder's. A look at it signs in there."""
    drive = PurePath(path).drive.casefold()
    return drive.startswith("\\\\") and drive != folder.drive.casefold()


def open_to_read(name: str, folder: int | None) -> int:
    """Return a descriptor, without following a link, waiting for a pipe or locking the file."""
    if sys.platform == "win32":
        from tillerman.system import windows_files

        return windows_files.open_shared(name)
    return os.open(name, _READ_FLAGS, dir_fd=folder)


def remove(name: AnyPath, folder: int | None = None) -> None:
    _displace(name, lambda: os.unlink(name, dir_fd=folder))


def remove_folder(name: AnyPath, folder: int | None = None) -> None:
    clear_view_settings(name, folder)  # Or one that the Finder has shown is never empty.
    _displace(name, lambda: os.rmdir(name, dir_fd=folder))


def replace(source: AnyPath, target: AnyPath, folder: int | None = None) -> None:
    _displace(target, lambda: os.replace(source, target, src_dir_fd=folder, dst_dir_fd=folder))


def _displace(path: AnyPath, act: Callable[[], None]) -> None:
    """Remove or replace a path, which Windows refuses if it is read-only or is being read.

    A virus scanner reads each new file for a moment.
    """
    if not IS_WINDOWS:
        act()
        return
    is_read_only = False
    with suppress(OSError):
        is_read_only = not os.lstat(path).st_mode & stat.S_IWRITE
    if is_read_only:
        os.chmod(path, stat.S_IREAD | stat.S_IWRITE)
    try:
        for seconds in _RETRY_SECONDS:
            with suppress(PermissionError):
                act()
                return
            time.sleep(seconds)
        act()
    except OSError:
        if is_read_only:
            os.chmod(path, stat.S_IREAD)
        raise
