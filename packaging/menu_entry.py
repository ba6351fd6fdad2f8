"""Adds this checkout to the user's menu of apps, or removes it. It runs in .venv."""

import argparse
import io
import os
import plistlib
import re
import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from tillerman.core.version import VERSION

HERE = Path(__file__).resolve().parent
LOGO = HERE.parent / "resources" / "tillerman_resources" / "tillerman.svg"
NAME = "Tillerman (from source)"
"""Not an installer's name, so that neither replaces the other's entry."""
IDENTITY = "app.tillerman.Tillerman"
"""The window gives Windows' taskbar the same, so that pinning it pins Tillerman and not Python."""
ARGUMENTS = ["-P", "-m", "tillerman_desktop"]


def place() -> Path:
    """Where this system looks for one user's entry."""
    if sys.platform == "win32":
        return Path(os.environ["APPDATA"], "Microsoft/Windows/Start Menu/Programs", f"{NAME}.lnk")
    if sys.platform == "darwin":
        return Path.home() / "Applications" / f"{NAME}.app"
    data = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share"
    return Path(data, "applications", "tillerman.desktop")


def draw_icon(path: Path) -> None:
    """Save the logo in the format that the path's suffix names."""
    import PIL.Image
    import resvg_py

    drawn = resvg_py.svg_to_bytes(svg_string=LOGO.read_text("utf-8"), width=1024, height=1024)
    PIL.Image.open(io.BytesIO(bytes(drawn))).save(path)


def write_desktop_entry(path: Path, command: Sequence[str]) -> None:
    # The format has two layers of escapes: that of a command line, and that of any value.
    quoted = ['"' + re.sub(r'(["`$\\])', r"\\\1", each) + '"' for each in command]
    values = {"Exec": " ".join(quoted).replace("%", "%%"), "Icon": str(LOGO)}
    lines = []
    for line in (HERE / "tillerman.desktop").read_text("utf-8").splitlines():
        key = line.partition("=")[0]
        if key in values:
            line = f"{key}=" + values[key].replace("\\", "\\\\")
        lines.append(f"{line}\n")
    path.write_text("".join(lines), "utf-8")


def write_mac_app(path: Path, command: Sequence[str]) -> None:
    contents = path / "Contents"
    for folder in ("MacOS", "Resources"):
        (contents / folder).mkdir(parents=True, exist_ok=True)
    launcher = contents / "MacOS" / "Tillerman"
    launcher.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n', "utf-8")
    launcher.chmod(0o755)
    draw_icon(contents / "Resources" / "Tillerman.icns")
    about = {
        "CFBundleName": "Tillerman",
        "CFBundleIdentifier": IDENTITY,
        "CFBundleExecutable": launcher.name,
        "CFBundleIconFile": "Tillerman.icns",
        "CFBundlePackageType": "APPL",
        "CFBundleShortVersionString": VERSION,
        # Or macOS, which sees only a script, may start it as an Intel program.
        "LSArchitecturePriority": ["arm64", "x86_64"],
    }
    (contents / "Info.plist").write_bytes(plistlib.dumps(about))


def write_shortcut(path: Path) -> None:
    import pythoncom
    from win32com.propsys import propsys, pscon
    from win32com.shell import shell

    icon = Path(sys.prefix, "tillerman.ico")
    draw_icon(icon)
    link = pythoncom.CoCreateInstance(
        shell.CLSID_ShellLink, None, pythoncom.CLSCTX_INPROC_SERVER, shell.IID_IShellLink
    )
    link.SetPath(str(Path(sys.executable).with_name("pythonw.exe")))  # It opens no console.
    link.SetArguments(" ".join(ARGUMENTS))
    link.SetWorkingDirectory(str(Path.home()))
    link.SetIconLocation(str(icon), 0)
    properties = link.QueryInterface(propsys.IID_IPropertyStore)
    identity = propsys.PROPVARIANTType(IDENTITY, pythoncom.VT_LPWSTR)
    properties.SetValue(pscon.PKEY_AppUserModel_ID, identity)
    properties.Commit()
    link.QueryInterface(pythoncom.IID_IPersistFile).Save(str(path), 0)


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser("bootstrap.py menu")
    parser.add_argument("--remove", action="store_true", help="take the entry away again")
    removes = parser.parse_args(arguments).remove
    path = place()
    if removes:
        if path.is_dir():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)
        print("Tillerman is no longer in your menu of apps.")
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    if sys.platform == "win32":
        write_shortcut(path)
    elif sys.platform == "darwin":
        write_mac_app(path, [sys.executable, *ARGUMENTS])
    else:
        write_desktop_entry(path, [sys.executable, *ARGUMENTS])
    print(f"Tillerman is now in your menu of apps: {path}")


if __name__ == "__main__":
    main(sys.argv[1:])
