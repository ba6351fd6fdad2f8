"""Knowing a formula that works out its cell from other rows of the same column.

This only weighs a formula. `workbooks.formulas` has the exact tokens, by which one is rewritten.
"""

import re

from tillerman.documents.tables.sheet import column_number

_STRING = re.compile(r'"[^"]*"')
_REFERENCE = re.compile(
    r"(?<![\w.])(?P<left>[A-Z]{1,3})(?P<top>\d+)"
    r"(?::(?P<right>[A-Z]{1,3})(?P<bottom>\d+))?(?![\w(!])"
)
_AGGREGATE = re.compile(r"\b(?:SUM|SUBTOTAL|AGGREGATE|AVERAGE|MIN|MAX|MEDIAN|COUNT)[A-Z]*\(")
_TABLE_TOTAL = re.compile(r"SUBTOTAL\(\d+,[\w.]*\[[^@\[\]]+\]\)")
"""What Excel writes in the total row of a table."""


def sums_column(formula: str, row: int, column: int) -> bool:
    """True for a formula such as SUM(B2:B9) or B5+B9 in column B, but not a running balance."""
    formula = _STRING.sub("", formula).replace("$", "").upper()
    if _TABLE_TOTAL.fullmatch(formula):
        return True
    is_aggregate = bool(_AGGREGATE.search(formula))
    own_cells = 0
    other_cells = 0
    for found in _REFERENCE.finditer(formula):
        left = column_number(found["left"])
        right = column_number(found["right"] or found["left"])
        top = int(found["top"])
        bottom = int(found["bottom"] or top)
        is_on_other_sheet = formula[: found.start("left")].endswith("!")
        if is_on_other_sheet or not left <= column <= right or top <= row <= bottom:
            other_cells += 1
        elif found["right"] and is_aggregate:
            return True
        else:
            own_cells += 1
    return own_cells > 1 and not other_cells and not re.search("[*/]", formula)
