"""Matrices of symbolic size, as linear combinations of words (products) of noncommuting SymPy symbols.

Transposes are distributed over the factors. A trace or a 1×1 word is a commutative atom, invariant under rotation and
transposition. Adjacent diagonal factors commute, so they are kept sorted.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple

import sympy as sp

from lsqwork import limits
from lsqwork.algebra.atoms import OPERATION_COST, Expr, UnsupportedTermError, clear_denominators, expand
from lsqwork.budget import consume_budget
from lsqwork.terms import (
    ONE,
    Dimension,
    Shape,
    Symbol,
    Trait,
    get_index_bounds,
    get_length,
    get_rational_value,
    get_summands,
)

INVOLUTIONS = [(False, False), (True, False), (True, True), (False, True)]  # as (transposed, conjugated)


class MatrixFactor(NamedTuple):
    name: str
    shape: Shape
    traits: frozenset[Trait]
    transposed: bool = False
    conjugated: bool = False

    @property
    def symbol(self) -> Expr:
        return _make_factor_symbol(self)

    @property
    def is_diagonal(self) -> bool:
        """Whether this is a real square diagonal matrix."""
        return Trait.DIAGONAL in self.traits and Trait.COMPLEX not in self.traits and self.shape.is_square

    @property
    def T(self) -> MatrixFactor:
        return self.apply_involution(True, False)

    @property
    def H(self) -> MatrixFactor:
        """The conjugate transpose."""
        return self.apply_involution(True, True)

    def apply_involution(self, transpose: bool, conjugate: bool) -> MatrixFactor:
        transposed, conjugated = self.transposed != transpose, self.conjugated != conjugate
        if Trait.HERMITIAN in self.traits:
            transposed, conjugated = transposed != conjugated, False
        shape = Shape(self.shape.columns, self.shape.rows) if transpose else self.shape
        transposed &= Trait.SYMMETRIC not in self.traits
        conjugated &= Trait.COMPLEX in self.traits
        return MatrixFactor(self.name, shape, self.traits, transposed, conjugated)


@lru_cache(1024)
def _make_factor_symbol(factor: MatrixFactor) -> Expr:
    """The symbol includes the declaration, because a derivation can redeclare a name."""
    suffix = "'" * factor.transposed + "*" * factor.conjugated
    return sp.Symbol(f"{factor.name}{suffix}:{factor.shape}{sorted(map(str, factor.traits))}", commutative=False)


type Word = tuple[MatrixFactor, ...]


@lru_cache(4096)
def _apply_word_involution(word: Word, transpose: bool, conjugate: bool) -> Word:
    return tuple(factor.apply_involution(transpose, conjugate) for factor in (word[::-1] if transpose else word))


def transpose_word(word: Word) -> Word:
    return _apply_word_involution(word, True, False)


def adjoint_word(word: Word) -> Word:
    return _apply_word_involution(word, True, True)


@lru_cache(4096)
def _sort_diagonals(word: Word) -> Word:
    runs = groupby(word, lambda factor: factor.is_diagonal)
    return tuple(*(sorted(run, key=lambda factor: factor.name) if is_diagonal else run) for is_diagonal, run in runs)


def _sort_cyclic_diagonals(word: Word) -> Word:
    k = next((k for k, factor in enumerate(word) if not factor.is_diagonal), 0)
    return _sort_diagonals(word[k:] + word[:k])


def _multiply_coefficient(c: Expr, u: Expr) -> Expr:
    """Return c·u. Most coefficients are 1, which SymPy is slow to detect."""
    return u if c is sp.S.One else c if u is sp.S.One else c * u


def combine_linearly(terms: Iterable[tuple[Expr, Expr]]) -> Expr:
    """Return Σ c·u over the pairs (c, u) in `terms`."""
    summands = [_multiply_coefficient(c, u) for c, u in terms]
    return summands[0] if len(summands) == 1 else sp.Add(*summands)


def get_word_sort_key(word: Word) -> tuple[int, list[tuple[str, bool, bool]]]:
    return len(word), [(factor.name, factor.transposed, factor.conjugated) for factor in word]


@lru_cache(1024)
def _canonicalize_trace(word: Word) -> tuple[Expr, Word]:
    """Return the atom for tr(`word`), and the smallest rotation of `word` or its transpose, which names it."""
    cycles = map(_sort_cyclic_diagonals, (word, transpose_word(word)))
    canonical = min((w[k:] + w[:k] for w in cycles for k in range(len(w))), key=get_word_sort_key)
    is_real = not any(Trait.COMPLEX in factor.traits for factor in word)
    return sp.Symbol(f"tr({' '.join(factor.symbol.name for factor in canonical)})", real=is_real or None), canonical


def size_to_sympy(size: Dimension) -> Expr:
    summands = get_summands(get_length(size))
    names = (sp.Symbol(term.name, positive=True, integer=True) for term in summands if isinstance(term, Symbol))
    return sp.Add(*names, *filter(None, map(get_rational_value, summands)))


def get_sympy_bounds(size: Dimension) -> tuple[Expr, Expr]:
    """Return the first and the last index along `size`."""
    first = sp.S.One if get_index_bounds(size)[0] == ONE else sp.S.Zero
    return first, first + size_to_sympy(size) - 1


class WordAlgebra:
    """The factors, trace atoms and rewrite rules of one proof."""

    def __init__(self) -> None:
        self.factors: dict[Expr, MatrixFactor] = {}
        self.trace_words: dict[Expr, Word] = {}
        self.rules: dict[Word, Expr] = {}
        self.critical_pairs: set[Expr] = set()  # differences between two rewrites of one trace; each is zero
        self.budget = limits.EXPANSION
        self._expr_cache: dict[Word, Expr] = {}
        self._coefficient_cache: dict[Expr, dict[Word, Expr]] = {}

    def make_factor(self, declaration: Symbol) -> Expr:
        factor = MatrixFactor(declaration.name, declaration.shape, declaration.traits)
        if Trait.ORTHONORMAL in declaration.traits:
            adjoint = factor.H
            self.add_rule((adjoint, factor), sp.S.One)
            if declaration.shape.is_square:
                self.add_rule((factor, adjoint), sp.S.One)
        return self.factor_to_expr(factor)

    def word_to_expr(self, word: Word) -> Expr:
        if (word := _sort_diagonals(word)) not in self._expr_cache:
            consume_budget(OPERATION_COST * len(word) // 4)
            self.factors |= {factor.symbol: factor for factor in word}
            has_powers = any(first == second for first, second in pairwise(word))
            self._expr_cache[word] = expr = sp.Mul(*(factor.symbol for factor in word), evaluate=has_powers)
            self._coefficient_cache[expr] = {word: sp.S.One}
        return self._expr_cache[word]

    def factor_to_expr(self, factor: MatrixFactor) -> Expr:
        return self.word_to_expr((factor,))

    def multiply_between(self, before: Word, matrix: Expr, after: Word) -> Expr:
        return combine_linearly(
            (c, self.word_to_expr(before + word + after)) for word, c in self.get_coefficients(matrix).items()
        )

    def get_coefficients(self, matrix: Expr) -> dict[Word, Expr]:
        """Return the coefficient of each word in `matrix`."""
        if matrix.is_commutative:
            return {(): scalar} if (scalar := expand(matrix)) != 0 else {}
        if matrix not in self._coefficient_cache:
            coefficients: dict[Word, Expr] = {}
            for term in sp.Add.make_args(expand(matrix)):
                scalars, powers = term.args_cnc()
                bases = (power.as_base_exp() for power in powers)
                word = tuple(self.factors[base] for base, count in bases for _ in range(count))
                coefficients[word] = coefficients[word] + sp.Mul(*scalars) if word in coefficients else sp.Mul(*scalars)
            self._coefficient_cache[matrix] = {word: c for word, c in coefficients.items() if c != 0}
        return self._coefficient_cache[matrix]

    def multiply(self, *matrices: Expr) -> Expr:
        """Return the reduced product of `matrices`."""
        product: Expr = matrices[0] if matrices else sp.S.One
        for matrix in matrices[1:]:
            left, right = self.get_coefficients(product), self.get_coefficients(matrix)
            pairs = [(u + v, _multiply_coefficient(a, b)) for u, a in left.items() for v, b in right.items()]
            consume_budget(OPERATION_COST * len(pairs))
            product = combine_linearly((coefficient, self.reduce_word(word)) for word, coefficient in pairs)
        return product

    def reduce(self, matrix: Expr) -> Expr:
        """Replace each 1×1 subword with an atom, and apply all rewrite rules."""
        if matrix.is_commutative:
            return matrix
        return combine_linearly((c, self.reduce_word(word)) for word, c in self.get_coefficients(matrix).items())

    def reduce_word(self, word: Word) -> Expr:
        start, word = None, _sort_diagonals(word)
        for k, factor in enumerate(word):
            start = k if factor.shape.rows == 1 else start
            if factor.shape.columns == 1 and start is not None:
                scalar = self.trace_word(word[start : k + 1], 1)
                return _multiply_coefficient(scalar, self.reduce_word(word[:start] + word[k + 1 :]))
        rewritten = next(self._iter_rewrites(word), None)
        return self.word_to_expr(word) if rewritten is None else self.reduce(rewritten)

    def _iter_rewrites(self, word: Word, position_count: int | None = None) -> Iterator[Expr]:
        for k in range(len(word) if position_count is None else position_count):
            for pattern, replacement in list(self.rules.items()):
                if word[k : k + len(pattern)] == pattern:
                    self.budget -= 1 + len(word) ** 2 // 16
                    if self.budget < 0:
                        raise UnsupportedTermError
                    yield self.multiply_between(word[:k], replacement, word[k + len(pattern) :])

    def add_rule(self, pattern: Word, replacement: Expr) -> None:
        for involution in INVOLUTIONS:
            image = _sort_diagonals(_apply_word_involution(pattern, *involution))
            if image not in self.rules and image not in self.get_coefficients(replacement):  # not B → Bᵀ → B
                self.rules[image] = self.apply_involution(replacement, *involution)

    def transpose(self, matrix: Expr) -> Expr:
        return self.apply_involution(matrix, True, False)

    def adjoint(self, matrix: Expr) -> Expr:
        return self.apply_involution(matrix, True, True)

    def conjugate(self, matrix: Expr) -> Expr:
        return self.apply_involution(matrix, False, True)

    def apply_involution(self, matrix: Expr, transpose: bool, conjugate: bool) -> Expr:
        """Return the transpose of `matrix`, its conjugate, or both."""
        if matrix.is_commutative:
            return self._conjugate_scalar(matrix) if conjugate else matrix
        terms = self.get_coefficients(matrix).items()
        words = ((c, _apply_word_involution(word, transpose, conjugate)) for word, c in terms)
        return combine_linearly((self.apply_involution(c, False, conjugate), self.word_to_expr(w)) for c, w in words)

    def _conjugate_scalar(self, scalar: Expr) -> Expr:
        atoms = scalar.free_symbols & self.trace_words.keys()
        conjugates = {a: self._make_trace_atom(_apply_word_involution(self.trace_words[a], False, True)) for a in atoms}
        return scalar.xreplace({sp.I: -sp.I} | conjugates)

    def trace(self, matrix: Expr, size: Dimension) -> Expr:
        return combine_linearly((c, self.trace_word(word, size)) for word, c in self.get_coefficients(matrix).items())

    def trace_word(self, word: Word, size: Dimension) -> Expr:
        if not word:
            return size_to_sympy(size)
        word = _sort_cyclic_diagonals(word)
        starts = [k for k, factor in enumerate(word) if factor.shape.rows == 1]
        if len(starts) > 1:
            bounds = pairwise([*starts, starts[0] + len(word)])
            return sp.Mul(*(self.trace_word((word + word)[start:end], 1) for start, end in bounds))
        rotations = [word[k:] + word[:k] for k in range(len(word))]
        results = [(rewritten, w[0].shape.rows) for w in rotations for rewritten in self._iter_rewrites(w, 1)]
        if not results:
            return self._make_trace_atom(word)
        first, *others = (self.trace(*result) for result in results[:2])
        self.critical_pairs |= {expand(first - other) for other in others} - {0}
        return first

    def _make_trace_atom(self, word: Word) -> Expr:
        consume_budget(len(word) ** 2)
        atom, canonical = _canonicalize_trace(word)
        self.trace_words[atom] = canonical
        return atom

    def reduce_again(self, expr: Expr) -> Expr:
        """Reduce `expr`, including its trace atoms, after rules have been added."""
        atoms = {a: self.trace_words[a] for a in expr.free_symbols & self.trace_words.keys()}
        return self.reduce(expr.xreplace({a: self.trace_word(word, word[0].shape.rows) for a, word in atoms.items()}))

    def is_diagonal(self, matrix: Expr) -> bool:
        return all(factor.is_diagonal for word in self.get_coefficients(matrix) for factor in word)

    def is_zero(self, expr: Expr) -> bool:
        return all(clear_denominators(coefficient) == 0 for coefficient in self.get_coefficients(expr).values())
