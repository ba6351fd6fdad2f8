"""What differs between Linux, macOS and Windows in programs and processes. See also `disk`."""

import os
import shlex
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from tillerman.core.errors import ConfigError

IS_MAC = sys.platform == "darwin"
CAN_CONFINE = sys.platform in ("linux", "darwin")
"""False where every command has to ask, whatever is installed."""
COMMAND_VARIABLES = {"PYTHONIOENCODING": "utf-8"} if sys.platform == "win32" else {}
"""Without this, a script on Windows fails when it prints a letter that the code page lacks."""
PROGRAM_FOLDERS = (
    "~/.local/bin",
    "~/.cargo/bin",
    "~/.volta/bin",
    "~/.bun/bin",
    "~/.asdf/shims",
    "~/.local/share/mise/shims",
    "~/.local/share/fnm/aliases/default/bin",
    "~/.nvm/versions/node/*/bin",
    "~/AppData/Roaming/npm",
    "/opt/homebrew/bin",
    "/opt/local/bin",
    "/usr/local/bin",
    "/snap/bin",
)
"""Folders where a login shell finds programs and a desktop launcher does not."""
LIBREOFFICE_PLACES = (
    "/Applications/LibreOffice.app/Contents/MacOS/soffice",
    "~/Applications/LibreOffice.app/Contents/MacOS/soffice",
    "%ProgramFiles%/LibreOffice*/program/soffice.exe",
    "%ProgramFiles(x86)%/LibreOffice*/program/soffice.exe",
    "/opt/libreoffice*/program/soffice",
)
"""Where LibreOffice's own installers put it, none of which is on the search path."""


def split_command(line: str) -> tuple[str, ...]:
    """Split a typed command line into arguments. On Windows a backslash is part of a path."""
    words = shlex.shlex(line, posix=True)
    words.whitespace_split = True
    words.commenters = ""
    if os.name == "nt":
        words.escape = ""
    try:
        return tuple(words)
    except ValueError as error:
        raise ConfigError(f"The command cannot be read: {error}.") from error


def join_command(command: Sequence[str]) -> str:
    """The line that `split_command` reads as these arguments."""
    if os.name == "nt":
        return " ".join(map(_quoted_for_windows, command))
    return shlex.join(command)


def _quoted_for_windows(word: str) -> str:
    if '"' in word:
        return shlex.quote(word)
    if "'" in word or word.split() != [word]:
        return f'"{word}"'
    return word


def console_python() -> str:
    """The app's Python. Under pythonw.exe nothing is printed, and each program run flashes up."""
    if sys.platform == "win32":
        return os.path.join(os.path.dirname(sys.executable), "python.exe")
    return sys.executable


def find_cpp_runtime() -> None:
    """On a Windows that lacks Microsoft's C++ and OpenMP runtimes, use the copies that Qt brings.

    The engine and OCR need them, and their packages leave them out. Call this before importing one.
    """
    if sys.platform == "win32":
        import ctypes
        from importlib.util import find_spec

        try:
            for library in ("msvcp140.dll", "msvcp140_1.dll", "vcomp140.dll"):
                ctypes.WinDLL(library)
        except OSError:
            qt = find_spec("shiboken6")
            if qt and qt.origin:
                os.add_dll_directory(os.path.dirname(qt.origin))


def user_locale() -> str:
    """The user's language and region as the system writes them, such as `de_CH`. Blocks."""
    if sys.platform == "win32":
        import ctypes

        name = ctypes.create_unicode_buffer(85)
        ctypes.windll.kernel32.GetUserDefaultLocaleName(name, len(name))
        return str(name.value)
    if sys.platform == "darwin":  # An app that the Finder starts has no LANG.
        command = ["/usr/bin/defaults", "read", "-g", "AppleLocale"]
        with suppress(OSError, subprocess.SubprocessError):
            return subprocess.check_output(command, text=True, timeout=5).strip()
    return os.environ.get("LC_ALL") or os.environ.get("LC_MONETARY") or os.environ.get("LANG", "")


def console_code_page() -> str:
    """The encoding that Windows' older programs print in, such as `cp850`. Elsewhere it is ""."""
    if sys.platform == "win32":
        import ctypes

        return f"cp{ctypes.windll.kernel32.GetOEMCP()}"
    return ""


