"""Turning a sum as people write it, such as "15% of $1,200 =", into Python's syntax."""

import ast
import re

from tillerman.core.errors import ToolError
from tillerman.documents.tables.numbers import Mark, Number, marks_shown, parse_number, shortest
from tillerman.documents.tables.units import is_currency_sign

_WORDS = {"plus": "+", "minus": "-", "times": "*", "(?<!\\b0)x": "*", "divided by": "/"}
_GROUP = r"(?:['’ \u00a0\u202f]\d{3}(?!\d))"
_NUMBER = re.compile(rf"(?<![\w.])\d+(?:[.,]\d+|{_GROUP})+(?![\w.])")
_NUMBER_IN_CALL = re.compile(rf"(?<![\w.])\d+(?:\.\d+|{_GROUP})+(?![\w.])")
_PERCENT = re.compile(r"(?:(?<![\w.])(\d*\.?\d+)|(?<=\))) ?%(?=\s*(?:[-+*/),<>=!]|$))")


def readings(expression: str) -> dict[str, ast.Expression]:
    """The ways to read the expression, the likeliest first, each under its condition."""
    text = _with_operators(expression)
    pattern = _NUMBER
    if re.search(r"[a-z]\w* ?\(", text):  # Between a function's arguments, commas separate.
        pattern = _NUMBER_IN_CALL
        if re.search(r"\d,\d{3}(?!\d)", text) and re.search(r", |\d,\d{3}[,.]\d", text):
            raise ToolError(
                "A comma here can group thousands or separate arguments. Write 1,200 as 1200, "
                "and put a space after each comma between arguments."
            )
    numbers = [each for each in map(parse_number, pattern.findall(text)) if each]
    found = {}
    for if_mark, mark in _marks(numbers).items():
        source = _PERCENT.sub(_as_attribute, _with_plain_numbers(text, pattern, mark, numbers))
        as_share = _Percentages(of_left=True)
        tree = as_share.visit(ast.parse(source, mode="eval"))
        if not as_share.has_two_readings:
            found[if_mark] = tree
            continue
        also = ""
        if if_mark:
            also = f"{if_mark} and "
        found[f"{also}the percentage is of the amount before it"] = tree
        tree = _Percentages(of_left=False).visit(ast.parse(source, mode="eval"))
        found[f"{also}the percentage is a plain fraction, as in a spreadsheet"] = tree
    return found


def _with_operators(expression: str) -> str:
    signs = list(dict.fromkeys(filter(is_currency_sign, expression)))
    if len(signs) > 1:
        raise ToolError(
            f"The amounts are in different currencies ({', '.join(signs)}). Convert them at a "
            "rate that you know, and leave the signs out."
        )
    text = expression.replace("^", "**").translate(str.maketrans("×÷−", "*/-", "".join(signs)))
    text = re.sub(r"% ?of\b", "% *", text.strip(" \n=?"), flags=re.IGNORECASE)
    for word, sign in _WORDS.items():
        text = re.sub(rf"(?<=[\d)%]) ?{word} ?(?=[\d(])", f" {sign} ", text, flags=re.IGNORECASE)
    if re.search(r"[\d)]% +[\d(]|[\d)](?: % ?|%)-[\d.]++(?! ?%)", text):
        raise ToolError(
            "The % can be a percentage or a remainder. Write 15% of 200, or 15% - 2, or for a "
            "remainder 15 % 4 or 15 % (-4)."
        )
    return text


def _marks(numbers: list[Number]) -> dict[str, Mark]:
    """The decimal marks to try. A point is tried both ways, since in 1.200 it may group."""
    unclear = [each for each in numbers if each.has_two_readings]
    order: tuple[Mark, ...] = (".", ",")
    if marks_shown(numbers) == {","}:
        order = (",", ".")
    else:
        unclear = [each for each in unclear if "." in each.digits]
    if not unclear:
        return {"": order[0]}
    example = unclear[0]
    conditions: dict[str, Mark] = {}
    for mark in order:
        if mark in example.digits:
            conditions[f"{example.digits} has decimals"] = mark
        else:
            conditions[f"{example.digits} is {shortest(example.value(mark))}"] = mark
    return conditions


def _with_plain_numbers(
    text: str, pattern: re.Pattern[str], mark: Mark, numbers: list[Number]
) -> str:
    has_decimal_commas = marks_shown(numbers) == {","}

    def rewritten(found: re.Match[str]) -> str:
        number = parse_number(found[0])
        if number is None:
            return found[0]
        if "," in number.digits and not has_decimal_commas:
            return shortest(number.value("."))
        return shortest(number.value(mark))

    return pattern.sub(rewritten, text)


def _as_attribute(found: re.Match[str]) -> str:
    """An attribute binds as tightly as a percent sign does."""
    if found[1]:
        return f"({found[1]}).percent"
    return ".percent"


def _is_percentage(node: ast.expr) -> bool:
    if isinstance(node, ast.UnaryOp):
        return _is_percentage(node.operand)
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        return _is_percentage(node.right) and _is_percentage(node.left)
    return isinstance(node, ast.Attribute) and node.attr == "percent"


class _Percentages(ast.NodeTransformer):
    """Makes each percentage a division. With `of_left`, 200 + 10% becomes 200 * (1 + 10%)."""

    def __init__(self, of_left: bool) -> None:
        self._of_left = of_left
        self.has_two_readings = False

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if node.attr != "percent":
            return node
        return ast.BinOp(self.visit(node.value), ast.Div(), ast.Constant(100))

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        is_added = isinstance(node.op, ast.Add | ast.Sub) and _is_percentage(node.right)
        if not (self._of_left and is_added) or _is_percentage(node.left):
            return self.generic_visit(node)
        self.has_two_readings = True
        factor = ast.BinOp(ast.Constant(1), node.op, self.visit(node.right))
        return ast.BinOp(self.visit(node.left), ast.Mult(), factor)
