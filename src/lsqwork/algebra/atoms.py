"""The atoms of scalar normal forms: irreducible sums, reciprocals of polynomials and square roots."""

from collections.abc import Callable, Iterator
from functools import reduce
from itertools import permutations
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from lsqwork import limits
from lsqwork.budget import consume_budget

type Expr = Any  # SymPy has no type annotations
OPERATION_COST = 60  # budget units per SymPy operation
MAX_UNROLLED_TERMS = 12  # a sum with at most this many terms is written out
MAX_SUM_INDICES = 4  # canonical names are chosen among all their permutations


class UnsupportedTermError(Exception):
    """No normal form is available. The claim is then unproved, not refuted."""


class MultiSum(sp.Function):
    """MultiSum(product, (i, lower, upper), …): a sum over several indices, which have canonical names."""

    is_real = True

    def instantiate(self) -> tuple[Expr, list[Expr]]:
        """Return the summand and the limits, with fresh indices."""
        fresh = {limit[0]: _make_dummy_index() for limit in self.args[1:]}
        return self.args[0].xreplace(fresh), [limit.xreplace(fresh) for limit in self.args[1:]]


class Delta(sp.Function):
    """Delta(i, j, lower, upper): 1 where i = j and 0 elsewhere, for j known to lie within the bounds."""

    is_real = True

    @classmethod
    def eval(cls, i: Expr, j: Expr, lower: Expr, upper: Expr) -> Expr:
        return sp.S.One if i == j else sp.S.Zero if (i - j).is_Integer else None


class Reciprocal(sp.Function):
    """The reciprocal of an irreducible polynomial. It is an atom, so expansion leaves denominators intact."""

    def fdiff(self, argindex: int = 1) -> Expr:
        return -(self**2)

    def _eval_is_positive(self) -> bool | None:
        return self.args[0].is_positive

    def _eval_is_real(self) -> bool | None:
        return self.args[0].is_real


class SquareRoot(sp.Function):
    """The square root of a sum, as an atom. Its square simplifies to that sum."""

    is_real = True

    def fdiff(self, argindex: int = 1) -> Expr:
        return self * Reciprocal(self.args[0]) / 2

    def _eval_power(self, exponent: Expr) -> Expr:
        if not exponent.is_Integer:
            return None
        pairs, odd = divmod(int(exponent), 2)
        return (self.args[0] if pairs > 0 else Reciprocal(self.args[0])) ** abs(pairs) * (self if odd else 1)


def make_square_root(expr: Expr) -> Expr:
    return SquareRoot(square) if (square := expand(expr)).is_Add else sp.sqrt(square)


def _make_dummy_index() -> Expr:
    return sp.Dummy(integer=True)


@sp.cacheit
def expand(expr: Expr) -> Expr:
    """Expand to a sum of products. Unlike `sympy.expand`, this has a size limit and does not enter atoms."""
    if expr.is_Add:
        return sp.Add(*map(expand, expr.args))
    if expr.is_Pow and expr.base.is_Add and expr.exp.is_Integer and expr.exp > 0:
        return reduce(_multiply_sums, [expand(expr.base)] * int(expr.exp))
    if expr.is_Mul and any(factor.as_base_exp()[0].is_Add for factor in expr.args):
        factors = list(map(expand, expr.args))
        return reduce(_multiply_sums, factors) if any(operand.is_Add for operand in factors) else sp.Mul(*factors)
    return expr


def _multiply_sums(left: Expr, right: Expr) -> Expr:
    lefts, rights = sp.Add.make_args(left), sp.Add.make_args(right)
    if len(lefts) * len(rights) > limits.EXPANSION:
        raise UnsupportedTermError
    consume_budget(OPERATION_COST * len(lefts) * len(rights))
    return sp.Add(*(expand(u * v) for u in lefts for v in rights))


