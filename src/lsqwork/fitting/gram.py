"""The Gram matrix of [1 X y]: the sufficient statistic of a fit, additive over blocks of rows."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from flint import fmpq, fmpq_mat, fmpz, fmpz_mat
from msgspec import Struct

from lsqwork.fitting.floating_point import ScaledMatrix, scale_matrix, to_float_array
from lsqwork.fitting.normal_equations import get_submatrix, make_column_vector


class Gram(Struct, frozen=True, dict=True):
    """Weighted sums of products over `n` rows. Index 0 is the column of ones, and the last index is the response."""

    sums: fmpq_mat
    n: int

    def __reduce__(self) -> tuple[object, ...]:
        return _restore_gram, (self.sums.tolist(), self.n)  # fmpq_mat cannot be pickled

    def __add__(self, other: Gram) -> Gram:
        return Gram(self.sums + other.sums, self.n + other.n)

    def __sub__(self, other: Gram) -> Gram:
        return Gram(self.sums - other.sums, self.n - other.n)

    @property
    def p(self) -> int:
        return self.sums.nrows() - 2

    @cached_property
    def xtx(self) -> fmpq_mat:
        return get_submatrix(self.sums, range(1, self.p + 1), range(1, self.p + 1))

    @cached_property
    def float_sums(self) -> Any:
        return to_float_array(self.sums)

    @property
    def float_xtx(self) -> Any:
        return self.float_sums[1:-1, 1:-1]

    @cached_property
    def scaled_xtx(self) -> ScaledMatrix | None:
        """None if XᵀX is singular, or too ill-conditioned for floating point."""
        return scale_matrix(self.float_xtx)

    @cached_property
    def centred(self) -> Gram:
        """The Gram matrix of the deviations from the column means."""
        totals = get_submatrix(self.sums, [0], range(self.p + 2))
        return Gram(self.sums - totals.transpose() * (totals / self.total_weight), self.n)

    @cached_property
    def xty(self) -> list[fmpq]:
        return [self.sums[j + 1, self.p + 1] for j in range(self.p)]

    @property
    def yty(self) -> fmpq:
        return self.sums[self.p + 1, self.p + 1]

    @property
    def total_weight(self) -> fmpq:
        """The sum of the weights, which is n for an unweighted fit."""
        return self.sums[0, 0]

    def sum_column(self, j: int) -> fmpq:
        """Return the sum of column j of X; column p is the response."""
        return self.sums[0, j + 1]

    def compute_mean(self, j: int) -> fmpq:
        return self.sum_column(j) / self.total_weight

    def sum_centred_products(self, j: int, k: int) -> fmpq:
        """Return the sum of products of the deviations of columns j and k from their means."""
        return self.sums[j + 1, k + 1] - self.sum_column(j) * self.compute_mean(k)

    def sum_products(self, j: int, k: int, centred: bool) -> fmpq:
        return self.sum_centred_products(j, k) if centred else self.sums[j + 1, k + 1]

    def compute_rss(self, w: Sequence[fmpq]) -> fmpq:
        # Over common denominators, only the result needs a greatest common divisor.
        (sums, divisor), (v, scale) = self._integer_sums, make_column_vector([fmpq(0), *w, fmpq(-1)]).numer_denom()
        return fmpq((v.transpose() * (sums * v))[0, 0], divisor * scale**2)

    def compute_residual_products(self, w: Sequence[fmpq]) -> list[fmpq]:
        """Return Xᵀ(y − Xw)."""
        (sums, divisor), (v, scale) = self._integer_sums, make_column_vector([fmpq(0), *w, fmpq(-1)]).numer_denom()
        return [fmpq(-product, divisor * scale) for product in (sums * v).entries()[1:-1]]

    @cached_property
    def _integer_sums(self) -> tuple[fmpz_mat, fmpz]:
        return self.sums.numer_denom()


def _restore_gram(rows: list[list[fmpq]], n: int) -> Gram:
    return Gram(fmpq_mat(rows), n)