def flush_to_disk(paths: Sequence[str]) -> None:
    """Make files or folders of one disk outlast a loss of power. Missing ones are skipped."""
    is_bulk = sys.platform == "linux" and len(paths) > 16  # One call for the whole disk is quicker.
    # Windows flushes only what is open for writing, and no folder.
    flags = os.O_RDWR if os.name == "nt" else os.O_RDONLY
    for path in paths:
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            descriptor = os.open(path, flags)
            try:
                if is_bulk:
                    import ctypes

                    if not ctypes.CDLL(None).syncfs(descriptor):
                        return
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def yield_foreground() -> None:
    """On Windows, let another process bring its window to the front."""
    if sys.platform == "win32":
        import ctypes

        ctypes.windll.user32.AllowSetForegroundWindow(-1)  # ASFW_ANY


def limit_memory(size: int) -> None:
    """On Linux, have this process's allocations fail beyond that many bytes."""
    if sys.platform == "linux":
        import resource

        _, hard_limit = resource.getrlimit(resource.RLIMIT_DATA)
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_DATA, (size, hard_limit))


if sys.platform == "win32":
    DETACHED: dict[str, Any] = {"creationflags": subprocess.CREATE_NO_WINDOW}
    SHELL_NAME = "PowerShell"
    _PREAMBLE = (
        # Its own code page lacks most of the world's letters. A locked-down PC refuses the change.
        "try { $OutputEncoding = [Console]::OutputEncoding = [Text.UTF8Encoding]::new($false) } "
        "catch { $Error.Clear() }; "
        "Set-Alias python3 python; "  # Or that name opens the Microsoft Store.
    )

    def shell_command(command: str) -> list[str]:
        # By its name alone, Windows would first look for it in the chat's folder.
        windows = os.environ.get("SYSTEMROOT", r"C:\Windows")
        program = os.path.join(windows, r"System32\WindowsPowerShell\v1.0\powershell.exe")
        return [program, "-NoProfile", "-NonInteractive", "-Command", _PREAMBLE + command]

    def keep_descendants() -> None:
        """Join a job whose processes all end when this one does."""
        import ctypes

        kernel = ctypes.WinDLL("kernel32")
        kernel.CreateJobObjectW.restype = ctypes.c_void_p
        job = ctypes.c_void_p(kernel.CreateJobObjectW(None, None))
        limits = (ctypes.c_uint32 * 36)()  # JOBOBJECT_EXTENDED_LIMIT_INFORMATION, 64-bit
        limits[4] = 0x2000  # LimitFlags: JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
        kernel.SetInformationJobObject(job, 9, limits, ctypes.sizeof(limits))
        kernel.AssignProcessToJobObject(job, ctypes.c_void_p(-1))

    def wait_for(child: "subprocess.Popen[bytes]") -> int:
        return child.wait()

    def signal_group(leader: int, force: bool) -> None:
        """Do nothing: on Windows the job object ends the processes."""

    def display() -> str:
        return "Windows"

else:
    DETACHED: dict[str, Any] = {"start_new_session": True}
    SHELL_NAME = "bash" if os.path.exists("/bin/bash") else "sh"

    def shell_command(command: str) -> list[str]:
        return [f"/bin/{SHELL_NAME}", "-c", command]

    def keep_descendants() -> None:
        """On Linux, adopt orphaned descendants, even those that start a new session."""
        if sys.platform == "linux":
            import ctypes

            ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)  # PR_SET_CHILD_SUBREAPER

    def wait_for(child: "subprocess.Popen[bytes]") -> int:
        while True:  # Adopted orphans are reaped on the way.
            pid, status = os.wait()
            if pid == child.pid:
                child.returncode = os.waitstatus_to_exitcode(status)
                if child.returncode < 0:  # A signal has ended it, which shells report like this.
                    return 128 - child.returncode
                return child.returncode

    def signal_group(leader: int, force: bool) -> None:
        with suppress(ProcessLookupError, PermissionError):
            if force:
                os.killpg(leader, signal.SIGKILL)
            else:
                os.killpg(leader, signal.SIGTERM)

    def display() -> str:
        """Describe the graphical display. Returns "" where no window can open."""
        names = ("QT_QPA_PLATFORM", "WAYLAND_DISPLAY", "DISPLAY")
        found = [f"{name}={os.environ[name]}" for name in names if os.environ.get(name)]
        if sys.platform == "darwin":
            return "macOS"
        return ", ".join(found)
