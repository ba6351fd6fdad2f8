"""Arithmetic, without `eval`."""

import ast
import math
import operator
import re
from collections.abc import Callable
from typing import Any

from tillerman.errors import ToolError
from tillerman.schemas import object_schema
from tillerman.tools.tool import Tool

MAX_BITS = 13_000
"""The size limit of an integer result. Python prints no more than 4,300 digits."""
MAX_LENGTH = 2000
_MATH_FUNCTIONS = (
    "sqrt exp log log2 log10 sin cos tan asin acos atan atan2 floor ceil radians degrees gcd"
)
_ALLOWED_NODES = (ast.Expression, ast.BinOp, ast.UnaryOp, ast.Call, ast.Name, ast.Load, ast.Compare)
_WORDS = {"plus": "+", "minus": "-", "times": "*", "(?<!\\b0)x": "*", "divided by": "/"}
_TOO_LARGE = "The result is too large."


def _power(base: Any, exponent: Any) -> Any:
    if abs(base) > 1 and exponent * math.log2(abs(base)) > MAX_BITS:
        raise ToolError(_TOO_LARGE)
    return base**exponent


def _bounded(function: Callable[..., Any], largest: int) -> Callable[..., Any]:
    def call(*numbers: Any) -> Any:
        if abs(numbers[-1]) > largest:
            raise ToolError(_TOO_LARGE)
        return function(*numbers)

    return call


def _checked(operation: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def apply(left: Any, right: Any) -> Any:
        result = operation(left, right)
        if isinstance(result, int) and result.bit_length() > MAX_BITS:
            raise ToolError(_TOO_LARGE)
        return result

    return apply


def _as_python(expression: str) -> str:
    """A sum as people write it, such as "15% of $1,200 =" or "3 x 4"."""
    text = (
        expression.strip(" \n=?").replace("^", "**").translate(str.maketrans("×÷−", "*/-", "$€£"))
    )
    if not re.search(r"[a-z]\w* ?\(", text):  # Between a function's arguments, commas separate.
        text = re.sub(
            r"(?<![\d.,])[1-9]\d{0,2}(?:,\d{3})+(?![\d,])", lambda n: n[0].replace(",", ""), text
        )
    text = re.sub(
        r"(?<=[\d)]) ?% ?(?:of\b|(?=[*/)]|$))", lambda m: " / 100" + " *" * ("of" in m[0]), text
    )
    for word, sign in _WORDS.items():
        text = re.sub(rf"(?<=[\d)]) ?{word} ?(?=[\d(])", f" {sign} ", text, flags=re.IGNORECASE)
    return text


def calculate(expression: str) -> str:
    import simpleeval

    text = _as_python(expression)
    evaluator = simpleeval.SimpleEval(
        names={"pi": math.pi, "e": math.e},
        functions={name: getattr(math, name) for name in _MATH_FUNCTIONS.split()}
        | {"abs": abs, "min": min, "max": max, "pow": _power, "ln": math.log}
        | {"factorial": _bounded(math.factorial, 1400)}
        | {"round": lambda number, digits=0: _bounded(round, 1000)(number, digits)},
    )
    evaluator.operators |= {
        ast.Pow: _power,
        ast.Mult: _checked(operator.mul),
        ast.Add: operator.add,
    }
    del evaluator.operators[ast.LShift]
    try:
        tree = ast.parse(text, mode="eval")
        for node in ast.walk(tree):
            number = isinstance(node, ast.Constant) and isinstance(node.value, int | float)
            if not (
                number or isinstance(node, (*_ALLOWED_NODES, ast.operator, ast.unaryop, ast.cmpop))
            ):
                raise ToolError("Only numbers, operators and mathematical functions are allowed.")
        result = evaluator.eval(text, previously_parsed=tree.body)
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
    except simpleeval.InvalidExpression as error:
        raise ToolError(str(error)) from None
    if not isinstance(result, int | float) or (
        isinstance(result, float) and not math.isfinite(result)
    ):
        raise ToolError("The result is not a finite real number.")
    return f"{result:.15g}" if isinstance(result, float) else str(result)


CALCULATOR = Tool(
    "calculator",
    "Work out an arithmetic expression, such as (2 + 3) * sqrt(16) or 2 ** 10.",
    object_schema({"expression": {"type": "string", "maxLength": MAX_LENGTH}}),
    calculate,
    read_only=True,
    source="built-in",
)
