"""Normal forms of determinants: products, inverses, scale factors, similarity and Sylvester's identity."""

import sympy as sp

from lsqwork.algebra.atoms import Expr, expand
from lsqwork.algebra.blocks import BlockAlgebra
from lsqwork.algebra.noncommutative import Word, adjoint_word, get_word_sort_key, size_to_sympy, transpose_word
from lsqwork.terms import Dimension, Trait


class DeterminantAlgebra(BlockAlgebra):
    """A word algebra with determinants of real matrices. A determinant that cannot be split is an atom."""

    def __init__(self) -> None:
        super().__init__()
        self.determinants: dict[Expr, tuple[Expr, Dimension]] = {}

    def compute_determinant(self, matrix: Expr, size: Dimension) -> Expr:
        terms = self.get_coefficients(matrix)
        if size == 1 or not terms:
            return matrix
        if (similar := self.split_similarity(matrix)) and similar[0].shape.columns == size:
            return self.compute_determinant(similar[1], size)
        word = max(terms, key=get_word_sort_key)
        if len(terms) == 1:
            return self.raise_to_power(terms[word], size_to_sympy(size)) * self._compute_word_determinant(word, size)
        scale = terms[word] if terms[word].is_positive else sp.S.One
        factor, matrix = self.raise_to_power(scale, size_to_sympy(size)), expand(self.invert_scalar(scale) * matrix)
        terms = self.get_coefficients(matrix)
        if terms.keys() == {word, ()} and terms[()].is_positive:  # det(cI + AB) = cⁿ⁻ᵏ det(cI + BA)
            rotations = (w[k:] + w[:k] for w in (word, transpose_word(word)) for k in range(len(word)))
            rotated = min(rotations, key=lambda w: (w[0].shape.rows != 1, get_word_sort_key(w)))
            factor *= self.raise_to_power(terms[()], size_to_sympy(size) - size_to_sympy(rotated[0].shape.rows))
            matrix, size = terms[()] + terms[word] * self.reduce_word(rotated), rotated[0].shape.rows
        return factor * self._make_determinant_atom(matrix, size)

    def _compute_word_determinant(self, word: Word, size: Dimension) -> Expr:
        if k := next((k for k in range(1, len(word)) if word[k].shape.rows == size), None):
            return self._compute_word_determinant(word[:k], size) * self._compute_word_determinant(word[k:], size)
        if len(word) == 1 and word[0].name in self.inverted_matrices:
            return self.invert_scalar(self.compute_determinant(self.inverted_matrices[word[0].name], size))
        return self._make_determinant_atom(self.word_to_expr(word), size)

    def _make_determinant_atom(self, matrix: Expr, size: Dimension) -> Expr:
        if matrix.is_commutative:
            return self.raise_to_power(matrix, size_to_sympy(size))
        matrix = min(expand(matrix), expand(self.transpose(matrix)), key=str)
        atom = sp.Symbol(f"det({matrix}; {size})", real=True, positive=self.is_positive_definite(matrix) or None)
        self.determinants[atom] = (matrix, size)
        return atom

    def is_positive_definite(self, matrix: Expr) -> bool:
        """Whether `matrix` is a positive combination of words BᵀB and BᵀPB, one of which is I or a definite P."""
        terms = self.get_coefficients(matrix)
        return any(len(word) <= 1 for word in terms) and all(
            c.is_positive and word == adjoint_word(word) and self._has_definite_center(word)
            for word, c in terms.items()
        )

    def _has_definite_center(self, word: Word) -> bool:
        if len(word) % 2 == 0:
            return True
        if (center := word[len(word) // 2]).name in self.inverted_matrices:
            return self.is_positive_definite(self.inverted_matrices[center.name])
        return Trait.POSITIVE_DEFINITE in center.traits or (center.is_diagonal and Trait.POSITIVE in center.traits)
