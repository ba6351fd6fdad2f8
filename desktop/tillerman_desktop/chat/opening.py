"""Handing a file to another program. That never runs a program or a script."""

import os
import tempfile
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices

from tillerman.core.errors import ConfigError
from tillerman.system.threads import in_thread
from tillerman.tools.files.workspace import Workspace
from tillerman_desktop.services import Services
from tillerman_desktop.transcript.actions import UseFile
from tillerman_desktop.transcript.file_kinds import can_be_opened
from tillerman_desktop.ui.words import tr


async def use_file(services: Services, action: UseFile) -> None:
    if action.how == "preview":
        services.navigator.open_preview(action.folder, action.path)
    else:
        _open(await in_thread(_target, action))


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
        # On macOS, opening a folder such as Some.app would start it.
        return next(
            each
            for each in real.parents
            if not each.suffix.lower().endswith(("app", "pkg", "workflow"))
        )
    with real.open("rb") as file:
        is_program = os.access(real, os.X_OK) and file.read(4).startswith((b"#!", b"\x7fELF"))
    if is_program or not can_be_opened(real.name):
        raise ConfigError(tr("{} could be a program, so it is not opened.").format(action.path))
    return real


def _open(path: Path) -> None:
    if not QDesktopServices.openUrl(QUrl.fromLocalFile(str(path))):
        raise ConfigError(tr("No program here opens {}.").format(path.name))
