"""Derivatives of normal forms, for proofs. The rules that produce displayed steps are in `rules`."""

from collections.abc import Callable
from typing import override

import sympy as sp

from lsqwork.algebra.atoms import Expr, UnsupportedTermError, apply_chain_rule, expand
from lsqwork.algebra.moments import normalize_moment, normalize_row_sum
from lsqwork.algebra.noncommutative import MatrixFactor, Word, combine_linearly, transpose_word
from lsqwork.algebra.normal_form import AlgebraicNormalizer, ScalarLeaf
from lsqwork.terms import (
    Covariance,
    Derivative,
    Differential,
    Element,
    Moment,
    Sum,
    Symbol,
    Term,
    Trait,
    depends_on,
    is_scalar,
)


class Normalizer(AlgebraicNormalizer):
    """Computes the normal form of any term, including derivatives, differentials and moments."""

    @override
    def _normalize_uncached(self, term: Term) -> Expr:
        match term:
            case Derivative(body, variable):
                return _compute_derivative(self, self.normalize(body), variable)
            case Differential(body, Symbol() as variable):
                return _compute_differential(self, self.normalize(body), variable)
            case Moment() | Covariance():
                return normalize_moment(self, term)
            case Sum() if (total := normalize_row_sum(self, term)) is not None:
                return total
        return super()._normalize_uncached(term)


def _linearize_expression(
    normalizer: AlgebraicNormalizer,
    expr: Expr,
    variable: Symbol,
    differentiate_entry: Callable[[Expr], Expr],
    get_matrix_delta: Callable[[], Expr],
) -> Expr:
    """Return the differential of `expr`, given that of `variable` as a matrix and that of each of its elements."""
    if variable.traits & {Trait.ORTHONORMAL, Trait.TRIANGULAR, Trait.SIZE, Trait.INDEX}:
        raise UnsupportedTermError

    def check_not_opaque(name: str) -> None:
        if name in normalizer.opaque and depends_on(normalizer.opaque[name], [variable]):
            raise UnsupportedTermError

    def differentiate_factor(factor: MatrixFactor) -> Expr:
        check_not_opaque(factor.name)
        if factor.name in normalizer.inverted_matrices:
            inner = normalizer.get_inverted_matrix(factor)
            return -factor.symbol * differentiate_matrix(inner) * factor.symbol
        if factor.name != variable.name:
            return sp.S.Zero
        return normalizer.apply_involution(get_matrix_delta(), factor.transposed, factor.conjugated)

    def differentiate_word(word: Word) -> Expr:
        deltas = [(k, delta) for k, delta in enumerate(map(differentiate_factor, word)) if delta is not sp.S.Zero]
        return sp.Add(*(normalizer.multiply_between(word[:k], delta, word[k + 1 :]) for k, delta in deltas))

    def differentiate_leaf(leaf: Expr) -> Expr:
        if word := normalizer.trace_words.get(leaf):
            return normalizer.trace(differentiate_word(word), word[0].shape.rows)
        if leaf in normalizer.determinants:
            matrix, size = normalizer.determinants[leaf]
            delta = differentiate_matrix(matrix)
            return delta and leaf * normalizer.trace(normalizer.invert_matrix(matrix, size) * delta, size)
        source = normalizer.get_scalar_leaf(leaf)
        check_not_opaque(source.name)
        if source.is_call and any(apply_chain_rule(argument, differentiate_leaf) != 0 for argument in leaf.args):
            raise UnsupportedTermError
        return differentiate_entry(leaf) if source.name == variable.name and not source.is_call else sp.S.Zero

    def differentiate_matrix(matrix: Expr) -> Expr:
        if matrix.is_commutative:
            return apply_chain_rule(matrix, differentiate_leaf)
        terms = normalizer.get_coefficients(matrix).items()
        deltas = ((apply_chain_rule(c, differentiate_leaf), w) for w, c in terms)
        by_coefficients = [(delta, normalizer.word_to_expr(w)) for delta, w in deltas if delta != 0]
        return normalizer.reduce(combine_linearly([*by_coefficients, *((c, differentiate_word(w)) for w, c in terms)]))

    return differentiate_matrix(expr)


def _make_differential_symbol(variable: Symbol) -> Symbol:
    return variable.replace(name=f"δ{variable.name}", traits=variable.traits - {Trait.POSITIVE, Trait.NONNEGATIVE})


def _compute_differential(normalizer: AlgebraicNormalizer, expr: Expr, variable: Symbol) -> Expr:
    delta = _make_differential_symbol(variable)

    def differentiate_entry(leaf: Expr) -> Expr:
        if leaf.args and delta.traits & {Trait.SYMMETRIC, Trait.HERMITIAN}:
            raise UnsupportedTermError
        component = normalizer.get_scalar_leaf(leaf).component
        return normalizer.make_scalar(Symbol(delta.name), ScalarLeaf(delta.name, component), *leaf.args)

    return _linearize_expression(normalizer, expr, variable, differentiate_entry, lambda: normalizer.make_factor(delta))


def _compute_derivative(normalizer: AlgebraicNormalizer, expr: Expr, variable: Term) -> Expr:
    symbol, indices = (variable.base, variable.indices) if isinstance(variable, Element) else (variable, ())
    if not isinstance(symbol, Symbol) or symbol.traits & {Trait.HERMITIAN, Trait.DIAGONAL}:
        raise UnsupportedTermError
    if not is_scalar(variable):
        if indices:
            raise UnsupportedTermError
        return _compute_gradient(normalizer, expr, symbol)
    sizes = symbol.shape.axes

    def differentiate_entry(leaf: Expr) -> Expr:
        return sp.Mul(*map(normalizer.make_delta, leaf.args, map(normalizer.normalize, indices), sizes))

    def get_matrix_delta() -> Expr:
        """Return eᵢ, eᵢᵀ or eᵢeⱼᵀ."""
        units = [*map(normalizer.make_free_unit_vector, map(normalizer.normalize, indices), sizes)]
        if symbol.shape.columns != 1:
            units[-1] = units[-1].T
        return normalizer.word_to_expr(tuple(units))

    if symbol.traits & {Trait.SYMMETRIC, Trait.COMPLEX}:
        raise UnsupportedTermError
    return _linearize_expression(normalizer, expr, symbol, differentiate_entry, get_matrix_delta)


def _compute_gradient(normalizer: AlgebraicNormalizer, expr: Expr, variable: Symbol) -> Expr:
    """Extract G from df = tr(dXᵀ G). For complex X, G is twice the coefficient of dX†."""
    name, is_complex_variable = _make_differential_symbol(variable).name, Trait.COMPLEX in variable.traits
    summands = []
    for term in sp.Add.make_args(expand(_compute_differential(normalizer, expr, variable))):
        atoms = [a for a in term.free_symbols if any(f.name == name for f in normalizer.trace_words.get(a, ()))]
        if term == 0:
            continue
        if len(atoms) != 1 or atoms[0] not in (factors := sp.Mul.make_args(term)):
            raise UnsupportedTermError
        word = normalizer.trace_words[atoms[0]]
        [delta] = (factor for factor in word if factor.name == name)
        word = word if delta.transposed else transpose_word(word)
        k = [factor.name for factor in word].index(name)
        if delta.conjugated == is_complex_variable:
            coefficient = sp.Mul(*(f for f in factors if f != atoms[0]), *[2] * is_complex_variable)
            summands.append((coefficient, normalizer.reduce_word(word[k + 1 :] + word[:k])))
    gradient = combine_linearly(summands)
    return (gradient + normalizer.transpose(gradient)) / 2 if Trait.SYMMETRIC in variable.traits else gradient
