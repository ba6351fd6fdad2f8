"""Builds an installer in dist/. It needs micromamba, and leaves .venv alone.

installer windows [--quick]   an .exe for one user, built on Linux
installer linux [--quick]     a .deb
installer mac                 only the inside of an app, on a Mac; the hosted workflow wraps it

--quick compresses little, for a build that is only to be tried.
"""

import os
import sys

import installer_linux
import installer_payload
import installer_windows
from bootstrap import install_system_packages
from pinned_uv import ROOT

DIST = ROOT / "dist"
LINUX_TOOLS = {"dpkg-deb": "dpkg dpkg dpkg", "strip": "binutils binutils binutils"}


def main(system: str = "", *options: str) -> None:
    if system not in ("windows", "linux", "mac") or options not in ((), ("--quick",)):
        sys.exit(__doc__)
    os.umask(0o022)  # Every user must be able to read what is installed.
    DIST.mkdir(exist_ok=True)
    if system == "mac":
        built = DIST / "Tillerman.app" / "Contents" / "Resources"
        installer_payload.fill(built, system)
        (DIST / "icon.png").write_bytes(installer_payload.draw_logo(512))
    elif system == "windows":
        install_system_packages({"makensis": "nsis mingw64-nsis nsis"}, {})
        built = installer_windows.build(DIST, is_quick=bool(options))
    else:
        install_system_packages(LINUX_TOOLS, {})
        built = installer_linux.build(DIST, is_quick=bool(options))
    print(f"Built {built}")


if __name__ == "__main__":
    main(*sys.argv[1:])
