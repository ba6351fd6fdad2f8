"""Checks that the pins have ready-built packages for each system and Python that the docs name."""

import os
import re
import tempfile
import tomllib
from pathlib import Path

from environment import PINNED, READY_BUILT, features, name_of, required_packages
from notice_sources import DATABASE
from pinned_uv import PINS, ROOT, run_uv

SYSTEMS = {
    "win32-amd64": "x86_64-pc-windows-msvc",
    "darwin-arm64": "aarch64-apple-darwin",
    "darwin-x86_64": "x86_64-apple-darwin",
    "linux-x86_64": "x86_64-manylinux_2_34",
}
"""Each system as the app names it, and as uv does."""
TOOLS = ["uv", "editables", DATABASE]
"""What sets up a checkout or builds an installer. hatchling needs the second."""
OLDEST_MACOS = "14.0"
PYTHONS = [(3, minor) for minor in range(11, 16)]


def resolve(requirements: list[str], system: str, python: str) -> tuple[set[str], str]:
    """Return the names of all the packages that would be installed, and uv's error or ""."""
    with tempfile.TemporaryDirectory() as folder:
        wanted = Path(folder, "wanted.in")
        wanted.write_text("\n".join(requirements), "utf-8")
        target = ["--python-platform", SYSTEMS[system], "--python-version", python]
        done = run_uv("compile", wanted, *target, *READY_BUILT, *PINNED, capture=True)
    if done.returncode:
        return set(), done.stderr
    return set(map(name_of, re.findall(r"^\w\S*", done.stdout, re.MULTILINE))), ""


def main() -> int:
    """Print a line for each system and Python. Returns the exit code."""
    os.environ["MACOSX_DEPLOYMENT_TARGET"] = OLDEST_MACOS
    pinned = set(map(name_of, PINS.read_text("utf-8").splitlines()))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    required = [*required_packages("test"), *project["build-system"]["requires"], *TOOLS]
    used: set[str] = set()
    status = 0
    for system in SYSTEMS:
        for python in PYTHONS:
            requirements = list(required)
            left_out = []
            for feature in features():
                if python > (feature.newest_python_on(system) or python):
                    left_out.append(feature.name)
                else:
                    requirements += feature.packages.values()
            version = ".".join(map(str, python))
            names, problem = resolve(requirements, system, version)
            used |= names
            if names - pinned:
                problem = f"not pinned: {', '.join(sorted(names - pinned))}"
            if problem:
                status = 1
            verdict = problem or ", without ".join(["ok", *left_out])
            print(f"{system:14} {version}  {verdict}", flush=True)
    if not status and pinned - used:
        print(f"Pinned and never used: {', '.join(sorted(pinned - used))}")
        status = 1
    return status
