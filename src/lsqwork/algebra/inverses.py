"""Normal forms of inverses and powers.

The inverse of a matrix is a new factor, with rewrite rules that cancel it against that matrix.
"""

import sympy as sp

from lsqwork import limits
from lsqwork.algebra.atoms import Expr, Reciprocal, UnsupportedTermError, expand, factor_fraction, make_square_root
from lsqwork.algebra.exponentials import make_symbolic_power
from lsqwork.algebra.noncommutative import (
    INVOLUTIONS,
    MatrixFactor,
    Word,
    WordAlgebra,
    adjoint_word,
    combine_linearly,
    get_word_sort_key,
)
from lsqwork.terms import Dimension, Shape, Symbol, Trait


class InverseAlgebra(WordAlgebra):
    """A word algebra with inverses. It assumes that whatever it has inverted is invertible."""

    def __init__(self) -> None:
        super().__init__()
        self.inverted_matrices: dict[str, Expr] = {}  # by the name of the factor that is its inverse
        self.inverse_rules: dict[Word, Expr] = {}  # those of `rules` that cancel an inverse
        self.divisors: set[Expr] = set()  # assumed nonzero, because they occur as denominators
        self._inverses: dict[tuple[Expr, Dimension], Expr] = {}

    def invert_scalar(self, scalar: Expr) -> Expr:
        if scalar == 0:
            raise UnsupportedTermError
        constant, numerator_factors, denominator_factors = factor_fraction(scalar)
        self.divisors |= {factor for factor, _ in numerator_factors}
        numerator = sp.Mul(*(factor**power for factor, power in denominator_factors))
        reciprocals = (Reciprocal(f) ** power if f.is_Add else f**-power for f, power in numerator_factors)
        return numerator / constant * sp.Mul(*reciprocals)

    def raise_to_power(self, scalar: Expr, exponent: Expr) -> Expr:
        bits = sum(abs(n.p).bit_length() + n.q.bit_length() for n in scalar.atoms(sp.Rational))
        if exponent.is_Number and abs(exponent) * (1 + bits) > limits.BITS // 40:
            raise UnsupportedTermError
        if exponent.is_Integer:
            return scalar**exponent if exponent >= 0 else self.invert_scalar(scalar) ** -exponent
        if exponent.is_Rational and exponent.q == 2:
            return make_square_root(scalar) ** exponent.p
        return make_symbolic_power(scalar, exponent)

    def is_invertible(self, scalar: Expr) -> bool:
        if scalar.is_Rational or scalar.is_positive or scalar.is_negative:
            return scalar != 0
        constant, numerator_factors, _ = factor_fraction(scalar)
        return constant != 0 and all(factor in self.divisors or factor.is_positive for factor, _ in numerator_factors)

    def invert_matrix(self, matrix: Expr, size: Dimension) -> Expr:
        terms = self.get_coefficients(matrix)
        if not terms:
            raise UnsupportedTermError
        if len(terms) == 1:
            [(word, coefficient)] = terms.items()
            if (simplified := self._invert_word(word, size)) is not None:
                return self.invert_scalar(coefficient) * simplified
            self.invert_scalar(coefficient)
        if similar := self.split_similarity(matrix):
            basis, inner = similar
            column, row = self.factor_to_expr(basis), self.factor_to_expr(basis.H)
            if basis.shape.columns == size:
                return self.multiply(column, self.invert_matrix(inner, size), row)
            if self.is_invertible(shift := terms.get((), sp.S.Zero)):  # on the complement of Q, the matrix is cI
                inverse = self.invert_matrix(inner, basis.shape.columns)
                return self.multiply(column, inverse, row) + self.invert_scalar(shift) * (1 - column * row)
        if (inverse := self.find_inverse(matrix, size)) is not None:
            return inverse
        scale, monic = self._make_monic(matrix)
        return scale * self._create_inverse(monic, size)

    def find_inverse(self, matrix: Expr, size: Dimension) -> Expr | None:
        """Return the inverse of `matrix` if it already has a factor."""
        for involution in INVOLUTIONS:
            scale, monic = self._make_monic(self.apply_involution(matrix, *involution))
            if cached := self._inverses.get((monic, size)):
                return self.apply_involution(scale * cached, *involution)
        return None

    def split_similarity(self, matrix: Expr) -> tuple[MatrixFactor, Expr] | None:
        """Return (Q, M + cI) if `matrix` is QMQ† + cI and Q has orthonormal columns."""
        terms = self.get_coefficients(matrix)
        if not (words := [word for word in terms if word]) or Trait.ORTHONORMAL not in (basis := words[0][0]).traits:
            return None
        if basis.transposed and not basis.shape.is_square:
            return None
        if any(len(word) < 2 or (word[0], word[-1]) != (basis, basis.H) for word in words):
            return None
        return basis, combine_linearly((c, self.word_to_expr(word[1:-1])) for word, c in terms.items())

    def get_inverted_matrix(self, inverse: MatrixFactor) -> Expr:
        """Return the matrix of which the factor `inverse` is the inverse."""
        return self.apply_involution(self.inverted_matrices[inverse.name], inverse.transposed, inverse.conjugated)

    def _invert_word(self, word: Word, size: Dimension) -> Expr | None:
        if not word:
            return sp.S.One
        if len(word) == 1 and (factor := word[0]).name in self.inverted_matrices:
            return self.get_inverted_matrix(factor)
        if len(word) == 1 and Trait.ORTHONORMAL in word[0].traits:
            return self.word_to_expr(adjoint_word(word))
        for k in range(1, len(word)):
            if word[k].shape.rows == size:  # both factors are square, hence invertible
                right, left = (self.invert_matrix(self.word_to_expr(half), size) for half in (word[k:], word[:k]))
                return self.reduce(right * left)
        return None

    def _make_monic(self, matrix: Expr) -> tuple[Expr, Expr]:
        terms = self.get_coefficients(matrix)
        leading = terms[max(terms, key=get_word_sort_key)]
        scale = self.invert_scalar(leading) if self.is_invertible(leading) else sp.S.One
        return scale, expand(scale * matrix)

    def _create_inverse(self, matrix: Expr, size: Dimension) -> Expr:
        traits = {Trait.COMPLEX} if expand(self.conjugate(matrix)) != matrix else set()
        if expand(self.adjoint(matrix)) == matrix:
            traits.add(Trait.HERMITIAN if traits else Trait.SYMMETRIC)
        if self.is_diagonal(matrix):
            traits.add(Trait.DIAGONAL)
        name = f"~{len(self.inverted_matrices)}"
        inverse = self.make_factor(Symbol(name, Shape(size, size), frozenset({*traits, Trait.INVERTIBLE})))
        self.inverted_matrices[name], self._inverses[matrix, size] = matrix, inverse
        for involution in INVOLUTIONS:
            image = self.apply_involution(matrix, *involution)
            factor = self.factors[inverse].apply_involution(*involution)
            terms = self.get_coefficients(image)
            if terms[leading := max(terms, key=get_word_sort_key)] == 1:
                rest, other = image - self.word_to_expr(leading), self.factor_to_expr(factor)
                self.inverse_rules |= {(*leading, factor): 1 - rest * other, (factor, *leading): 1 - other * rest}
        self.rules |= self.inverse_rules
        return inverse
