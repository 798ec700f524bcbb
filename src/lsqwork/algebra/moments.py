"""Means and covariances of polynomials in independent random vectors.

Isserlis' theorem: in a product, the first random factor is replaced by its mean, or paired with a later factor through
the covariance. This holds to any degree for a normal variable, and to degree 2 for any other.
"""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import sympy as sp
from sympy.core.function import AppliedUndef

from lsqwork.algebra.atoms import Expr, MultiSum, UnsupportedTermError, normalize_multisum
from lsqwork.algebra.noncommutative import Word, transpose_word
from lsqwork.algebra.normal_form import AlgebraicNormalizer
from lsqwork.terms import (
    TWO,
    ZERO,
    Array,
    Call,
    Covariance,
    Distribution,
    Element,
    Identity,
    Moment,
    Mul,
    Shape,
    Sum,
    Symbol,
    Term,
    Trait,
    depends_on,
    get_factors,
    get_free_symbols,
    get_index_bounds,
    get_shape,
    is_complex,
    is_scalar,
    make_number,
    make_product,
    replace_first,
    substitute,
)

MAX_NORMAL_DEGREE = 6  # the number of pairings grows factorially

type RandomEntry = tuple[str, Expr]  # a variable's name and an index


def normalize_moment(normalizer: AlgebraicNormalizer, term: Moment | Covariance) -> Expr:
    """Return the normal form of `term`. Raises UnsupportedTermError if the distributions do not determine it."""
    operands = (term.left, term.right) if isinstance(term, Covariance) else (term.body, term.body)
    symbols = get_free_symbols(*operands)
    variables = [distribution.variable for distribution in term.distributions]
    distributions = [d for d in term.distributions if any(symbol.name == d.variable.name for symbol in symbols)]
    if any(Trait.RANDOM in symbol.traits and symbol not in variables for symbol in symbols):
        raise UnsupportedTermError  # a name defined in terms of a random variable
    for d in distributions:
        if is_complex(d.variable) or depends_on(d.mean, variables) or depends_on(d.covariance, variables):
            raise UnsupportedTermError
    expectation = _Expectation(normalizer, distributions)
    left, right = map(normalizer.normalize, operands)
    if isinstance(term, Moment) and term.kind == "E":
        return expectation.compute_mean(left)
    left, right = left - expectation.compute_mean(left), right - expectation.compute_mean(right)
    return expectation.compute_mean(normalizer.multiply(left, normalizer.transpose(right)))


def normalize_row_sum(normalizer: AlgebraicNormalizer, term: Sum) -> Expr | None:
    """Return the normal form of a sum that is quadratic in rows, as Σ xᵢxᵢᵀ = XᵀX is, or else None.

    Row i of X is Xᵀeᵢ, and Σ eᵢeᵢᵀ = I, so the sum is an expectation over a vector with mean 0 and covariance I.
    With a weight wᵢ, the covariance is diag(w).
    """
    elements = [e for e in term.body.find_all(Element) if term.index in e.indices]
    if all(is_scalar(e) and isinstance(e.base, Symbol) for e in elements):
        return None
    unit = Symbol(f"#{term.index.name}", Shape(size := get_shape(elements[0].base).rows, 1))
    if get_index_bounds(size) != (term.lower, term.upper):
        return None
    rows: dict[Term, Term] = {
        e: Mul((e.base.T, unit)) for e in elements if len(e.indices) == 1 and get_shape(e.base).rows == size
    }
    diagonals: dict[Term, Term] = {
        e: Mul((unit.T, e.base, unit))
        for e in elements
        if e.indices == (term.index,) * 2 and get_shape(e.base) == (size, size)
    }
    factors = get_factors(term.body)
    weights = [factor for factor in factors if is_scalar(factor) and depends_on(factor, [term.index])]
    candidates: list[tuple[Term, Term]] = [(term.body, Identity(size))]
    candidates += [
        (make_product(replace_first(factors, w)), Call("diag", Array(w, (term.index,), unit.shape))) for w in weights
    ]
    for summand, covariance in candidates:
        if depends_on(body := substitute(summand, {**rows, **diagonals}), [term.index]):
            continue
        with suppress(UnsupportedTermError):
            if normalizer.is_zero(normalizer.normalize(substitute(body, {unit: TWO * unit}) - make_number(4) * body)):
                expectation = _Expectation(normalizer, [Distribution(unit, ZERO, covariance)])
                return expectation.compute_mean(normalizer.normalize(body))
    return None


