"""Arithmetic over a parsed expression. Fractions keep it exact, and every step is bounded before it is taken."""

import ast
import asyncio
import decimal
import math
import operator
import re
from collections.abc import Callable
from fractions import Fraction
from typing import Annotated, Any

from pydantic import Field

from ..code.syntax import parse_expression
from ..common.errors import ToolError
from ..common.text import one_line
from ..contract import ToolContext, ToolResult
from ..definition import tool

MAX_CHARACTERS = 2000
MAX_DIGITS = 4000
SHOWN_DIGITS = 15

Number = Fraction | float

_MAX_BITS = int(MAX_DIGITS / math.log10(2))
_TOO_LARGE = f"The result would have more than {MAX_DIGITS:,} digits."
_SIGNS = str.maketrans({"^": "**", "×": "*", "÷": "/", "−": "-", "π": "pi", "\u00a0": " ", "\n": " "})  # noqa: RUF001
_CONSTANTS = {"pi": math.pi, "e": math.e, "tau": math.tau}


def _power(base: Number, exponent: Number) -> Number:
    if not (isinstance(base, Fraction) and isinstance(exponent, Fraction) and exponent.denominator == 1):
        return math.pow(base, exponent)
    if (_bits(base) - 1) * abs(exponent) <= _MAX_BITS:
        return Fraction(base ** int(exponent))
    if base.denominator == 1:
        raise ToolError(_TOO_LARGE)
    return math.pow(base, exponent)  # Compound interest over many days is small, though its fraction is not.


def _whole(function: Callable[..., int], largest: float = math.inf) -> Callable[..., int]:
    def apply(*numbers: Number) -> int:
        if any(number != int(number) for number in numbers):
            raise ToolError(f"{function.__name__} takes whole numbers.")
        if any(not -largest <= number <= largest for number in numbers):
            raise ToolError(f"{function.__name__} takes numbers up to {largest:,}.")
        return function(*map(int, numbers))

    return apply


def _root(number: Number) -> Number:
    if isinstance(number, Fraction) and number >= 0:
        root = Fraction(math.isqrt(number.numerator), math.isqrt(number.denominator))
        return root if root * root == number else math.sqrt(number)
    return math.sqrt(number)


def _stepping(step: Callable[[Number], int]) -> Callable[[Number], Number]:
    """A float counts only by the digits that would be shown, or the floor of log(1000, 10) would be 2."""
    return lambda number: float(step(float(written(number)))) if isinstance(number, float) else Fraction(step(number))


def _round(number: Number, places: Number = 0) -> Number:
    """Halves away from zero, as on paper."""
    scale = Fraction(_power(Fraction(10), Fraction(int(places))))
    exact = Fraction(written(number)) if isinstance(number, float) else Fraction(number)
    rounded = (-1 if exact < 0 else 1) * math.floor(abs(exact) * scale + Fraction(1, 2)) / scale
    return float(rounded) if isinstance(number, float) else rounded


_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}
_REAL = "cbrt exp log log2 log10 sin cos tan asin acos atan atan2 sinh cosh tanh hypot degrees radians"
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(math, name) for name in _REAL.split()},
    **{name: _stepping(getattr(math, name)) for name in ("floor", "ceil")},
    "sqrt": _root,
    **{name: _whole(getattr(math, name), 10_000) for name in ("factorial", "comb", "perm")},
    **{name: _whole(getattr(math, name)) for name in ("gcd", "lcm")},
    "ln": math.log,
    "abs": abs,
    "pow": _power,
    "round": _round,
    "min": lambda *numbers: min(numbers),
    "max": lambda *numbers: max(numbers),
    "sum": lambda *numbers: sum(numbers),
    "mean": lambda *numbers: sum(numbers) / Fraction(len(numbers)),
}


@tool(namespace="research", intents=lambda: ())
async def calculate(
    context: ToolContext, expression: Annotated[str, Field(min_length=1, max_length=MAX_CHARACTERS)]
) -> ToolResult:
    """Calculate exact arithmetic: + - * / // % **, and math functions such as sqrt, log, round and sum."""
    text = written(await asyncio.to_thread(evaluate, expression))
    return ToolResult(text, data={"result": text})


def evaluate(expression: str) -> Number:
    source = expression.translate(_SIGNS).strip().removesuffix("=").rstrip()
    # Inside a function's brackets a comma parts arguments, and `max(1,000, 5)` would be 5.
    if re.search(r"\d,\d{3}(?!\d)", source):
        raise ToolError("Write numbers without commas, and put a space after a comma that parts two.")
    if re.search(r"%\s*(?:$|[-+*/),]|of\b)", source):
        raise ToolError("% is the remainder. Write 15% of 200 as 0.15 * 200.")
    try:
        return _value(parse_expression(source), source)
    except (SyntaxError, RecursionError, MemoryError):
        raise ToolError("That is not an arithmetic expression. Write one such as (120 + 350) * 0.19.") from None
    except ZeroDivisionError:
        raise ToolError("That divides by zero.") from None
    except OverflowError:
        raise ToolError("The result is too large.") from None
    except (ValueError, TypeError) as error:
        raise ToolError(f"That has no value: {one_line(str(error))}.") from None


def written(number: Number) -> str:
    if isinstance(number, float):
        return f"{number + 0.0:.{SHOWN_DIGITS}g}"
    if number.denominator == 1:
        return str(number.numerator)
    whole_digits = int(int(abs(number)).bit_length() * math.log10(2))
    shown = decimal.Context(prec=max(SHOWN_DIGITS, whole_digits + 6)).divide(number.numerator, number.denominator)
    return format(shown, "f" if shown.adjusted() > -10 else "g")


def _value(node: ast.expr, source: str) -> Number:
    match node:
        case ast.Constant(value=int(number)) if not isinstance(number, bool):
            result: Any = number
        case ast.Constant(value=float()):
            exact = decimal.Decimal(ast.get_source_segment(source, node) or "") if abs(node.value) != math.inf else None  # type: ignore[arg-type]
            if exact is None or abs(exact.adjusted()) > MAX_DIGITS:
                raise ToolError("That number is too large or too small.")
            result = Fraction(exact)
        case ast.Name(id=name) if name.lower() in _CONSTANTS:
            result = _CONSTANTS[name.lower()]
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            result = _OPERATORS[type(sign)](_value(left, source), _value(right, source))
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            result = _OPERATORS[type(sign)](_value(operand, source))
        case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("math"), name), given, []) if name.lower() in _FUNCTIONS:
            flat = [item for each in given for item in (each.elts if isinstance(each, ast.List) else [each])]
            result = _FUNCTIONS[name.lower()](*(_value(each, source) for each in flat))
        case _:
            raise ToolError(_refusal(node, source))
    return _bounded(result)


def _refusal(node: ast.expr, source: str) -> str:
    if isinstance(node, ast.Tuple):
        return "Write numbers without commas, and with a point for decimals."
    part = one_line(ast.get_source_segment(source, node) or "", 60)
    return f"`{part}` is not arithmetic. The functions are {', '.join(sorted(_FUNCTIONS))}."


def _bounded(number: Number | int) -> Number:
    if isinstance(number, float):
        if not math.isfinite(number):
            raise OverflowError
        return number
    if _bits(exact := Fraction(number)) <= _MAX_BITS:
        return exact
    if exact.denominator == 1:
        raise ToolError(_TOO_LARGE)
    return float(exact)


def _bits(number: Fraction) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())
