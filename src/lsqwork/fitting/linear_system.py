"""The least-squares solution of Ax = b, for real or complex A of any shape and rank."""

from functools import cached_property

import numpy as np
from flint import arb, fmpq, fmpq_mat
from msgspec import Struct

from lsqwork import limits
from lsqwork.errors import InputError, LimitError
from lsqwork.fitting.normal_equations import NormalEquations, dot, make_column_vector, to_object_array
from lsqwork.fitting.svd import compute_singular_values
from lsqwork.numeric import Complex, Value
from lsqwork.numeric.conversions import RELATIVE_TOLERANCE, Real, get_midpoint
from lsqwork.numeric.scalars import imaginary, real


class LinearSystem(Struct, frozen=True, eq=False, dict=True):
    """Ax = b. Raises InputError if the shapes of `a` and `b` do not match.

    A complex system is solved as a real one of twice the size, with each entry as [[re, −im], [im, re]].
    """

    a: Value
    b: Value
    is_rounded: bool = False  # whether the rational entries only approximate irrational ones

    def __post_init__(self) -> None:
        if self.b.shape != (len(self.a), 1):
            shapes = ["×".join(map(str, side.shape)) for side in (self.a, self.b)]
            raise InputError("fitting.sides", a=shapes[0], b=shapes[1], rows=len(self.a))
        if self.a.shape[1] > limits.COEFFICIENTS:
            raise LimitError("fitting.coefficient-limit", limit=limits.COEFFICIENTS)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (*self.sides, not self.exact)  # arb cannot be pickled

    @cached_property
    def is_complex(self) -> bool:
        return any(isinstance(z, Complex) and z.im != 0 for z in (*self.a.flat, *self.b.flat))

    @cached_property
    def exact(self) -> bool:
        parts = ((z.re, z.im) if isinstance(z, Complex) else (z,) for z in (*self.a.flat, *self.b.flat))
        return not self.is_rounded and not any(isinstance(part, arb) for pair in parts for part in pair)

    def _embed_as_real(self, array: Value) -> fmpq_mat:
        if not self.is_complex:
            return fmpq_mat([[get_midpoint(real(z)) for z in row] for row in array])
        pairs = [[(get_midpoint(real(z)), get_midpoint(imaginary(z))) for z in row] for row in array]
        halves = (lambda re, im: (re, -im), lambda re, im: (im, re))
        return fmpq_mat([[part for z in row for part in half(*z)] for row in pairs for half in halves])

    def _restore_array(self, matrix: fmpq_mat | list[fmpq]) -> Value:
        array = to_object_array(matrix)
        return np.frompyfunc(Complex, 2, 1)(array[::2, ::2], array[1::2, ::2]) if self.is_complex else array

    @cached_property
    def _a(self) -> fmpq_mat:
        return self._embed_as_real(self.a)

    @cached_property
    def _b(self) -> list[fmpq]:
        return [row[0] for row in self._embed_as_real(self.b).tolist()]

    @cached_property
    def _equations(self) -> NormalEquations:
        return NormalEquations(self._a.transpose() * self._a, self.exact)

    @cached_property
    def _right_side(self) -> list[fmpq]:
        return (self._a.transpose() * make_column_vector(self._b)).entries()

    @cached_property
    def _solution(self) -> list[fmpq]:
        return self._equations.remove_rounding_error(self._equations.solve(self._right_side), dot(self._b, self._b))

    @cached_property
    def _residual(self) -> list[fmpq]:
        threshold = 0 if self.exact else RELATIVE_TOLERANCE**2 * dot(self._b, self._b)
        residual = (make_column_vector(self._b) - self._a * make_column_vector(self._solution)).entries()
        return [e if e * e >= threshold else fmpq(0) for e in residual]

    @cached_property
    def sides(self) -> tuple[Value, Value]:
        """A and b as solved: rational, and complex only if some entry is."""
        return self._restore_array(self._a), self._restore_array(self._b)

    @property
    def rank(self) -> int:
        return self._equations.rank // (1 + self.is_complex)

    @property
    def normal_equations(self) -> tuple[Value, Value]:
        """A†A and A†b."""
        return self._restore_array(self._equations.matrix), self._restore_array(self._right_side)

    @property
    def null_vectors(self) -> dict[int, Value]:
        """For each column that depends on earlier columns, a solution of Ax = 0."""
        step = 1 + self.is_complex
        return {j // step: self._restore_array(z) for j, z in self._equations.null_vectors.items() if j % step == 0}

    @property
    def solution(self) -> Value:
        """The minimum-norm least-squares solution."""
        return self._restore_array(self._solution)

    @property
    def projection(self) -> Value:
        return self._restore_array([b - e for b, e in zip(self._b, self._residual)])

    @property
    def residual(self) -> Value:
        return self._restore_array(self._residual)

    @property
    def rss(self) -> fmpq:
        return dot(self._residual, self._residual)

    @cached_property
    def singular_values(self) -> list[Real]:
        """In decreasing order, zeros included. Raises LimitError if A has too many columns."""
        step = 1 + self.is_complex  # the real embedding repeats each value
        return compute_singular_values(self._equations.matrix, step * self.rank, step * min(self.a.shape))[::step]

    def restrict_to_basis(self) -> tuple[list[list[fmpq]], list[fmpq], list[fmpq]]:
        """Return A, b and the solution of the real system restricted to its independent columns."""
        basis, basic = self._equations.basis, self._equations.solve_on_basis(self._right_side)
        return [[row[j] for j in basis] for row in self._a.tolist()], self._b, [basic[j] for j in basis]
