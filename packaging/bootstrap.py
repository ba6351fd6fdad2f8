"""Sets up a checkout on first use, then runs something in it. Standard library only.

run [arguments]        Tillerman
test [arguments]       the tests; the arguments are pytest's
benchmark [names]      the benchmarks
bundle                 builds a self-contained app in dist/
"""

import ctypes
import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PINS = ROOT / "packaging" / "pins.txt"
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
COMMANDS = {
    "run": ("", ["-P", "-m", "tillerman_desktop"]),
    "test": ("test", ["-m", "pytest"]),
    "benchmark": ("test", ["-m", "tests.benchmarks"]),
    "bundle": ("bundle", ["packaging/bundle.py"]),
}
HEADLESS = {"ask", "resume", "sessions", "show", "search", "undo", "check", "import", "export"}
HEADLESS |= {"doctor", "--help", "-h", "--version"}

MANAGERS = {
    "apt-get": ["install", "-y", "-q", "--no-install-recommends"],
    "dnf": ["install", "-y"],
    "pacman": ["-S", "--needed", "--noconfirm"],
}
# A library or a program, and its package for each of the managers.
FOR_QT = {
    "libEGL.so.1": "libegl1 libglvnd-egl libglvnd",
    "libGL.so.1": "libgl1 libglvnd-glx libglvnd",
    "libglib-2.0.so.0": "libglib2.0-0 glib2 glib2",
    "libdbus-1.so.3": "libdbus-1-3 dbus-libs dbus",
    "libfontconfig.so.1": "libfontconfig1 fontconfig fontconfig",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0 libxkbcommon-x11 libxkbcommon-x11",
    "libxcb-cursor.so.0": "libxcb-cursor0 xcb-util-cursor xcb-util-cursor",
    "libxcb-icccm.so.4": "libxcb-icccm4 xcb-util-wm xcb-util-wm",
    "libxcb-image.so.0": "libxcb-image0 xcb-util-image xcb-util-image",
    "libxcb-keysyms.so.1": "libxcb-keysyms1 xcb-util-keysyms xcb-util-keysyms",
    "libxcb-render-util.so.0": "libxcb-render-util0 xcb-util-renderutil xcb-util-renderutil",
    "libxcb-shape.so.0": "libxcb-shape0 libxcb libxcb",
    "libxcb-randr.so.0": "libxcb-randr0 libxcb libxcb",
}
FOR_TESTS = {
    "Xvfb": "xvfb xorg-x11-server-Xvfb xorg-server-xvfb",
    "xdotool": "xdotool xdotool xdotool",
    "dbus-run-session": "dbus dbus-daemon dbus",
    "gnome-keyring-daemon": "gnome-keyring gnome-keyring gnome-keyring",
    "desktop-file-validate": "desktop-file-utils desktop-file-utils desktop-file-utils",
    "appstreamcli": "appstream appstream appstream",
}


def is_present(name: str) -> bool:
    if ".so" not in name:
        return bool(shutil.which(name))
    try:
        ctypes.CDLL(name)
    except OSError:
        return False
    return True


def install_system_packages(needed: dict[str, str]) -> None:
    if not (missing := [name for name in needed if not is_present(name)]):
        return
    if (manager := next(filter(shutil.which, MANAGERS), None)) is None:
        sys.exit(f"Install these with your package manager, then try again: {' '.join(missing)}")
    column = list(MANAGERS).index(manager)
    packages = sorted({needed[name].split()[column] for name in missing})
    steps = [[manager, "update", "-q"]] if manager == "apt-get" else []
    steps.append([manager, *MANAGERS[manager], *packages])
    if sys.platform == "linux" and os.geteuid() != 0:
        steps = [["sudo", *step] for step in steps]
        say(f"System packages are missing. This installs them:\n  {shlex.join(steps[-1])}")
        if not (sys.stdin.isatty() and input("Run it now? [y/N] ").lower().startswith("y")):
            sys.exit(2)
    for step in steps:
        set_up(step, DEBIAN_FRONTEND="noninteractive")


def install_python_packages(extra: str) -> None:
    inputs = PINS.read_bytes() + (ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)
    stamp = ENVIRONMENT / f"ready-{hashlib.sha256(inputs).hexdigest()[:16]}"
    if PYTHON.exists() and stamp.exists() and extra in ["", *stamp.read_text().split()]:
        return
    say("Installing into .venv. This happens once, and takes a minute or two.")
    try:
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    except (subprocess.CalledProcessError, SystemExit):
        sys.exit("This Python cannot make an environment. On Debian, install python3-venv.")
    project = f"{ROOT}[{extra}]" if extra else str(ROOT)
    pip = [str(PYTHON), "-m", "pip", "install", "-q", "--disable-pip-version-check"]
    set_up([*pip, "-c", str(PINS), "-e", project])
    with stamp.open("a") as file:
        file.write(f"{extra}\n")


def set_up(command: list[str], **variables: str) -> None:
    """Its output goes to standard error, which leaves standard output to the real command."""
    if subprocess.call(command, env=os.environ | variables, stdin=subprocess.DEVNULL, stdout=2):
        sys.exit(f"Setting up failed at: {shlex.join(command)}")


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def main(name: str = "", *arguments: str) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Tillerman needs Python 3.11 or newer.")
    if name not in COMMANDS:
        sys.exit(__doc__)
    extra, start = COMMANDS[name]
    if sys.platform == "linux" and (extra or HEADLESS.isdisjoint(arguments)):
        install_system_packages(FOR_QT | FOR_TESTS if extra == "test" else FOR_QT)
    install_python_packages(extra)
    if name != "run":
        os.chdir(ROOT)
    command = [str(PYTHON), *start, *arguments]
    if os.name == "nt":
        sys.exit(subprocess.call(command))
    os.execv(PYTHON, command)


if __name__ == "__main__":
    main(*sys.argv[1:])
