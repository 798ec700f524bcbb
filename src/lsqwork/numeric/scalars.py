"""Scalar types and functions of the numeric evaluator.

Rationals are exact. An irrational value is a ball (interval) that contains it. Dual numbers implement
forward-mode differentiation, so the evaluator needs no symbolic differentiation rules.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from flint import arb, fmpq
from msgspec import Struct

from lsqwork import limits
from lsqwork.errors import LimitError

Scalar = Any  # fmpq, arb, Complex or Dual
type Function = Callable[[Scalar], Scalar]
PRECISION = 256  # bits


class Undefined(ArithmeticError):
    """The term has no value here: a division by zero, the log of a negative, a singular inverse."""


class Overflow(Undefined):
    """The value exists but is too large to represent as a ball."""


class _Field(Struct):
    """Operators derived from addition and multiplication."""

    def __add__(self, other: Scalar) -> Scalar:
        raise NotImplementedError

    def __mul__(self, other: Scalar) -> Scalar:
        raise NotImplementedError

    def __radd__(self, other: Scalar) -> Scalar:
        return self + other

    def __rmul__(self, other: Scalar) -> Scalar:
        return self * other

    def __neg__(self) -> Scalar:
        return self * -1

    def __sub__(self, other: Scalar) -> Scalar:
        return self + -other

    def __rsub__(self, other: Scalar) -> Scalar:
        return -self + other


class Complex(_Field):
    """A complex number with rational or ball components."""

    re: Scalar
    im: Scalar

    def __add__(self, other: Scalar) -> Scalar:
        if isinstance(other, Complex):
            return Complex(self.re + other.re, self.im + other.im)
        return NotImplemented if isinstance(other, Dual | np.ndarray) else Complex(self.re + other, self.im)

    def __mul__(self, other: Scalar) -> Scalar:
        if isinstance(other, Complex):
            return Complex(self.re * other.re - self.im * other.im, self.re * other.im + self.im * other.re)
        if isinstance(other, Dual | np.ndarray):
            return NotImplemented
        return Complex(self.re * other, self.im * other)


IMAGINARY_UNIT = Complex(fmpq(0), fmpq(1))


class Dual(_Field):
    """value + Σ partials[k]·εₖ, where any product of two ε is 0. Zero partials are omitted.

    Nested derivatives use distinct ε, identified by `level`.
    """

    value: Scalar
    partials: dict[int, Scalar]
    level: int

    def __add__(self, other: Scalar) -> Scalar:
        if type(other) is Dual and other.level >= self.level:
            if other.level > self.level:
                return other + self
            partials = self.partials.copy()
            for k, partial in other.partials.items():
                partials[k] = partials[k] + partial if k in partials else partial
            return Dual(self.value + other.value, partials, self.level)
        return NotImplemented if type(other) is np.ndarray else Dual(self.value + other, self.partials, self.level)

    def __mul__(self, other: Scalar) -> Scalar:
        if type(other) is Dual and other.level >= self.level:
            if other.level > self.level:
                return other * self
            product = self.apply_chain_rule(self.value * other.value, other.value)
            partials, value = product.partials, self.value
            for k, partial in other.partials.items():
                partials[k] = partials[k] + partial * value if k in partials else partial * value
            return product
        if type(other) is np.ndarray:
            return NotImplemented
        return other if type(other) is fmpq and not other else self.apply_chain_rule(self.value * other, other)

    __radd__, __rmul__ = __add__, __mul__

    def apply_chain_rule(self, value: Scalar, derivative: Scalar) -> Dual:
        """Return f(self), given the value and the derivative of f at `self.value`."""
        return Dual(value, {k: partial * derivative for k, partial in self.partials.items()}, self.level)


def get_partials(x: Scalar, level: int) -> dict[int, Scalar]:
    return x.partials if isinstance(x, Dual) and x.level == level else {}


def _is_complex(x: Scalar) -> bool:
    """Whether the value or any partial has the type Complex."""
    if isinstance(x, Dual):
        return _is_complex(x.value) or any(_is_complex(s) for s in x.partials.values() if type(s) is not fmpq)
    return isinstance(x, Complex)


def real(x: Scalar) -> Scalar:
    if isinstance(x, Dual) and _is_complex(x):
        return Dual(real(x.value), {k: real(partial) for k, partial in x.partials.items()}, x.level)
    return x.re if isinstance(x, Complex) else x


def imaginary(x: Scalar) -> Scalar:
    return real(x * -IMAGINARY_UNIT)


def conjugate(x: Scalar) -> Scalar:
    return 2 * real(x) - x if _is_complex(x) else x


def is_nonzero(x: Scalar) -> bool:
    """Whether `x` is certainly nonzero. False for a ball that contains zero."""
    if isinstance(x, Dual):
        return is_nonzero(x.value)
    return is_nonzero(x.re) or is_nonzero(x.im) if isinstance(x, Complex) else x > 0 or x < 0


def sign(x: Scalar) -> int:
    """Return -1, 0 or 1. Raises Undefined if `x` is not real, or is a ball around 0 of radius 1e-40 or more."""
    if isinstance(x, Dual):
        if not is_nonzero(x):
            raise Undefined  # a non-differentiable point
        return sign(x.value)
    if isinstance(x, Complex):
        if sign(x.im):
            raise Undefined
        return sign(x.re)
    if isinstance(x, arb) and not is_nonzero(x) and not x.rad() < 1e-40:
        raise Undefined
    return int(x > 0) - int(x < 0)


def reciprocal(x: Scalar) -> Scalar:
    if isinstance(x, np.ndarray) or not is_nonzero(x):
        raise Undefined
    if isinstance(x, Dual):
        inverse = reciprocal(x.value)
        return x.apply_chain_rule(inverse, -inverse * inverse)
    return conjugate(x) * reciprocal(squared_modulus(x)) if isinstance(x, Complex) else fmpq(1) / x


def squared_modulus(x: Scalar) -> Scalar:
    return real(x * conjugate(x))


def integer_power(x: Scalar, k: int) -> Scalar:
    if k < 0:
        return integer_power(reciprocal(x), -k)
    if isinstance(x, Dual):
        return x.apply_chain_rule(integer_power(x.value, k), k * integer_power(x.value, k - 1) if k else fmpq(0))
    components = (x.re, x.im) if isinstance(x, Complex) else (x,)
    if k > limits.EXPONENT or any(isinstance(p, fmpq) and p.height_bits() * k > limits.BITS for p in components):
        raise LimitError("maths.exponent", limit=limits.EXPONENT)
    if isinstance(x, fmpq) or k == 0:
        return x**k if k else fmpq(1)
    half = integer_power(x, k // 2)
    return half * half * x if k % 2 else half * half


def multiply_all(factors: Iterable[Scalar]) -> Scalar:
    """Return the product. Raises LimitError if its exact value exceeds `limits.BITS`."""
    result = fmpq(1)
    for factor in factors:
        result = integer_power(result * factor, 1)  # which checks the size
    return result


def power(x: Scalar, exponent: Scalar) -> Scalar:
    if isinstance(exponent, fmpq) and exponent.q <= 2:
        return integer_power(x if exponent.q == 1 else sqrt(x), int(exponent.p))
    return exp(exponent * log(x))


def _extend_to_duals(function: Function, derivative: Function) -> Function:
    """Extend a real function to dual numbers, given its derivative."""

    def extended(x: Scalar) -> Scalar:
        if isinstance(x, Dual):
            return x.apply_chain_rule(extended(x.value), derivative(x.value))
        if isinstance(x, Complex) and sign(x.im):
            raise Undefined
        value = function(real(x))
        if isinstance(value, arb) and not value.is_finite():
            raise Undefined if value.is_nan() else Overflow
        return value

    return extended


def _compute_sqrt(x: Scalar) -> Scalar:
    if isinstance(x, fmpq) and x >= 0 and x.p.is_square() and x.q.is_square():
        return fmpq(x.p.isqrt(), x.q.isqrt())
    return arb(x).sqrt()


def _get_ball_function(name: str) -> Function:
    return lambda x: getattr(arb(x), name)()


def modulus(x: Scalar) -> Scalar:
    is_complex = isinstance(x, Complex) or (isinstance(x, Dual) and isinstance(x.value, Complex))
    return sqrt(squared_modulus(x)) if is_complex else x * sign(x)


sqrt: Function = _extend_to_duals(_compute_sqrt, lambda x: reciprocal(2 * sqrt(x)))
exp: Function = _extend_to_duals(_get_ball_function("exp"), lambda x: exp(x))
log: Function = _extend_to_duals(_get_ball_function("log"), reciprocal)
FUNCTIONS: dict[str, Function] = {
    "sqrt": sqrt,
    "exp": exp,
    "log": log,
    "sin": _extend_to_duals(_get_ball_function("sin"), lambda x: FUNCTIONS["cos"](x)),
    "cos": _extend_to_duals(_get_ball_function("cos"), lambda x: -FUNCTIONS["sin"](x)),
    "tan": _extend_to_duals(_get_ball_function("tan"), lambda x: integer_power(FUNCTIONS["cos"](x), -2)),
    "sinh": _extend_to_duals(_get_ball_function("sinh"), lambda x: FUNCTIONS["cosh"](x)),
    "cosh": _extend_to_duals(_get_ball_function("cosh"), lambda x: FUNCTIONS["sinh"](x)),
    "tanh": _extend_to_duals(_get_ball_function("tanh"), lambda x: integer_power(FUNCTIONS["cosh"](x), -2)),
    "arctan": _extend_to_duals(_get_ball_function("atan"), lambda x: reciprocal(1 + x * x)),
    "abs": modulus,
    "sign": lambda x: fmpq(sign(x)),
    "ramp": lambda x: x * int(sign(x) > 0),
    "Re": real,
    "Im": imaginary,
    "conj": conjugate,
}
