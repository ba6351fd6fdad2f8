"""Runs the library's tests on Windows' Python, under Wine. Standard library only.

Wine and that Python are set up at the first run, in the user's cache. They are kept out of the
checkout because Wine links to the root folder, and tools that walk the checkout would follow.
"""

import ctypes
import hashlib
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pinned_uv
import windows_python

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
FOLDER = CACHE / "tillerman-wine" / hashlib.sha256(bytes(ROOT)).hexdigest()[:16]
"""Each checkout has its own, so that ending its Wine ends no one else's."""
PREFIX = FOLDER / "prefix"
PYTHON = PREFIX / "drive_c" / "Python"
LINKER = "x86_64-w64-mingw32-ld"
SYSTEM_PACKAGES = {
    "wine": "wine wine wine",
    "wineserver": "wine64 wine wine",
    LINKER: "binutils-mingw-w64-x86-64 mingw64-binutils mingw-w64-binutils",
}
"""In the form of the tables in bootstrap.py."""
EXTRAS = ("data", "ocr", "test")
RUNTIMES = "ucrtbase,vcruntime140,vcruntime140_1,msvcp140,msvcp140_1,concrt140,vcomp140"
"""Microsoft's, which come with the Python. With Wine's own, numpy aborts and the engine stalls."""
SHORT_MARK = "short_wine"
PYTEST = ["-m", "pytest", "-p", "no:pytest-qt", "-W", "ignore:Unknown config option"]
PYTEST += ["-o", "testpaths=tests/pipeline", "-o", r"cache_dir=C:\pytest"]
"""Qt is left out, as it needs libraries that Windows has and Wine lacks."""
LINUX_ONLY = ("PYTHON", "PIP_", "SSL_CERT_", "REQUESTS_CA_", "XDG_", "QT_", "WINE", "LC_")
LINUX_ONLY_NAMES = ("DISPLAY", "WAYLAND_DISPLAY", "TMPDIR", "VIRTUAL_ENV")
"""Wine passes every variable on, and these would mislead a Windows program."""
ADDR_NO_RANDOMIZE = 0x40000


def variables() -> dict[str, str]:
    kept = {
        name: value
        for name, value in os.environ.items()
        if not (name.startswith(LINUX_ONLY) or name in LINUX_ONLY_NAMES)
    }
    return kept | {
        "WINEPREFIX": str(PREFIX),
        "WINEARCH": "win64",
        "WINEDEBUG": "-all",
        # No download of Mono or Gecko, no menu entries and no debugger.
        "WINEDLLOVERRIDES": f"mscoree,mshtml,winemenubuilder.exe,winedbg.exe=;{RUNTIMES}=n,b",
        "LANG": "C.UTF-8",  # For the names of files. Python's default encoding stays Windows-1252.
    }


def run_quietly(*command: str | Path) -> None:
    """Run a program with no pipes, since the services that Wine starts would hold them open."""
    nowhere = subprocess.DEVNULL
    subprocess.run(command, env=variables(), stdin=nowhere, stdout=nowhere, stderr=nowhere)


def turn_off_random_addresses() -> None:
    """Have Linux lay out this process's children at fixed addresses, as `setarch -R` does.

    Debian's Wine has no preloader. Once in a few thousand starts, a heap that is placed at random
    covers the page that Windows keeps at 0x7ffe0000, and the process fails to start.
    """
    ctypes.CDLL(None).personality(ADDR_NO_RANDOMIZE)  # A container may refuse it.


@contextmanager
def running_wine() -> Iterator[None]:
    """Keep this checkout's Wine up, and end every process of it afterwards."""
    PREFIX.mkdir(exist_ok=True)
    run_quietly("wineserver", "--kill")  # What a killed run has left.
    run_quietly("wineserver", "--persistent=60")
    try:
        run_quietly("wineboot")
        yield
    finally:
        run_quietly("wineserver", "--kill")
        run_quietly("wineserver", "--wait")


def set_up() -> None:
    """Install the Python and its packages, unless they are there for these pins."""
    inputs = [pinned_uv.PINS, ROOT / "pyproject.toml", Path(windows_python.__file__)]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in inputs)).hexdigest()
    stamp = PYTHON / "-".join(["ready", *EXTRAS, digest[:16]])
    if stamp.exists():
        return
    print(f"Setting up Windows' Python in {FOLDER}.", file=sys.stderr, flush=True)
    run_quietly("wine", "winecfg", "-v", "win10")  # Wine 8 poses as Windows 7.
    os.environ.update(pinned_uv.uv_variables(pinned_uv.pip_settings()))
    windows_python.fill(PYTHON, EXTRAS, [str(pinned_uv.uv_program())])
    sources = [f"Z:{ROOT / name}\n" for name in ("pipeline", "desktop", "resources")]
    (PYTHON / windows_python.SITE / "tillerman.pth").write_text("".join(sources), "cp1252")
    add_random_numbers()
    font = PYTHON / windows_python.SITE / "matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf"
    shutil.copy(font, PREFIX / "drive_c/windows/Fonts")  # Wine leaves that folder empty.
    stamp.touch()


def add_random_numbers() -> None:
    """Give Wine 8 the library that every package written in Rust takes its random numbers from."""
    library = PREFIX / "drive_c/windows/system32/bcryptprimitives.dll"
    if library.exists():
        return
    exports = FOLDER / "bcryptprimitives.def"
    exports.write_text("EXPORTS\nProcessPrng = advapi32.SystemFunction036\n", "ascii")
    subprocess.run([LINKER, "--shared", "--entry=0", "-o", library, exports], check=True)


def run_python(arguments: Sequence[str]) -> int:
    """Its output comes through a pipe, since it cannot start with a Linux file or terminal."""
    python = subprocess.Popen(
        ["wine", PYTHON / "python.exe", *arguments],
        cwd=ROOT,
        env=variables(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    with python, subprocess.Popen(["cat"], stdin=python.stdout):
        try:
            return python.wait()
        finally:
            run_quietly("wineserver", "--kill")  # A process left behind would hold the pipe.


def short_set() -> list[str]:
    """The arguments that `--short` stands for. They name the files, since collecting is slow."""
    files = sorted(ROOT.glob("tests/pipeline/test_*.py"))
    marked = [file for file in files if f"mark.{SHORT_MARK}" in file.read_text("utf-8")]
    return ["-m", SHORT_MARK, *(str(file.relative_to(ROOT)) for file in marked)]


def main(arguments: Sequence[str]) -> int:
    if sys.platform != "linux":
        sys.exit("This runs on Linux only.")
    import fcntl

    if "--short" in arguments:
        arguments = [*short_set(), *(each for each in arguments if each != "--short")]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that Wine is ended then too.
    turn_off_random_addresses()
    FOLDER.mkdir(parents=True, exist_ok=True)
    with (FOLDER / "lock").open("wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with running_wine():
            set_up()
            return run_python([*PYTEST, *arguments])
