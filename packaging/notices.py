"""The licences of all that an installer ships. A missing text ends the build."""

import re
import sys
import textwrap
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path

import notice_parts
from font_notices import fonts_in
from notice_parts import Part
from notice_sources import CondaPackage, conda_package, standard_texts

FILE = "THIRD-PARTY-NOTICES.txt"
ADDITIONS = Path(__file__).with_name("notice_additions.toml")
_PREFACE = """Tillerman is under the MIT licence. It comes with Python and the packages below.

Qt, PySide6, libheif, libde265, GEOS, FFmpeg, libquadmath and lxml's libiconv are used under the
LGPL. They are unchanged, in files of this folder that you may replace. Their source is at
https://code.qt.io, https://github.com/strukturag, https://libgeos.org, https://ffmpeg.org,
https://gcc.gnu.org, https://www.gnu.org/software/libiconv and https://lxml.de.

Each package has its own licence files here, and a list of what it holds of others. Some of those
parts are only in its builds for other systems. Each licence that is named is given in full at the
end, from ScanCode's LicenseDB (by nexB Inc. and others, under CC-BY-4.0).
"""
_LICENCE_FILE = re.compile(r"(?:^|/)(?:licen[cs]e|copying|.*notice)", re.IGNORECASE)
_CODE = (".py", ".pyc", ".pyi")
_MAY_HOLD_FONTS = (".ttf", ".otf", ".so", ".pyd")
_MODEL_LICENCE = re.compile("model.*licen[cs]e", re.IGNORECASE)
_BUNDLED_LIBRARY = re.compile(r"\.(?:dy)?libs/|-[0-9a-f]{32}\.dll$")
_LONG_TEXT = 2000
_OPERATORS = {"AND", "OR", "WITH"}
_BUILDS_ON = {"LGPL-3.0-only": "GPL-3.0-only", "LicenseRef-scancode-gust-font-1.0": "LPPL-1.3c"}
"""Licences that only add to another."""


@dataclass
class Notice:
    title: str
    texts: list[str] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)

    def mentions(self, word: str) -> bool:
        names = [part.name for part in self.parts]
        return any(word.lower() in text.lower() for text in [*self.texts, *names])


