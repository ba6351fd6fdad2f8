"""One version of a workbook: its list of sheets, its shared strings and its formats.

Unlike `workbooks.book`, whose edits it checks, it reads formats as forms and holds no sheet whole.
"""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from lxml import etree

from tillerman.documents import xml_names
from tillerman.documents.comparing.forms import EMPTY, Forms
from tillerman.documents.comparing.sheet_xml import as_utf_8, opening_tag
from tillerman.documents.comparing.version import PARSER, Version
from tillerman.documents.tables.formats import BUILT_IN
from tillerman.documents.xml_names import TRUE, local_name

_ROOT = re.compile(rb"<((?:[\w.-]+:)?)sst\b[^>]*>")
_PLAIN = re.compile(rb'><t(?: xml:space="preserve")?>([^<&_\r]*)</t></si>')
_NUMBER_FORMATS = {
    0: "General",
    1: "0",
    2: "0.00",
    3: "#,##0",
    4: "#,##0.00",
    9: "0%",
    10: "0.00%",
    11: "0.00E+00",
    12: "# ?/?",
    13: "# ??/??",
    14: "mm-dd-yy",
    15: "d-mmm-yy",
    16: "d-mmm",
    17: "mmm-yy",
    18: "h:mm AM/PM",
    19: "h:mm:ss AM/PM",
    20: "h:mm",
    21: "h:mm:ss",
    22: "m/d/yy h:mm",
    45: "mm:ss",
    46: "[h]:mm:ss",
    48: "##0.0E+0",
    49: "@",
}
"""The formats that a file may name by their number or spell out."""
Text = tuple[str, int]
"""A cell's text, and the form of the formatting within it."""


@dataclass(frozen=True, slots=True)
class SheetEntry:
    name: str
    part: str
    state: str


class Book:
    def __init__(self, version: Version) -> None:
        self.version = version
        root = version.xml(version.main)
        self.sheets = [
            SheetEntry(
                each.get("name", ""),
                version.linked(version.main, each),
                each.get("state", "visible"),
            )
            for each in root.iterfind("{*}sheets/{*}sheet")
        ]
        self.is_1904 = any(each.get("date1904") in TRUE for each in root.iterfind("{*}workbookPr"))
        self.styles = version.xml(version.part_of(version.main, "styles"))
        self.forms = Forms(version, version.main)
        self._number_formats: dict[int, str | int] = {}
        self.borders: dict[int, dict[str, int]] = {}
        """The form of the border on each side, by that of a cell's format."""
        self.formats = self._read_formats() or [EMPTY]
        """The form of each format, by the number that cells give."""
        self.string = lru_cache(maxsize=20_000)(self._string)
        self._strings_part = version.part_of(version.main, "sharedStrings")
        self._string_start = b""

    def format(self, number: str | None) -> int:
        index = int(number or 0)
        return self.formats[index if index < len(self.formats) else 0]

    def number_format(self, style: int) -> str | int:
        """How to show a number, by the form of its cell's format: a code, or a built-in number."""
        return self._number_formats.get(style, 0)

    def code(self, style: int) -> str:
        format = self.number_format(style)
        return format if isinstance(format, str) else BUILT_IN.get(format, "")

    @cached_property
    def partial_formats(self) -> list[int]:
        """The form of each format that conditional formats and tables lay over a cell's own."""
        found = []
        for each in self.styles.iterfind("{*}dxfs/{*}dxf"):
            codes = [code.get("formatCode") for code in each.iterfind("{*}numFmt")]
            found.append(hash((self.forms.of(each, without=("numFmt",)), *codes)))
        return found

    def continues(self, old: "Book") -> bool:
        """True if the numbers of the old version's strings and formats mean the same here."""
        if self.formats[: len(old.formats)] != old.formats:
            return False
        if self.version.stamp(self._strings_part) == old.version.stamp(old._strings_part):
            return True
        return self._strings[: len(old._strings)] == old._strings

    def text(self, item: Any) -> Text:
        """Read a shared or an inline string."""
        runs: list[tuple[int, int]] = []
        text = ""
        for child in item:
            name = local_name(child)
            if name == "t":
                text += child.text or ""
            elif name == "r":
                look = self.forms.of(child.find("{*}rPr"))
                if look != (runs[-1][1] if runs else EMPTY):
                    runs.append((len(text), look))
                text += child.findtext("{*}t") or ""
        return unescaped(text), hash(tuple(runs)) if runs else EMPTY

    def _string(self, index: int) -> Text:
        item = self._strings[index]
        plain = _PLAIN.fullmatch(item)
        if plain:
            return plain[1].decode(), EMPTY
        return self.text(etree.fromstring(self._string_start + item + b"</x>", PARSER)[0])

    @cached_property
    def _strings(self) -> list[bytes]:
        """The XML of each shared string, less the start of its tag."""
        data = as_utf_8(self.version.read(self._strings_part))
        root = _ROOT.search(data)
        if root is None:
            return []
        start = b"<%bsi" % root[1]
        self._string_start = opening_tag(data[: root.end()]) + start
        items = data.split(start)[1:]
        if items:
            items[-1] = items[-1].rpartition(b"</%bsst" % root[1])[0]
        return items

    def _read_formats(self) -> list[int]:
        codes = {
            int(each.get("numFmtId")): each.get("formatCode", "")
            for each in self.styles.iterfind("{*}numFmts/{*}numFmt")
        }
        lists = {
            key: [self.forms.of(each) for each in self.styles.iterfind(f"{{*}}{key}s/{{*}}{key}")]
            for key in ("font", "fill", "border")
        }
        borders = {
            index: {local_name(side): self.forms.of(side) for side in border}
            for index, border in enumerate(self.styles.iterfind("{*}borders/{*}border"))
        }
        formats = []
        for each in self.styles.iterfind("{*}cellXfs/{*}xf"):
            number = int(each.get("numFmtId", 0))
            code = codes.get(number) or _NUMBER_FORMATS.get(number, f"[{number}]")
            parts: list[Hashable] = [code.replace("\\", "").lower()]
            parts += [
                self.forms.of(each.find(f"{{*}}{key}")) for key in ("alignment", "protection")
            ]
            for key, forms in lists.items():
                index = int(each.get(f"{key}Id", 0))
                parts.append(forms[index] if index < len(forms) else EMPTY)
            formats.append(hash(tuple(parts)))
            self.borders[formats[-1]] = borders.get(int(each.get("borderId", 0)), {})
            self._number_formats[formats[-1]] = codes.get(number) or number
        return formats


def unescaped(text: str) -> str:
    """Text with its characters such as _x000D_ spelled out, and one kind of line end."""
    if "_x" in text:
        text = xml_names.unescaped(text)
    return text.replace("\r\n", "\n")
