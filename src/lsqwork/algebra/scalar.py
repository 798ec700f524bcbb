"""SymPy's scalar algebra applied to terms, for the rules. Non-arithmetic subterms are treated as opaque symbols."""

from collections.abc import Callable, Sequence
from fractions import Fraction

import sympy as sp

from lsqwork.algebra.atoms import Expr
from lsqwork.algebra.normal_form import FUNCTIONS
from lsqwork.terms import (
    Add,
    Call,
    Div,
    Inverse,
    Mul,
    Neg,
    Number,
    Pow,
    Term,
    get_factors,
    get_rational_value,
    is_inner_product,
    make_number,
    make_product,
    split_scalar_factors,
)

FUNCTION_NAMES = {function: name for name, function in FUNCTIONS.items()}
DIFFERENTIABLE = FUNCTIONS.keys() - {"sign"}


class _Converter:
    """Converts terms to SymPy and back, preserving the order in which subterms first appear."""

    def __init__(self) -> None:
        self.placeholders: dict[Term, Expr] = {}

    def to_sympy(self, term: Term) -> Expr:
        match term:
            case Number(value):
                return sp.Rational(value.numerator, value.denominator)
            case Add(terms):
                return sp.Add(*map(self.to_sympy, terms))
            case Neg(body):
                return -self.to_sympy(body)
            case Mul(factors) if not is_inner_product(term):
                return sp.Mul(*map(self.to_sympy, split_scalar_factors(factors)[0]))
            case Div(numerator, denominator):
                return self.to_sympy(numerator) / self.to_sympy(denominator)
            case Inverse(body):
                return 1 / self.to_sympy(body)
            case Pow(base, exponent) if (power := get_rational_value(exponent)) and power.denominator == 1:
                return self.to_sympy(base) ** int(power)
        return self.get_placeholder(term)

    def get_placeholder(self, term: Term) -> Expr:
        """Return the symbol for `term`. Symbols sort in the order of their creation."""
        return self.placeholders.setdefault(term, sp.Symbol(f"t{len(self.placeholders):04}", real=True))

    def to_term(self, expr: Expr) -> Term:
        if expr.is_Symbol:
            return next(term for term, placeholder in self.placeholders.items() if placeholder == expr)
        if expr.is_Add:
            terms = sorted(expr.args, key=lambda t: (t.as_coeff_Mul()[0].is_negative, self._get_sort_key(t)))
            return Add(tuple(map(self.to_term, terms)))
        coefficient, rest = expr.as_coeff_Mul()
        powers = [factor.as_base_exp() for factor in sp.Mul.make_args(rest) if factor != 1]
        powers.sort(key=lambda power: (power[0].is_Add, self._get_sort_key(power[0])))
        if coefficient < 0 and (k := next((k for k, p in enumerate(powers) if _is_difference(*p)), None)) is not None:
            coefficient, powers[k] = -coefficient, (-powers[k][0], powers[k][1])
        numerator = [self._make_power(base, k) for base, k in powers if not k.is_negative]
        denominator = [self._make_power(base, -k) for base, k in powers if k.is_negative]
        p, q = (get_factors(make_number(Fraction(int(abs(n))))) for n in (coefficient.p, coefficient.q))
        magnitude = make_product(p + numerator)
        if q + denominator:
            magnitude /= make_product(q + denominator)
        return Neg(magnitude) if coefficient < 0 else magnitude

    def _make_power(self, base: Expr, exponent: Expr) -> Term:
        if base is sp.E:
            return Call("exp", self.to_term(exponent))
        inner = Call(FUNCTION_NAMES[base.func], self.to_term(base.args[0])) if base.is_Function else self.to_term(base)
        if exponent == 1:
            return inner
        return Call("sqrt", inner) if exponent == sp.S.Half else Pow(inner, self.to_term(exponent))

    def _get_sort_key(self, expr: Expr) -> list[str]:
        return sorted(symbol.name for symbol in expr.free_symbols)


def _is_difference(base: Expr, exponent: Expr) -> bool:
    return bool(base.is_Add and exponent.is_odd and any(t.as_coeff_Mul()[0] < 0 for t in base.args))


def _apply_sympy(operation: Callable[[Expr], Expr], term: Term) -> Term:
    converter = _Converter()
    return converter.to_term(operation(converter.to_sympy(term)))


def combine_like_terms(term: Term) -> Term:
    """Return `term` with numbers multiplied and like factors and like terms combined, without expanding it."""
    return _apply_sympy(lambda expr: expr, term)


def expand_scalar(term: Term) -> Term:
    """Return `term` as a sum of products."""
    return _apply_sympy(sp.expand, term)


def factor_scalar(term: Term) -> Term:
    """Return `term` as a factored fraction in lowest terms."""
    return _apply_sympy(sp.factor, term)


def differentiate_function(function: str, argument: Term) -> Term:
    """Return f′(`argument`), where f is the built-in `function`, one of DIFFERENTIABLE."""
    converter = _Converter()
    u = converter.get_placeholder(argument)
    return converter.to_term(FUNCTIONS[function](u).diff(u))


def complete_squares(form: Term, variables: Sequence[Term]) -> list[tuple[Term, Term]] | None:
    """Return pairs (c, u) with Σ c u² = the quadratic `form`, by completing each square in turn; None on failure."""
    converter = _Converter()
    symbols = list(map(converter.get_placeholder, variables))
    rest, squares = sp.expand(converter.to_sympy(form)), []
    for x in symbols:
        if (weight := sp.factor(rest.diff(x, 2) / 2)) != 0:
            base = sp.Add(*(sp.factor(rest.diff(x, other) / (2 * weight)) * other for other in symbols))
            squares.append((converter.to_term(weight), converter.to_term(base)))
            rest = sp.cancel(rest - weight * base**2)
    return squares if rest == 0 else None