class Notices:
    """Gathers the notices of one installer. `downloads` keeps what is fetched for them."""

    def __init__(self, downloads: Path) -> None:
        self._downloads = downloads
        self._standard = standard_texts(downloads)
        self._additions = tomllib.loads(ADDITIONS.read_text("utf-8"))
        self._notices: list[Notice] = []

    def add_conda_package(self, package: CondaPackage) -> None:
        notice = Notice(f"{package.name} {package.version}: {package.licence}")
        self._add_conda_files(notice, package)
        if not notice.texts:
            notice.parts.append(Part(package.name, package.licence))
        self._notices.append(notice)

    def add_windows_programs(self) -> None:
        """Add the code of others that is in the installer itself, and in the command."""
        notice = Notice("The installer and the uninstaller, made with NSIS")
        self._add_conda_files(notice, conda_package("nsis", self._downloads))
        launcher = Part("distlib's launcher", "Python-2.0", "Vinay Sajip")
        self._notices += [notice, Notice("tillerman.exe", parts=[launcher])]

    def add_python_package(self, package: metadata.Distribution) -> None:
        """Add an installed package, with the fonts, models and libraries inside it."""
        listed = [(each.as_posix(), Path(str(each.locate()))) for each in package.files or ()]
        files = {name: file for name, file in listed if file.is_file()}
        licence = _licence_name(package)
        notice = Notice(f"{package.name} {package.version}: {licence}")
        own = [name for name in files if _LICENCE_FILE.search(name) and not name.endswith(_CODE)]
        notice.texts += [_read(files[name]) for name in own]
        # Its own file may only refer to the licence. The older fields hold free text.
        if not own or "License-Expression" in package.metadata or licence in self._standard:
            expression = licence.removesuffix(" License")
            notice.parts.append(Part(package.name, expression, _authors(package)))
        has_models = any(name.endswith(".onnx") for name in files)
        if has_models and not any(map(_MODEL_LICENCE.search, own)):
            sys.exit(f"{package.name} holds models, and no licence for them.")
        for name, file in files.items():
            if name.endswith(_MAY_HOLD_FONTS):
                _add_fonts(notice, file)
            if name.endswith(".cyclonedx.json"):
                notice.parts += notice_parts.in_cargo_bill(_read(file))
        self._add_undeclared(notice, package)
        _check_libraries(notice, files)
        self._notices.append(notice)

    def text(self) -> str:
        """All the notices, and then each licence that they name. No long text is repeated."""
        sections = [_PREFACE]
        first_users: dict[str, str] = {}
        named: set[str] = set()
        for notice in self._notices:
            paragraphs = []
            for text in dict.fromkeys(notice.texts):
                first = first_users.setdefault(" ".join(text.split()), notice.title)
                if first == notice.title or len(text) < _LONG_TEXT:
                    paragraphs.append(text)
                else:
                    paragraphs.append(f"{textwrap.shorten(text, 70)}\nSee above, under {first}")
            for part in notice.parts:
                named |= self._licences_of(part, notice)
            paragraphs.append("\n".join(map(_describe, dict.fromkeys(notice.parts))))
            sections.append(_section(notice.title, paragraphs))
        sections += [_section(name, [self._standard[name]]) for name in sorted(named)]
        return "\n".join(sections)

    def _licences_of(self, part: Part, notice: Notice) -> set[str]:
        words = set(re.findall(r"[^\s()]+", part.licence)) - _OPERATORS
        names = {word.replace("-or-later", "-only") for word in words}  # They have one text.
        names |= {_BUILDS_ON[name] for name in names & _BUILDS_ON.keys()}
        if not names or names - self._standard.keys():
            sys.exit(f"There is no text for {part.licence!r}, of {part.name} in {notice.title}.")
        return names

    def _add_undeclared(self, notice: Notice, package: metadata.Distribution) -> None:
        additions = self._additions.get(package.name, {})
        notice.parts += [Part(*each) for each in additions.get("parts", [])]
        series = ".".join(package.version.split(".")[:2])
        for spec in additions.get("borrowed", []):
            library = conda_package(spec.format(series=series), self._downloads)
            notice.texts.append(f"It holds {library.name}:")
            self._add_conda_files(notice, library)

    def _add_conda_files(self, notice: Notice, package: CondaPackage) -> None:
        for file in sorted(package.folder.glob("info/licenses/**/*")):
            if file.name == "THIRDPARTY.yml":
                notice.parts += notice_parts.in_cargo_bundle(_read(file))
            elif file.is_file() and file.suffix.lower() not in (".rtf", ".docx"):
                notice.texts.append(_read(file))
        for file in package.folder.glob("lib/qt6/sbom/qtbase-*.spdx"):
            notice.parts += notice_parts.in_qt_bill(_read(file))
            self._standard |= notice_parts.texts_in_qt_bill(_read(file))


def _add_fonts(notice: Notice, file: Path) -> None:
    for font in sorted(fonts_in(file.read_bytes())):
        notice.texts.append(f"The font {font.family}: {font.copyright}\n{font.licence}")
        notice.parts.append(Part(f"The font {font.family}", font.spdx_expression()))


def _check_libraries(notice: Notice, files: Iterable[str]) -> None:
    """End the build if the notice does not name each library that the wheel bundles as a file."""
    unnamed = []
    for name in filter(_BUNDLED_LIBRARY.search, files):
        stem = re.split(r"[-.]", Path(name).name)[0].removeprefix("lib")
        stem = re.sub(r"(?<=[a-z]{3})[\d_]+$", "", stem)  # As in png16, but not in x264.
        if stem != "msvcp" and not notice.mentions(stem):  # Python's own runtime has that notice.
            unnamed.append(Path(name).name)
    if unnamed:
        sys.exit(f"{notice.title} holds {', '.join(unnamed)}. Give the licences in {ADDITIONS}.")


def _licence_name(package: metadata.Distribution) -> str:
    facts = package.metadata
    classifiers = [each for each in facts.get_all("Classifier", []) if each.startswith("License")]
    named = facts.get_all("License-Expression") or facts.get_all("License") or classifiers
    return "; ".join(named).partition("\n")[0]


def _authors(package: metadata.Distribution) -> str:
    authors = package.metadata.get_all("Author") or package.metadata.get_all("Author-email")
    return "Copyright (c) " + ", ".join(authors or [f"the authors of {package.name}"])


def _describe(part: Part) -> str:
    return f"{part.name}: {part.licence}\n{textwrap.indent(part.holder, '    ')}".rstrip()


def _read(file: Path) -> str:
    return file.read_text("utf-8", errors="replace")


def _section(title: str, paragraphs: list[str]) -> str:
    return "\n\n".join([f"{'=' * 79}\n{title}", *filter(None, paragraphs), ""])
