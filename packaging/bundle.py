"""Builds a self-contained app in dist/, for the system that this runs on.

Linux gets a folder with a share/ tree for the desktop, macOS an app, Windows a folder with two
programs: `tillerman` for the command line and "Tillerman Window", which opens no console.
"""

import shutil
import subprocess
import sys
from pathlib import Path

from notices import notices
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

ROOT = Path(__file__).resolve().parent.parent
HERE, BUILD, DIST = ROOT / "packaging", ROOT / "build", ROOT / "dist"
LOGO = ROOT / "resources" / "tillerman_resources" / "tillerman.svg"


def draw_icon() -> None:
    image = QImage(512, 512, QImage.Format.Format_ARGB32)
    image.fill(0)
    with QPainter(image) as painter:
        QSvgRenderer(str(LOGO)).render(painter)
    image.save(str(BUILD / "icon.icns"))
    image.scaled(256, 256).save(str(BUILD / "icon.ico"))


def main() -> None:
    BUILD.mkdir(exist_ok=True)
    draw_icon()
    (BUILD / "THIRD-PARTY-NOTICES.txt").write_text(notices(), "utf-8")
    command = ["-m", "PyInstaller", "--noconfirm", "--distpath", DIST, "--workpath", BUILD]
    subprocess.run([sys.executable, *map(str, command), str(HERE / "tillerman.spec")], check=True)
    folder = DIST / "tillerman"
    files = {BUILD / "THIRD-PARTY-NOTICES.txt": "", ROOT / "LICENSE": ""}
    if sys.platform == "linux":
        files[HERE / "tillerman.desktop"] = "share/applications"
        files[HERE / "app.tillerman.Tillerman.metainfo.xml"] = "share/metainfo"
        files[LOGO] = "share/icons/hicolor/scalable/apps"
    for file, place in files.items():
        (folder / place).mkdir(parents=True, exist_ok=True)
        shutil.copy(file, folder / place)
    print(f"Built {folder}")


if __name__ == "__main__":
    main()
