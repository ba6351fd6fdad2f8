"""The Windows installer: the payload, the icon and the command, for installer.nsi to pack."""

import io
import shutil
import struct
import subprocess
import zipfile
from pathlib import Path

import installer_payload
from installer_payload import BUILD, HERE

ICON_SIZES = (16, 24, 32, 48, 64, 256)
_LAUNCHER = "pip/_vendor/distlib/t64.exe"


def build(dist: Path, is_quick: bool) -> Path:
    prefix = BUILD / "windows"
    installer_payload.fill(prefix, "windows")
    pictures = {size: installer_payload.draw_logo(size) for size in ICON_SIZES}
    (prefix / "tillerman.ico").write_bytes(icon(pictures))
    # In a folder of its own, so that the user's PATH gains no python.exe and no library.
    (prefix / "command").mkdir(exist_ok=True)
    (prefix / "command" / "tillerman.exe").write_bytes(_command(prefix))
    shutil.copy(HERE / "windows_path.py", prefix)
    panel = BUILD / "panel.bmp"
    panel.write_bytes(installer_payload.draw_panel())
    target = dist / f"Tillerman-{installer_payload.version()}-setup.exe"
    values = {
        "VERSION": installer_payload.version(),
        "PAYLOAD": prefix,
        "PANEL": panel,
        "SIZE": installer_payload.size_in_kb(prefix),
        "TARGET": target,
        "COMPRESS": "off" if is_quick else "auto",
    }
    defines = [f"-D{name}={value}" for name, value in values.items()]
    subprocess.run(["makensis", "-V2", "-WX", *defines, HERE / "installer.nsi"], check=True)
    return target


def icon(pictures: dict[int, bytes]) -> bytes:
    """An .ico file of square PNGs, which are given by their size."""
    header = struct.pack("<3H", 0, 1, len(pictures))
    offset = len(header) + 16 * len(pictures)
    for size, picture in pictures.items():
        side = size % 256  # 0 stands for 256.
        header += struct.pack("<4B2H2I", side, side, 0, 0, 1, 32, len(picture), offset)
        offset += len(picture)
    return b"".join([header, *pictures.values()])


def _command(prefix: Path) -> bytes:
    """A program as pip makes them: a launcher, the Python to start, and a zipped script.

    A batch file would let the shell read the arguments a second time.
    """
    with zipfile.ZipFile(next(prefix.glob("Lib/ensurepip/_bundled/pip-*.whl"))) as pip:
        launcher = pip.read(_LAUNCHER)
    script = io.BytesIO()
    with zipfile.ZipFile(script, "w") as archive:
        archive.writestr("__main__.py", "import tillerman_desktop.__main__\n")
    return launcher + b"#!<launcher_dir>\\..\\python.exe -I\n" + script.getvalue()
