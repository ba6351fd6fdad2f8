"""Arithmetic, without `eval`. Decimals are exact fractions, so 0.1 + 0.2 - 0.3 is 0."""

import ast
import math
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from tillerman.core.errors import ToolError
from tillerman.core.schemas import object_schema
from tillerman.tools.expressions import readings
from tillerman.tools.tool import Tool

MAX_BITS = 13_000
"""The size limit of an integer result. Python prints no more than 4,300 digits."""
MAX_LENGTH = 2000
_MATH_FUNCTIONS = (
    "sqrt exp log log2 log10 sin cos tan asin acos atan atan2 floor ceil radians degrees gcd"
)
_ALLOWED_NODES = (ast.Expression, ast.BinOp, ast.UnaryOp, ast.Call, ast.Name, ast.Load, ast.Compare)
_TOO_LARGE = "The result is too large."
_SEVERAL = (
    "A comma or square brackets make this a list. Send one expression in each call, group with "
    "round brackets, and add with +."
)


def _exact(value: Any) -> Any:
    """Turn a whole fraction into an integer, and one that has grown too long into a float."""
    if isinstance(value, Fraction) and value.denominator == 1:
        value = value.numerator
    if isinstance(value, int) and value.bit_length() > MAX_BITS:
        raise ToolError(_TOO_LARGE)
    if isinstance(value, Fraction) and _bits(value) > MAX_BITS:
        return float(value)
    return value


def _bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def _literal(node: ast.Constant) -> Any:
    if isinstance(node.value, float) and math.isfinite(node.value):
        return _exact(Fraction(repr(node.value)))
    return node.value


def _power(base: Any, exponent: Any) -> Any:
    if abs(base) > 1 and exponent * math.log2(abs(base)) > MAX_BITS:
        raise ToolError(_TOO_LARGE)
    if isinstance(base, int) and isinstance(exponent, int) and exponent >= 0:
        return base**exponent
    is_exact = isinstance(base, int | Fraction) and isinstance(exponent, int)
    if is_exact and abs(exponent) * _bits(Fraction(base)) <= MAX_BITS:
        return _exact(Fraction(base) ** exponent)
    return float(base) ** float(exponent)


def _divide(left: Any, right: Any) -> Any:
    if right == 0:
        raise ZeroDivisionError("division by zero")
    if isinstance(left, int):
        left = Fraction(left)
    return left / right


def _round(number: Any, digits: int = 0) -> Any:
    """Halves go away from zero, as in a spreadsheet."""
    step = Fraction(10) ** -digits
    size = math.floor(abs(Fraction(number)) / step + Fraction(1, 2)) * step
    if number < 0:
        size = -size
    return _exact(size)


def _bounded(function: Callable[..., Any], largest: int) -> Callable[..., Any]:
    def call(*numbers: Any) -> Any:
        if abs(numbers[-1]) > largest:
            raise ToolError(_TOO_LARGE)
        return function(*numbers)

    return call


def _checked(operation: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda left, right: _exact(operation(left, right))


def calculate(expression: str) -> str:
    """Work out an expression. If it has readings that differ, give each with its condition."""
    try:
        results = {condition: _result(tree) for condition, tree in readings(expression).items()}
    except OverflowError:
        raise ToolError(_TOO_LARGE) from None
    except (
        ArithmeticError,
        SyntaxError,
        TypeError,
        ValueError,
        RecursionError,
        MemoryError,
    ) as error:
        raise ToolError(f"That cannot be calculated: {error}") from None
    if len(set(results.values())) == 1:
        return next(iter(results.values()))
    return "; ".join(f"{result} if {condition}" for condition, result in results.items())


def _result(tree: ast.Expression) -> str:
    import simpleeval

    for node in ast.walk(tree):
        if isinstance(node, ast.Tuple | ast.List):
            raise ToolError(_SEVERAL)
        is_number = isinstance(node, ast.Constant) and isinstance(node.value, int | float)
        is_allowed = isinstance(node, (*_ALLOWED_NODES, ast.operator, ast.unaryop, ast.cmpop))
        if not (is_number or is_allowed):
            raise ToolError(
                "Only numbers, operators and mathematical functions are allowed, "
                f"and not {ast.unparse(node)[:80]}."
            )
    functions = {name: getattr(math, name) for name in _MATH_FUNCTIONS.split()}
    functions |= {
        "abs": abs,
        "min": min,
        "max": max,
        "pow": _power,
        "ln": math.log,
        "factorial": _bounded(math.factorial, 1400),
        "round": lambda number, digits=0: _bounded(_round, 1000)(number, digits),
    }
    evaluator = simpleeval.SimpleEval(names={"pi": math.pi, "e": math.e}, functions=functions)
    evaluator.nodes[ast.Constant] = _literal
    evaluator.operators |= {
        ast.Pow: _power,
        ast.Mult: _checked(operator.mul),
        ast.Div: _checked(_divide),
        ast.Add: _checked(operator.add),
        ast.Sub: _checked(operator.sub),
    }
    del evaluator.operators[ast.LShift]
    try:
        result = _exact(evaluator.eval("the expression", previously_parsed=tree.body))
    except simpleeval.InvalidExpression as error:
        raise ToolError(str(error)) from None
    if isinstance(result, int):
        return str(result)
    if not isinstance(result, float | Fraction) or not math.isfinite(result):
        raise ToolError("The result is not a finite real number.")
    return f"{float(result):.15g}"


CALCULATOR = Tool(
    "calculator",
    "Work out an arithmetic expression, such as (2 + 3) * sqrt(16) or 2 ** 10.",
    object_schema({"expression": {"type": "string", "maxLength": MAX_LENGTH}}),
    calculate,
    read_only=True,
    source="built-in",
)
