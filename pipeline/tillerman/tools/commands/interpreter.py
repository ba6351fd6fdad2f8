"""The one Python that the shell and the `python` tool share, and what it can import."""

import json
import os
import re
import sys
from collections.abc import Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from tillerman.documents.loading import MAX_FILE_BYTES
from tillerman.system import packages, spawn

LIBRARIES = {
    "pandas": "pandas",
    "matplotlib": "matplotlib",
    "openpyxl": "openpyxl",
    "docx": "python-docx",
    "pptx": "python-pptx",
    "pypdf": "pypdf",
    "PIL": "Pillow",
    "lxml": "lxml",
    "defusedxml": "defusedxml",
}
"""The package of each module that scripts are told of."""
_IMPORTABLE = Path(__file__).with_name("importable")
_ENVIRONMENTS = (".venv", "venv", "env")
_MISSING = re.compile(r"^ModuleNotFoundError: No module named '([\w.]{1,100})'", re.MULTILINE)


@cache
def installed() -> str:
    """The libraries that are there, as a list in words."""
    return ", ".join(package for module, package in LIBRARIES.items() if find_spec(module))


def with_python(variables: Mapping[str, str], folder: Path, is_confined: bool) -> dict[str, str]:
    """Return a command's variables, with that Python first on the path. Blocks.

    A folder's own environment takes its place, but only for a confined command. The assistant can
    write there unasked, and so could plant a program under the name of one that the user approves.
    """
    path = [variables["PATH"]]
    environments = [each for each in _ENVIRONMENTS if os.path.isfile(folder / each / "pyvenv.cfg")]
    if environments and is_confined:
        path.insert(0, str(folder / environments[0] / "bin"))
    elif not environments:
        path.insert(0, os.path.dirname(sys.executable))
    if sys.flags.no_user_site:  # The user's own packages may not fit an installer's.
        variables = {**variables, "PYTHONNOUSERSITE": "1"}
    modules = filter(None, [variables.get("PYTHONPATH"), str(_IMPORTABLE)])
    command = spawn.helper_command("tillerman.documents.script_reader")
    return {
        **variables,
        "PATH": os.pathsep.join(path),
        "PYTHONPATH": os.pathsep.join(modules),
        "TILLERMAN_READER": json.dumps({"command": command, "most_bytes": MAX_FILE_BYTES}),
    }


def import_notes(output: str) -> list[str]:
    """What the model is told if a command's output shows that an import has failed. Blocks."""
    missing = _MISSING.search(output)
    if missing is None:
        return []
    module = missing[1]
    if module in LIBRARIES and not find_spec(module):
        command = packages.install_command(LIBRARIES[module])
        return [f"[{LIBRARIES[module]} is not installed. Tell the user that `{command}` adds it.]"]
    return [f"[{module} was not found. The python tool has {installed()} and tillerman_files.]"]
