"""Converting a file with LibreOffice, in a profile of its own that runs and fetches nothing."""

import json
import os
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tillerman.system import platforms

_SETTINGS = (
    ("Common/Security/Scripting", "DisableMacrosExecution", "true"),
    ("Common/Security/Scripting", "MacroSecurityLevel", "3"),
    ("Common/Security/Scripting", "DisableActiveContent", "true"),
    ("Common/Security/Scripting", "BlockUntrustedRefererLinks", "true"),
    ("Common/Misc", "UseOpenCL", "false"),
    # "Never" is a different number in each of the two.
    ("Writer/Content/Update", "Link", "0"),
    ("Calc/Content/Update", "Link", "1"),
    ("Calc/Formula/Load", "ODFRecalcMode", "1"),
)
_NO_STREAMS: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
"""None is inherited: under pythonw.exe, the child may have closed the system's standard output."""
_PROGRAMS = {"page": "writer", "slide": "impress", "sheet": "calc"}


class NotConverted(Exception):
    """LibreOffice has made nothing: it lacks the part for this kind, or cannot read the file."""


class LibreOffice:
    """The program, with a scratch folder that its owner removes."""

    def __init__(self, program: str, folder: Path) -> None:
        self._program = program
        self._folder = folder
        self._profile = folder / "profile"

    def pdf(
        self, data: bytes, kind: str, unit: str, options: Mapping[str, bool], recalculates: bool
    ) -> bytes:
        """Convert a file with the suffix `kind`. Versions before 7.4 pass over the `options`.

        If it `recalculates`, the formulas of an XLSX file are worked out, and not shown as saved.
        """
        typed = {name: {"type": "boolean", "value": json.dumps(on)} for name, on in options.items()}
        target = f"pdf:{_PROGRAMS[unit]}_pdf_Export:{json.dumps(typed)}"
        (self._profile / "user").mkdir(parents=True, exist_ok=True)
        settings = self._profile / "user" / "registrymodifications.xcu"
        settings.write_text(_settings(recalculates), "utf-8")
        place = Path(tempfile.mkdtemp(dir=self._folder))
        source = place / f"document.{kind}"
        source.write_bytes(data)
        command = [self._program, f"-env:UserInstallation={self._profile.as_uri()}"]
        command += ["--headless", "--norestore", "--nolockcheck", "--convert-to", target]
        command += ["--outdir", str(place / "made"), str(source)]
        variables = dict(os.environ)
        variables |= dict.fromkeys(("TMPDIR", "TMP", "TEMP"), str(self._folder))
        try:
            subprocess.run(command, cwd=place, env=variables, **_NO_STREAMS, **platforms.DETACHED)
            return (place / "made" / "document.pdf").read_bytes()
        except OSError as error:
            raise NotConverted from error


def _settings(recalculates: bool) -> str:
    calculation = ("Calc/Formula/Load", "OOXMLRecalcMode", "0" if recalculates else "1")
    items = [
        f'<item oor:path="/org.openoffice.Office.{path}">'
        f'<prop oor:name="{name}" oor:op="fuse"><value>{value}</value></prop></item>'
        for path, name, value in (*_SETTINGS, calculation)
    ]
    return (
        f'<oor:items xmlns:oor="http://openoffice.org/2001/registry">{"".join(items)}</oor:items>'
    )
