"""Advice on adding a package, which fits the way that the app was installed. It blocks."""

from importlib.util import find_spec

from tillerman.system import platforms
from tillerman.system.features import Feature


def install_command(*packages: str) -> str:
    """The command line that adds ready-built packages to the app's own Python."""
    python = platforms.console_python()
    if find_spec("pip"):
        start = [python, "-m", "pip", "install"]
    else:  # uv leaves pip out of its environments, also those of `uv tool install`.
        start = ["uv", "pip", "install", "--python", python]
    return platforms.join_command([*start, *packages, "--only-binary", ":all:"])


def how_to_get(feature: Feature) -> str:
    """A clause that says that the feature is missing, and what would add it."""
    python = feature.needed_python()
    if python:
        return f"Tillerman has no {feature.name} here, as that needs {python}"
    command = install_command(*feature.packages.values())
    return f"Tillerman has no {feature.name} here; `{command}` adds that"
