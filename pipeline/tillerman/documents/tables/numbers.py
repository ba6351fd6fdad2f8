"""The one parser of numbers as people write them.

"1.200" is 1.2 where the point is the decimal mark, and 1200 where the comma is. The parser gives
both readings, and `decimal_marks` chooses between them by the numbers around.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from tillerman.documents.tables.units import is_currency

Mark = Literal[".", ","]
LONGEST = 60
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_LOOK_ALIKES = _FULL_WIDTH | str.maketrans("−–’\u00a0\u202f\u2009￥", "--'   ¥")
_PLAIN = re.compile(r"-?(?:0|[1-9][0-9]*)")
_PARTS = re.compile(
    r"(?P<sign>[-+]?) ?(?P<before>[A-Z]{0,3}[^\w\s.,()+-]?) ?(?P<inner_sign>[-+]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?)(?P<no_cents>[.,]--?)?(?P<exponent>[eE][-+]\d{1,2})?"
    r"(?P<minus>-?)(?P<after> ?(?:[^\W\d_]{1,6}[.²³]?|[A-Z]{0,3}[^\w\s.,()+-]))?(?P<last_minus>-?)"
)
_BRACKETS = re.compile(r"([^\d()]*)\(([^()]+)\)([^\d()]*)")
_DIGITS = (
    r"(?P<whole>0?|[1-9]\d*|[1-9]\d{{0,2}}(?P<gap>[{group}' ])\d{{3}}(?:(?P=gap)\d{{3}})*"
    r"|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}})"  # As in India: 12,34,567.
    r"(?:{mark}(?P<part>\d+))?"
)
_WITH_POINT = re.compile(_DIGITS.format(group=",", mark=r"\."))
_WITH_COMMA = re.compile(_DIGITS.format(group=r"\.", mark=","))
_BYTE = r"(?:25[0-5]|2[0-4]\d|1\d\d)"
_NETWORK_ADDRESS = re.compile(rf"\d{{1,3}}(?:\.{_BYTE}){{3}}")


@dataclass(frozen=True, slots=True)
class Number:
    """A written number. A reading is None if the digits cannot be read with that decimal mark."""

    with_point: Decimal | None
    with_comma: Decimal | None
    digits: str
    """As written, with their marks."""
    before: str = ""
    after: str = ""
    """The unit as written, with its space. 12% has the value 12 and the unit %."""
    may_be_text: bool = False
    """True if phone numbers and labels are written so too: +44, 612 345 678, (1) or 40-."""

    @property
    def unit(self) -> str:
        return (self.before + self.after).strip()

    @property
    def has_two_readings(self) -> bool:
        if self.with_point is None or self.with_comma is None:
            return False
        return self.with_point != self.with_comma

    def value(self, mark: Mark) -> Decimal:
        """The reading with that decimal mark, or else the only reading."""
        if mark == "," and self.with_comma is not None:
            return self.with_comma
        if self.with_point is not None:
            return self.with_point
        assert self.with_comma is not None
        return self.with_comma


@dataclass(frozen=True, slots=True)
class Choice:
    """The decimal mark of a column. It is None if nothing speaks for either."""

    mark: Mark | None
    example: Number | None = None
    """A number with two readings, if the column itself does not settle them. Tell the user."""


def parse_number(text: str) -> Number | None:
    """The number that the whole text is. A code with a leading zero, such as 007, is none."""
    text = text.strip()
    if len(text) > LONGEST:
        return None
    if _PLAIN.fullmatch(text):
        value = Decimal(text)
        return Number(value, value, text.lstrip("-"))
    text = text.translate(_LOOK_ALIKES)
    brackets = _BRACKETS.fullmatch(text)
    if brackets:
        text = "".join(brackets.groups()).strip()
    parts = _PARTS.fullmatch(text)
    if not parts or not _has_fitting_unit(parts) or _NETWORK_ADDRESS.fullmatch(text):
        return None
    sign = "".join(parts.group("sign", "inner_sign", "minus", "last_minus"))
    if brackets:
        sign += "-"
    if len(sign) > 1:
        return None

    digits = parts["digits"]
    written = digits
    if parts["no_cents"]:
        written += parts["no_cents"][0] + "00"
    with_point = _reading(_WITH_POINT, sign, written, parts["exponent"] or "")
    with_comma = _reading(_WITH_COMMA, sign, written, parts["exponent"] or "")
    if with_point is None and with_comma is None:
        return None
    after = parts["after"] or ""
    is_bare = not (parts["before"] or after or re.search("[.,]", written))
    is_unusual = " " in digits or (bool(sign) and not text.startswith("-"))
    return Number(with_point, with_comma, digits, parts["before"], after, is_bare and is_unusual)


def marks_shown(numbers: Iterable[Number]) -> set[Mark]:
    """The decimal marks of those numbers that can be read in only one way."""
    marks: set[Mark] = set()
    for number in numbers:
        if number.with_comma is None:
            marks.add(".")
        elif number.with_point is None:
            marks.add(",")
    return marks


def decimal_marks(columns: Mapping[int, list[Number]], separator: str) -> dict[int, Choice]:
    """Choose each column's decimal mark: by its numbers, the table's, or the file's separator."""
    shown = {column: marks_shown(numbers) for column, numbers in columns.items()}
    in_table: set[Mark] = set().union(*shown.values())
    choices = {}
    for column, numbers in columns.items():
        unclear = [number for number in numbers if number.has_two_readings]
        if len(shown[column]) == 1:
            choices[column] = Choice(min(shown[column]))
        elif not unclear:
            choices[column] = Choice(".")
        else:
            choices[column] = Choice(_likely_mark(unclear, in_table, separator), unclear[0])
    return choices


def plain(value: Decimal) -> str:
    """The value with a decimal point, and with no exponent, grouping or negative zero."""
    return format(value or abs(value), "f")


def shortest(value: Decimal) -> str:
    """As `plain`, without zeros at the end of the decimals."""
    text = plain(value)
    if "." in text:
        return text.rstrip("0").rstrip(".")
    return text


def _likely_mark(unclear: list[Number], in_table: set[Mark], separator: str) -> Mark | None:
    if len(in_table) == 1:
        return min(in_table)
    if in_table or separator == ";":
        return None
    # Those who write decimal commas separate with semicolons, and seldom write three decimals.
    if separator == "," or all("," in number.digits for number in unclear):
        return "."
    return None


def _has_fitting_unit(parts: re.Match[str]) -> bool:
    before = parts["before"]
    after = (parts["after"] or "").strip()
    if before:
        return not after and is_currency(before)
    return not after or after[0].isalpha() or after == "%" or is_currency(after)


def _reading(pattern: re.Pattern[str], sign: str, digits: str, exponent: str) -> Decimal | None:
    found = pattern.fullmatch(digits)
    if not found:
        return None
    whole = re.sub(r"\D", "", found["whole"]) or "0"
    return Decimal(f"{sign}{whole}.{found['part'] or ''}{exponent}")
