"""Handing a file to another program. That never runs a program or a script."""

import os
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices

from tillerman.core.errors import ConfigError, TillermanError
from tillerman.host.host import Host
from tillerman.system import platforms
from tillerman.system.threads import in_thread
from tillerman.tools.files.workspace import Workspace
from tillerman_desktop.services import Services
from tillerman_desktop.transcript.actions import UseFile
from tillerman_desktop.transcript.file_kinds import can_be_opened
from tillerman_desktop.ui.words import one_line, tr

_MAC_OPEN = "/usr/bin/open"


async def use_file(services: Services, action: UseFile) -> None:
    if action.how == "preview":
        services.navigator.open_preview(action.folder, action.path)
        return
    target = await in_thread(_target, action)
    if action.how != "show in folder":
        _open(target)
    elif platforms.IS_MAC:  # There, opening a folder such as Some.app would start it.
        await in_thread(_show_in_finder, target)
    else:
        _open(target.parent)


async def show_linked(services: Services, folder: str | None, path: str) -> None:
    """Preview the file that a reply links to, if the chat's folder has it."""

    def is_there(folder: str) -> bool:
        return workspace_at(services.host, folder).resolve(path).is_file()

    with suppress(TillermanError, OSError):
        is_found = await in_thread(is_there, folder) if folder else False
        if folder and is_found:
            services.navigator.open_preview(folder, path)
            return
    services.toasts.say(tr("This chat's folder has no file {}.").format(one_line(path, 80)))


def workspace_at(host: Host, folder: str) -> Workspace:
    """The guard of a folder, which also keeps out of the app's own data. This blocks."""
    off_limits = host.undo.trackers.off_limits
    return Workspace(Path(folder).resolve(), [each.resolve() for each in off_limits])


async def open_page(services: Services, html: str) -> None:
    """Open HTML in the browser, from a file that lasts until the app quits."""

    def write() -> Path:
        descriptor, name = tempfile.mkstemp(".html", dir=services.pages_folder)
        with open(descriptor, "w", encoding="utf-8-sig", errors="replace") as file:
            file.write(html)
        return Path(name)

    _open(await in_thread(write))


def _target(action: UseFile) -> Path:
    real = Workspace(Path(action.folder)).resolve(action.path)
    if not real.is_file():
        raise ConfigError(tr("{} is no longer there.").format(action.path))
    if action.how == "show in folder":
        return real
    if not can_be_opened(real.name) or _is_program(real):
        raise ConfigError(tr("{} could be a program, so it is not opened.").format(action.path))
    return real


def _is_program(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return os.access(path, os.X_OK) and file.read(4).startswith((b"#!", b"\x7fELF"))
    except OSError:  # On Windows, the program that has a file open may keep others from reading it.
        return False


def _show_in_finder(path: Path) -> None:
    try:
        subprocess.run([_MAC_OPEN, "-R", str(path)], capture_output=True, timeout=10, check=True)
    except (OSError, subprocess.SubprocessError) as error:
        raise ConfigError(tr("The Finder could not show {}.").format(path.name)) from error


def _open(path: Path) -> None:
    if not QDesktopServices.openUrl(QUrl.fromLocalFile(str(path))):
        raise ConfigError(tr("No program here opens {}.").format(path.name))
