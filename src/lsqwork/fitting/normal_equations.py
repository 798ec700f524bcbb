"""Exact linear algebra on normal equations, singular ones included."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from flint import arb_mat, ctx, fmpq, fmpq_mat, nmod_mat
from msgspec import Struct

from lsqwork.fitting.floating_point import scale_matrix, to_float_array, to_floats
from lsqwork.numeric import Value
from lsqwork.numeric.conversions import PRECISION_BITS, RELATIVE_TOLERANCE, Real

MAX_EXACT_INVERSE = 12  # beyond this size, a certified inverse is much faster than an exact one
_PRIME = 2**61 - 1


def make_column_vector(values: Sequence[fmpq]) -> fmpq_mat:
    return fmpq_mat(len(values), 1, list(values))


def make_diagonal_matrix(values: Sequence[fmpq | int]) -> fmpq_mat:
    result = fmpq_mat(len(values), len(values))
    for j, value in enumerate(values):
        result[j, j] = value
    return result


def get_submatrix(matrix: fmpq_mat, rows: Sequence[int], columns: Sequence[int]) -> fmpq_mat:
    if list(rows) == list(range(matrix.nrows())) and list(columns) == list(range(matrix.ncols())):
        return fmpq_mat(matrix)
    return fmpq_mat(len(rows), len(columns), [matrix[i, j] for i in rows for j in columns])


def to_object_array(matrix: fmpq_mat | arb_mat | list[Real]) -> Value:
    """Convert to the evaluator's 2-D object array. A list becomes a column."""
    return np.array([[entry] for entry in matrix] if isinstance(matrix, list) else matrix.tolist(), dtype=object)


def dot(left: Iterable[Real], right: Iterable[Real]) -> Real:
    return sum((a * b for a, b in zip(left, right)), fmpq(0))


class NormalEquations(Struct, frozen=True, dict=True):
    """G w = c, for a positive semidefinite G and any c in its column space.

    If G was computed from rounded values such as logarithms, it is not `exact`, and a column that differs
    from a combination of the others only by rounding error counts as dependent.
    """

    matrix: fmpq_mat
    exact: bool = True

    @property
    def size(self) -> int:
        return self.matrix.nrows()

    @cached_property
    def basis(self) -> list[int]:
        """The indices of the columns that are independent of those before them."""
        if self.exact:
            integers, _ = self.matrix.numer_denom()
            if nmod_mat(integers, _PRIME).rank() == self.size:  # a lower bound on the rank, and much faster
                return list(range(self.size))
            reduced, _, rank = integers.rref()
            return [next(j for j in range(i, self.size) if reduced[i, j]) for i in range(rank)]
        basis: list[int] = []
        with ctx.workprec(4 * PRECISION_BITS + 16 * self.size):
            schur = arb_mat(self.matrix)
            for j in range(self.size):
                if schur[j, j] > RELATIVE_TOLERANCE**2 * self.matrix[j, j]:
                    basis.append(j)
                    pivot = arb_mat([[schur[i, j]] for i in range(self.size)])
                    schur = (schur - pivot * pivot.transpose() / schur[j, j]).mid()
        return basis

    @property
    def rank(self) -> int:
        return len(self.basis)

    @cached_property
    def _basis_matrix(self) -> fmpq_mat:
        return get_submatrix(self.matrix, self.basis, self.basis)

    def solve_on_basis(self, right: Sequence[fmpq]) -> list[fmpq]:
        """Return the solution that is zero at the dependent columns."""
        result = dict(
            zip(self.basis, self._basis_matrix.solve(make_column_vector([right[j] for j in self.basis])).entries())
        )
        return [result.get(j, fmpq(0)) for j in range(self.size)]

    @cached_property
    def null_vectors(self) -> dict[int, list[fmpq]]:
        """For each dependent column j, the null vector of G whose entry j is 1."""
        result = {}
        for j in sorted(set(range(self.size)) - set(self.basis)):
            combination = self.solve_on_basis([self.matrix[i, j] for i in range(self.size)])
            result[j] = [-value for value in self.remove_rounding_error(combination, self.matrix[j, j])]
            result[j][j] = fmpq(1)
        return result

    def solve(self, right: Sequence[fmpq]) -> list[fmpq]:
        """Return the minimum-norm solution."""
        basic = self.solve_on_basis(right)
        if not self.null_vectors:
            return basic
        null = fmpq_mat(list(self.null_vectors.values()))
        null_component = null.transpose() * (null * null.transpose()).solve(null * make_column_vector(basic))
        return (make_column_vector(basic) - null_component).entries()

    def remove_rounding_error(self, w: Sequence[fmpq], squared_length: fmpq) -> list[fmpq]:
        """Zero each coefficient whose contribution to a vector of `squared_length` is only rounding error."""
        if self.exact:
            return list(w)
        threshold = RELATIVE_TOLERANCE**2 * squared_length
        return [v if v * v * self.matrix[j, j] >= threshold else fmpq(0) for j, v in enumerate(w)]

    def is_estimable(self, row: Sequence[fmpq]) -> bool:
        """Whether every solution has the same inner product with `row`."""
        tolerance = 0 if self.exact else RELATIVE_TOLERANCE
        return all(
            abs(dot(row, null)) <= tolerance * dot(map(abs, row), map(abs, null)) for null in self.null_vectors.values()
        )

    def compute_inverse_form(self, row: Sequence[fmpq]) -> fmpq:
        """Return φᵀG⁻¹φ for an estimable row φ."""
        return dot(row, self.solve_on_basis(row))

    def estimate_inverse_diagonal(self) -> Value:
        """Return the diagonal of `inverse` as floats, each within about 1%."""
        if self.rank > MAX_EXACT_INVERSE and (scaled := scale_matrix(to_float_array(self._basis_matrix))):
            return np.linalg.inv(scaled.matrix).diagonal() / scaled.scales**2
        return to_floats(self.inverse[j, j] for j in range(self.rank))

    @cached_property
    def inverse(self) -> fmpq_mat | arb_mat:
        """The inverse of G on its independent columns, exact or with certified digits."""
        if self.rank <= MAX_EXACT_INVERSE:
            return self._basis_matrix.inv()
        bits = PRECISION_BITS * 3 // 2
        while True:
            with ctx.workprec(bits):
                result = arb_mat(self._basis_matrix).inv(nonstop=True)
            if all(result[j, j].rel_accuracy_bits() > PRECISION_BITS for j in range(self.rank)):
                return result
            bits *= 2
