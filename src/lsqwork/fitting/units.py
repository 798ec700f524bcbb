"""The units of coefficients and derived quantities, inferred from those of the columns."""

import re
import unicodedata
from collections.abc import Callable
from fractions import Fraction

from lsqwork.fitting.design import Design
from lsqwork.terms import Add, Call, Div, Inverse, Mul, Neg, Number, Pow, Special, Symbol, Term, get_rational_value

type Unit = dict[str, Fraction]  # the exponent of each symbol; empty for a pure number

MAX_PURE_NUMBER = 8  # a larger or fractional constant in a formula may be a quantity with a unit of its own
_FACTOR = re.compile(r"\s*([/·・*]?)\s*((?:[^\W\d_]|[°%]){1,4})(?![^\W\d_])(?:\^?(-?[1-9])(?!\d))?")
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def parse_unit(text: str | None) -> Unit | None:
    """Parse a product of powers such as `kg m/s^2`. Return None for anything else."""
    text = unicodedata.normalize("NFKC", text or "").replace("−", "-").strip().removeprefix("1")
    matches = list(_FACTOR.finditer(text))
    if not matches or "".join(match[0] for match in matches) != text:
        return None
    unit: Unit = {}
    for k, (operator, symbol, exponent) in enumerate(match.groups() for match in matches):
        if k and operator != "/" and matches[k - 1][1] == "/":  # J/kg K is ambiguous
            return None
        unit[symbol] = unit.get(symbol, 0) + Fraction(exponent or 1) * (-1 if operator == "/" else 1)
    return unit


def format_unit(unit: Unit | None) -> str:
    """Return text such as `m/s²`, which is empty for an unknown unit or a pure number."""

    def format_power(symbol: str, exponent: Fraction) -> str:
        power = str(exponent).translate(_SUPERSCRIPTS) if exponent.denominator == 1 else f"^({exponent})"
        return symbol + power * (exponent != 1)

    powers = [(symbol, exponent) for symbol, exponent in (unit or {}).items() if exponent]
    numerator = " ".join(format_power(symbol, k) for symbol, k in powers if k > 0)
    denominator = [format_power(symbol, -k) for symbol, k in powers if k < 0]
    if numerator and len(denominator) == 1:
        return f"{numerator}/{denominator[0]}"
    return " ".join(format_power(*power) for power in powers)


def infer_unit(term: Term, get_unit: Callable[[Symbol], Unit | None]) -> Unit | None:
    """Return the unit of `term`, given that of each symbol, or None if it is unknown or inconsistent."""
    exponents: list[Fraction]
    match term:
        case Symbol():
            return get_unit(term)
        case Number(value):
            return {} if value.denominator == 1 and value <= MAX_PURE_NUMBER else None
        case Add(summands):
            first, *others = (infer_unit(summand, get_unit) for summand in summands)
            return first if all(other == first for other in others) else None
        case Mul() | Neg() | Call("abs"):
            exponents = [Fraction(1)] * len(term.children)
        case Div():
            exponents = [Fraction(1), Fraction(-1)]
        case Inverse():
            exponents = [Fraction(-1)]
        case Call("sqrt"):
            exponents = [Fraction(1, 2)]
        case Pow(_, exponent) if (rational := get_rational_value(exponent)) is not None:
            exponents = [rational]
        case Call("log" | "ln" | "log2" | "log10") | Special("pi"):
            return {}
        case _:  # exp(intercept) has the unit that a logarithm dropped
            return None
    unit: Unit = {}
    for child, power in zip(term.children, exponents):
        if (factor := infer_unit(child, get_unit)) is None:
            return None
        unit |= {symbol: unit.get(symbol, 0) + k * power for symbol, k in factor.items()}
    return {symbol: k for symbol, k in unit.items() if k}


def infer_coefficient_units(design: Design) -> list[Unit | None]:
    def get_unit(symbol: Symbol) -> Unit | None:
        return parse_unit(design.units.get(symbol.name[1:-1]))

    return [infer_unit(design.response / regressor.term, get_unit) for regressor in design.regressors]