class _Expectation:
    def __init__(self, normalizer: AlgebraicNormalizer, distributions: Sequence[Distribution]) -> None:
        self.normalizer = normalizer
        self.distributions = {distribution.variable.name: distribution for distribution in distributions}

    def compute_mean(self, expr: Expr) -> Expr:
        """Return the expectation of the normal form `expr`."""
        terms = self.normalizer.get_coefficients(expr).items()
        return sp.Add(*(self._compute_monomial(m, word) for word, c in terms for m in sp.Add.make_args(c)))

    def _compute_monomial(self, monomial: Expr, word: Word) -> Expr:
        normalizer = self.normalizer
        constant, inner_products, entries, sum_limits = self._split_monomial(monomial)
        names = [factor.name for factor in word + inner_products if self._is_random_name(factor.name)]
        for name, degree in Counter([*names, *(name for name, _ in entries)]).items():
            distribution = self.distributions.get(name)
            if not distribution or degree > (MAX_NORMAL_DEGREE if distribution.is_normal else 2):
                raise UnsupportedTermError
        for name, index in entries:
            if name in names:  # uᵢ = eᵢᵀu
                variable = self.distributions[name].variable
                unit = normalizer.make_free_unit_vector(index, variable.shape.rows)
                inner_products += (unit.T, normalizer.factors[normalizer.make_factor(variable)])
        pairings = self._pair_entries([entry for entry in entries if entry[0] not in names])
        scalar = normalize_multisum(constant * pairings, sum_limits)
        if (k := self._find_variable(word)) is None:
            return scalar * self._pair_factors(inner_products) * normalizer.word_to_expr(word)
        k += word[k].shape.columns == 1  # a 1×1 word fits after a column or before a row
        return scalar * self._pair_factors(word[:k] + inner_products + word[k:])

    def _split_monomial(self, monomial: Expr) -> tuple[Expr, Word, list[RandomEntry], list[Expr]]:
        """Return the constant factor, the random 1×1 words concatenated, the random entries and their sums' limits."""
        pending, constants, entries, sum_limits = list(sp.Mul.make_args(monomial)), [], [], []
        inner_products: Word = ()
        while pending:
            base, power = (factor := pending.pop()).as_base_exp()
            if not self._is_random(factor):
                constants.append(factor)
            elif not (power.is_Integer and 0 < power <= MAX_NORMAL_DEGREE):
                raise UnsupportedTermError
            elif isinstance(base, MultiSum):
                for body, limits in (base.instantiate() for _ in range(power)):
                    pending += sp.Mul.make_args(body)
                    sum_limits += limits
            elif cycle := self.normalizer.trace_words.get(base):
                k = next((k for k, f in enumerate(cycle) if f.shape.rows == 1), 0)
                inner_products += (cycle[k:] + cycle[:k]) * int(power)
            elif (leaf := self.normalizer.get_scalar_leaf(base)).name in self.distributions and not leaf.is_call:
                entries += [(leaf.name, base.args[0] if base.args else sp.S.One)] * int(power)
            else:
                raise UnsupportedTermError
        return sp.Mul(*constants), inner_products, entries, sum_limits

    def _pair_entries(self, entries: list[RandomEntry]) -> Expr:
        if not entries:
            return sp.S.One
        (name, i), *rest = entries
        distribution, get_entry = self.distributions[name], self.normalizer.normalize_entry
        pairings = (
            get_entry(distribution.covariance, i, j) * self._pair_entries(rest[:k] + rest[k + 1 :])
            for k, (other, j) in enumerate(rest)
            if other == name
        )
        return sp.Add(get_entry(distribution.mean, i, sp.S.One) * self._pair_entries(rest), *pairings)

    def _pair_factors(self, word: Word) -> Expr:
        normalizer = self.normalizer
        if (k := self._find_variable(word)) is None:
            return normalizer.reduce_word(word)
        distribution = self.distributions[word[k].name]
        mean = normalizer.apply_involution(normalizer.normalize(distribution.mean), word[k].transposed, False)
        covariance = normalizer.normalize(distribution.covariance)
        summands = [normalizer.multiply_between(word[:k], mean, word[k + 1 :])]
        for j in (j for j in range(k + 1, len(word)) if word[j].name == word[k].name):
            before, between, after = word[:k], word[k + 1 : j], word[j + 1 :]
            match word[k].transposed, word[j].transposed:
                case True, False:  # uᵀMu
                    scalar = normalizer.trace(normalizer.multiply_between(between, covariance, ()), word[j].shape.rows)
                    summands.append(scalar * normalizer.word_to_expr(before + after))
                case False, True:  # u m uᵀ, with m a scalar
                    scalar = normalizer.trace_word(between, 1)
                    summands.append(scalar * normalizer.multiply_between(before, covariance, after))
                case False, False:  # u (mᵀu) = u uᵀm
                    summands.append(normalizer.multiply_between(before, covariance, transpose_word(between) + after))
                case True, True:  # (uᵀm) uᵀ = mᵀu uᵀ
                    summands.append(normalizer.multiply_between(before + transpose_word(between), covariance, after))
        return self.compute_mean(normalizer.reduce(sp.Add(*summands)))

    def _find_variable(self, word: Word) -> int | None:
        return next((k for k, factor in enumerate(word) if factor.name in self.distributions), None)

    def _is_random(self, expr: Expr) -> bool:
        return any(map(self._is_random_leaf, expr.atoms(sp.Symbol, AppliedUndef)))

    def _is_random_leaf(self, leaf: Expr) -> bool:
        normalizer = self.normalizer
        if leaf in normalizer.determinants:
            return self._is_random(normalizer.determinants[leaf][0])
        if leaf in normalizer.trace_words:
            return any(self._is_random_name(factor.name) for factor in normalizer.trace_words[leaf])
        return self._is_random_name((normalizer.factors.get(leaf) or normalizer.get_scalar_leaf(leaf)).name)

    def _is_random_name(self, name: str) -> bool:
        if name in self.normalizer.inverted_matrices:
            return self._is_random(self.normalizer.inverted_matrices[name])
        if name in self.normalizer.opaque:
            return any(symbol.name in self.distributions for symbol in get_free_symbols(self.normalizer.opaque[name]))
        return name in self.distributions
