"""What a workbook's number format says a value is: a date, a duration, or an amount of a unit."""

import re
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cache

from tillerman.documents.tables.sheet import Cell
from tillerman.documents.tables.units import is_currency_sign

HOURS = "hours"
BUILT_IN = {
    **dict.fromkeys((5, 6, 7, 8, 42, 44), "¤0"),  # The currency of whoever opens the file.
    **dict.fromkeys((9, 10), "0%"),
    **dict.fromkeys((*range(14, 23), *range(27, 37), 45, 47, *range(50, 59)), "yyyy"),
    46: "[h]",
}
"""Stand-ins for the formats that a file names only by their number."""
IN_THOUSANDS = re.compile("[0#?],+(?![0#?,])")
"""In the code of a format that shows a number in thousands or millions."""
_TOKEN = re.compile(r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|\[(?P<tag>[^\]]*)\]|[_*].|(?P<code>.)')


def stored_cell(number: float, code: str, is_1904: bool = False) -> Cell:
    """The cell for a stored number with that format. Spreadsheets keep 15 digits."""
    is_date, unit, factor = _meaning(code)
    if is_date:
        return Cell("date", _date(number, is_1904))
    value = Decimal(f"{number * factor:.15g}")
    if not value.is_finite():
        return Cell("error", str(value))
    return Cell("number", value=value, unit=unit)


def serial_of(moment: datetime, is_1904: bool) -> float:
    """The number that a workbook stores for a date."""
    return (moment - _day_zero(is_1904)) / timedelta(days=1)


def is_date_format(code: str) -> bool:
    return _meaning(code)[0]


@cache
def _meaning(code: str) -> tuple[bool, str, int]:
    """Whether the format is a date's, its unit, and what turns a stored value into that unit."""
    literal = ""
    codes = ""
    for token in _TOKEN.finditer(re.sub("(?i)general", "0", code)):
        tag = token["tag"] or ""
        if token["code"] == ";":  # The other sections are for negative values, zero and text.
            break
        if re.fullmatch("(?i)h+|m+|s+", tag):
            return False, HOURS, 24
        if tag.startswith("$"):
            literal += tag[1:].partition("-")[0]
        elif token["code"] and token["code"].isascii() and token["code"] != "$":
            codes += token["code"]
        else:
            literal += token["quoted"] or token["escaped"] or token["code"] or ""
    if re.search("(?i)[ymdhs]", codes) and not re.search("[#?]|(?<![s.0])0", codes):
        return True, "", 1
    if "%" in codes:
        return False, "%", 100
    if IN_THOUSANDS.search(codes):  # Its "k" is not the value's.
        return False, "".join(filter(is_currency_sign, literal)), 1
    literal += "".join(re.findall("[A-Za-z]{2,}", codes))
    return False, " ".join(literal.split()).strip(" ()+-"), 1


def _day_zero(is_1904: bool) -> datetime:
    return datetime(1904, 1, 1) if is_1904 else datetime(1899, 12, 30)


def _date(serial: float, is_1904: bool) -> str:
    try:
        moment = _day_zero(is_1904) + timedelta(seconds=round(serial * 86_400))
    except (OverflowError, ValueError):
        return str(serial)
    if 0 <= serial < 1:
        return moment.time().isoformat()
    return moment.isoformat(" ").removesuffix(" 00:00:00")
