"""Finding LibreOffice, which is optional."""

import glob
import os

from tillerman.system import platforms, spawn


def find_libreoffice() -> str:
    """The path of LibreOffice's program, or "" if it is not installed."""
    if found := spawn.which("soffice"):
        return found
    for pattern in platforms.LIBREOFFICE_PLACES:
        places = glob.glob(os.path.expandvars(os.path.expanduser(pattern)))
        for place in sorted(filter(os.path.isabs, places), reverse=True):
            return place
    return ""
