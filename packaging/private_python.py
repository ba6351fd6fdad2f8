"""A Python of our own for any system, from conda-forge, and the pinned packages for it."""

import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from pinned_uv import PINS, ROOT

SERIES = "3.11"
"""The Python that the tests run on."""
VERSION = f"{SERIES}.16"


def conda_install(folder: Path, platform: str, *arguments: str) -> None:
    """Make a new folder of conda-forge's packages for a platform, such as `win-64`.

    "" stands for this machine's platform.
    """
    if not shutil.which("micromamba"):
        sys.exit("This needs micromamba on the PATH, to fetch Python from conda-forge.")
    command = ["micromamba", "create", "--yes", "--quiet", "--prefix", str(folder)]
    command += ["--override-channels", "--channel", "conda-forge"]
    if platform:
        command += ["--platform", platform]
    command.append("--always-copy")  # A change to a hard link would reach micromamba's cache.
    subprocess.run([*command, *arguments], check=True, stdin=subprocess.DEVNULL)


def install_packages(site: Path, platform: str, extras: Sequence[str], uv: Sequence[str]) -> None:
    """Install what Tillerman depends on. The platform is as uv names it.

    pip cannot do this for another system: it would read each package's conditions as this one's.
    """
    command = [*uv, "pip", "install", "--quiet", "--python", sys.executable, "--target", str(site)]
    command += ["--python-platform", platform, "--python-version", VERSION]
    command += ["--only-binary", ":all:", "--link-mode", "copy"]
    command += ["--constraints", PINS.as_uri(), "--requirements", str(ROOT / "pyproject.toml")]
    for extra in extras:
        command += ["--extra", extra]
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL)
