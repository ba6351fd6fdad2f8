"""The licences of the packages that go into a bundle."""

import re
from collections.abc import Iterator
from importlib import metadata

from packaging.requirements import Requirement

_LICENCE_FILE = re.compile(r"(?:^|/)(?:licen[cs]e|copying|notice)", re.IGNORECASE)
_PREFACE = """Tillerman is under the MIT licence. This bundle also holds Python, under the PSF
licence, and the packages below. Qt and PySide6 are used under the LGPL 3.0: they are separate,
unchanged libraries in this folder, which you may replace. Their source is at https://code.qt.io.
"""


def dependencies(name: str = "tillerman") -> list[metadata.Distribution]:
    found: dict[str, metadata.Distribution] = {}
    waiting, seen = [(name, "")], set()
    for each, extra in waiting:
        package = metadata.distribution(each)
        if (package.name, extra) not in seen:
            seen.add((package.name, extra))
            found[package.name] = package
            for needed in map(Requirement, package.requires or ()):
                if needed.marker is None or needed.marker.evaluate({"extra": extra}):
                    waiting += ((needed.name, more) for more in ("", *needed.extras))
    return sorted(found.values(), key=lambda package: package.name.lower())


def notices() -> str:
    return "\n".join([_PREFACE, *(line for each in dependencies() for line in _notice(each))])


def _notice(package: metadata.Distribution) -> Iterator[str]:
    facts = package.metadata
    classifiers = (each for each in facts.get_all("Classifier", ()) if each.startswith("License"))
    named = facts.get_all("License-Expression") or facts.get_all("License") or classifiers
    yield f"{'=' * 79}\n{package.name} {package.version}: {'; '.join(named)}\n"
    for file in package.files or ():
        if _LICENCE_FILE.search(file.as_posix()) and file.suffix not in (".py", ".pyc"):
            yield file.read_binary().decode(errors="replace")
