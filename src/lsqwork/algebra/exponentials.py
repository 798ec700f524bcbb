"""Normal forms of exponentials, logarithms, symbolic powers and indexed products.

A positive factor is written as the exponential of its logarithm, so that the laws of powers reduce to those of sums.
"""

import sympy as sp

from lsqwork.algebra.atoms import Expr, Reciprocal, SquareRoot, expand, is_unrolled, normalize_sum

MAX_FACTORED_INTEGER = 10**6


class FormalLog(sp.Function):
    """Marks a factor f of unknown sign: the product ∏ f is FormalExp(Σ FormalLog(f))."""

    is_real = True

    def fdiff(self, argindex: int = 1) -> Expr:
        return Reciprocal(self.args[0]) if self.args[0].is_Add else 1 / self.args[0]


class FormalExp(sp.Function):
    """The product of the factors that FormalLog marks in its argument. It may be negative or zero."""

    is_real = True

    def fdiff(self, argindex: int = 1) -> Expr:
        return self


def make_exponential(expr: Expr) -> Expr:
    return sp.Mul(*map(sp.exp, sp.Add.make_args(expand(expr))))


def make_logarithm(expr: Expr) -> Expr:
    logarithm, rest = _split_positive_factors(expr)
    return logarithm + sp.log(expand(rest))


def make_symbolic_power(base: Expr, exponent: Expr) -> Expr:
    """Return `base` to the power `exponent`, which is not a multiple of 1/2."""
    logarithm, rest = _split_positive_factors(base)
    summands = sp.Add.make_args(expand(exponent)) if exponent.is_integer else [expand(exponent)]
    factors = sp.Mul.make_args(rest) if exponent.is_integer else [rest]
    powers = (expand(factor) ** summand for factor in factors for summand in summands)
    return sp.Mul(make_exponential(exponent * logarithm), *powers)


def normalize_product(body: Expr, i: Expr, lower: Expr, upper: Expr) -> Expr:
    """Return the product of `body`, each of whose factors depends on `i`, for `i` from `lower` to `upper`."""
    if is_unrolled(body, i, lower, upper):
        return sp.Mul(*(body.xreplace({i: sp.Integer(k)}) for k in range(lower, upper + 1)))
    logarithm, rest = _split_positive_factors(body)
    result = make_exponential(normalize_sum(logarithm, i, lower, upper))
    for factor in sp.Mul.make_args(rest) if rest != 1 else ():
        base, power = pair if (pair := factor.as_base_exp())[1].is_Integer else (factor, 1)
        base, power = (base.args[0], -power) if isinstance(base, Reciprocal) else (base, power)
        result *= FormalExp(normalize_sum(FormalLog(expand(base)), i, lower, upper)) ** power
    return result


def _split_positive_factors(product: Expr) -> tuple[Expr, Expr]:
    """Return the logarithm of the factors that are positive wherever they are defined, and the other factors."""
    logarithm, others, factors = sp.S.Zero, [], sp.Mul.make_args(product)
    for factor in factors:
        base, power = factor.as_base_exp()
        if factor.is_Rational and factor > 0 and max(factor.p, factor.q) <= MAX_FACTORED_INTEGER:
            logarithm += sp.Add(*(count * sp.log(prime) for prime, count in sp.factorrat(factor).items()))
        elif isinstance(base, SquareRoot):
            logarithm += power * make_logarithm(base.args[0]) / 2
        elif isinstance(base, Reciprocal) and (base.is_positive or SquareRoot(*base.args) in factors):
            logarithm -= power * make_logarithm(base.args[0])
        elif base.is_positive or (power.is_Rational and power.q == 2):
            logarithm += power * (sp.log(expand(base)) if base == factor else make_logarithm(base))
        else:
            others.append(factor)
    return logarithm, sp.Mul(*others)