@sp.cacheit
def factor_fraction(scalar: Expr) -> tuple[Expr, list[tuple[Expr, Expr]], list[tuple[Expr, Expr]]]:
    """Return the coefficient, and the (irreducible factor, power) pairs of the numerator and the denominator."""
    fraction = scalar.xreplace({reciprocal: 1 / reciprocal.args[0] for reciprocal in scalar.atoms(Reciprocal)})
    if fraction.has(sp.Add):
        leaves = sorted(fraction.atoms(sp.Function), key=sp.default_sort_key)
        placeholders = [sp.Symbol(f"${k:04}") for k in range(len(leaves))]
        consume_budget(20 * OPERATION_COST * len(list(iter_leaves(expand(scalar)))))
        fraction = sp.factor(fraction.xreplace(dict(zip(leaves, placeholders))))
        fraction = fraction.xreplace(dict(zip(placeholders, leaves)))
    constant, rest = fraction.as_coeff_Mul()
    powers = [factor.as_base_exp() for factor in sp.Mul.make_args(rest) if factor != 1]
    powers = [(base, k) if k.is_Integer else (base**k, 1) for base, k in powers]
    return constant, [(b, k) for b, k in powers if k > 0], [(b, -k) for b, k in powers if k < 0]


@sp.cacheit
def clear_denominators(expr: Expr) -> Expr:
    """Return a polynomial in the atoms that is zero exactly when `expr` is."""
    expr = expand(expr)
    while reciprocals := _find_reciprocals(expr):
        reciprocal = max(reciprocals, key=_get_complexity)
        powers = {term: term.as_powers_dict()[reciprocal] for term in sp.Add.make_args(expr)}
        if not all(sp.S(power).is_Integer for power in powers.values()):
            raise UnsupportedTermError
        max_power = max(powers.values())
        cleared = (remove_factor(u, reciprocal) * reciprocal.args[0] ** (max_power - k) for u, k in powers.items())
        expr = expand(sp.Add(*cleared))
    return expr


@sp.cacheit
def _get_complexity(atom: Expr) -> tuple[object, ...]:
    return sp.count_ops(atom), sp.default_sort_key(atom)


def _find_reciprocals(polynomial: Expr) -> set[Expr]:
    bases = (factor.as_base_exp()[0] for term in sp.Add.make_args(polynomial) for factor in sp.Mul.make_args(term))
    return {base for base in bases if isinstance(base, Reciprocal)}


def remove_factor(monomial: Expr, base: Expr) -> Expr:
    """Divide `monomial` by its power of `base`. The other factors are already in canonical order."""
    return sp.Mul(*(f for f in sp.Mul.make_args(monomial) if f.as_base_exp()[0] != base), evaluate=False)


def iter_leaves(expr: Expr) -> Iterator[Expr]:
    """Yield the symbols, elements and sums in `expr`."""
    if isinstance(expr, (sp.Symbol, AppliedUndef, MultiSum, Delta)):
        yield expr
    else:
        for argument in expr.args:
            yield from iter_leaves(argument)


def is_unrolled(body: Expr, i: Expr, lower: Expr, upper: Expr) -> bool:
    """Whether a sum or product is short enough to write out. Raises UnsupportedTermError if an inner sum has `i`."""
    is_short = lower.is_Integer and upper.is_Integer and upper - lower < MAX_UNROLLED_TERMS
    if is_short and any(inner.has(i) for inner in body.atoms(MultiSum)):
        raise UnsupportedTermError
    return bool(is_short)


def merge_sums(polynomial: Expr) -> Expr:
    """Return a summand u such that Σu is a nonzero multiple of `polynomial`, so that fractions in sums can cancel."""
    sums = [s for s in polynomial.atoms(MultiSum) if len(s.args) == 2 and s.args[0].has(Reciprocal)]
    if not sums:
        return polynomial
    _, *bounds = min(sums, key=_get_complexity).args[1]
    i, summands = _make_dummy_index(), []
    for monomial in sp.Add.make_args(polynomial):
        match [f for f in sp.Mul.make_args(monomial) if isinstance(f, MultiSum) and len(f.args) == 2]:
            case [total] if list(total.args[1][1:]) == bounds:
                body = total.args[0].xreplace({total.args[1][0]: i})
                summands.append(remove_factor(monomial, total) * body * (bounds[1] - bounds[0] + 1))
            case _:
                summands.append(monomial)
    return sp.Add(*summands)


@sp.cacheit
def normalize_sum(body: Expr, i: Expr, lower: Expr, upper: Expr) -> Expr:
    """Split a sum over its monomials, factor out the constants and evaluate Σ1."""
    if is_unrolled(body, i, lower, upper):
        return sp.Add(*(body.xreplace({i: sp.Integer(k)}) for k in range(lower, upper + 1)))
    monomials = (term.as_independent(i, as_Add=False) for term in sp.Add.make_args(expand(body)))
    return sp.Add(
        *(constant * _normalize_monomial_sum(varying, sp.Tuple(i, lower, upper)) for constant, varying in monomials)
    )


def _normalize_monomial_sum(product: Expr, limit: Expr) -> Expr:
    consume_budget(4 * OPERATION_COST)
    i, lower, upper = limit
    if not product.has(i):
        return product * (upper - lower + 1)
    factors, sum_limits = [], [limit]
    for factor in sp.Mul.make_args(product):
        base, power = factor.as_base_exp()
        if isinstance(base, MultiSum) and power.is_Integer and power > 0 and not sp.Tuple(*base.args[1:]).has(i):
            for body, inner in (base.instantiate() for _ in range(power)):  # Σᵢ Σⱼ is one sum, in either order
                factors.append(body)
                sum_limits += inner
        else:
            factors.append(factor)
    for k, factor in enumerate(factors):
        if isinstance(factor, Delta) and i in factor.args[:2] and factor.args[2:] == (lower, upper):
            other = factor.args[factor.args[0] == i]
            return normalize_multisum(sp.Mul(*factors[:k], *factors[k + 1 :]).xreplace({i: other}), sum_limits[1:])
    return _canonicalize_sum(sp.Mul(*factors), sum_limits)


def normalize_multisum(body: Expr, sum_limits: list[Expr]) -> Expr:
    for limit in sum_limits:
        body = normalize_sum(body, *limit)
    return body


def _canonicalize_sum(product: Expr, sum_limits: list[Expr]) -> Expr:
    """Name the bound indices by nesting height, so that they never clash with those of an inner sum."""
    if len(sum_limits) > MAX_SUM_INDICES:
        raise UnsupportedTermError
    height = _get_sum_height(sp.Tuple(product, *sum_limits))
    names = [sp.Symbol(f"#{height}.{k}", integer=True) for k in range(len(sum_limits))]
    renamings = ((order, {limit[0]: name for limit, name in zip(order, names)}) for order in permutations(sum_limits))
    candidates = [MultiSum(*sp.Tuple(product, *order).xreplace(renaming)) for order, renaming in renamings]
    return candidates[0] if len(candidates) == 1 else min(candidates, key=sp.default_sort_key)


def _get_sum_height(expr: Expr) -> int:
    return max(map(_get_sum_height, expr.args), default=0) + isinstance(expr, MultiSum)


def apply_chain_rule(expr: Expr, differentiate_leaf: Callable[[Expr], Expr]) -> Expr:
    """Return the differential of `expr`, given the differential of each symbol and element."""
    consume_budget(OPERATION_COST // 4)
    if isinstance(expr, MultiSum):
        body, sum_limits = expr.instantiate()
        return normalize_multisum(apply_chain_rule(body, differentiate_leaf), sum_limits)
    if isinstance(expr, sp.Symbol | AppliedUndef | Delta):
        return differentiate_leaf(expr)
    differentials = [
        (k, d) for k, operand in enumerate(expr.args) if (d := apply_chain_rule(operand, differentiate_leaf)) != 0
    ]
    return sp.Add(*(d if expr.is_Add else _differentiate_by_argument(expr, k) * d for k, d in differentials))


def _differentiate_by_argument(expr: Expr, k: int) -> Expr:
    """Return the derivative of a product, power or function with respect to its argument `k`."""
    if expr.is_Mul:
        return sp.Mul(*expr.args[:k], *expr.args[k + 1 :])
    if expr.is_Pow:
        return expr * sp.log(expr.base) if k else expr.exp * expr.base ** (expr.exp - 1)
    if isinstance(expr, sp.sign):
        return sp.S.Zero  # wherever it is differentiable
    return expr.fdiff()
