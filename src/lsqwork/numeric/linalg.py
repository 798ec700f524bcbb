"""Exact linear algebra on NumPy arrays of objects."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat

from lsqwork.budget import consume_budget
from lsqwork.numeric.scalars import Dual, Scalar, Undefined, conjugate, imaginary, is_nonzero, real, reciprocal, sign
from lsqwork.terms import Trait

Value = Any  # a Scalar, or a two-dimensional array of them
type Values = Mapping[str, Value]
_UNIT_SCALE = fmpq(1)
_MIN_FLINT_PRODUCTS = 24  # with fewer scalar products, converting the operands costs more than FLINT saves


def as_2d_array(value: Value) -> Value:
    """Return `value` as a 2-D array. A scalar becomes 1×1."""
    return value if isinstance(value, np.ndarray) else np.array([[value]], dtype=object)


def unwrap_scalar(array: Value) -> Value:
    """Return the entry of a 1×1 array, and any other array unchanged."""
    return array[0, 0] if array.shape == (1, 1) else array


def map_entries(function: Callable[[Scalar], Scalar], value: Value) -> Value:
    return np.frompyfunc(function, 1, 1)(value) if isinstance(value, np.ndarray) else function(value)


def zeros(rows: int, columns: int) -> Value:
    return np.full((rows, columns), fmpq(0), dtype=object)


def identity(size: int) -> Value:
    array = zeros(size, size)
    np.fill_diagonal(array, fmpq(1))
    return array


def adjoint(value: Value) -> Value:
    return unwrap_scalar(map_entries(conjugate, as_2d_array(value)).T)


def project_onto_traits(traits: frozenset[Trait], array: Value) -> Value:
    """Return the nearest array that is diagonal, Hermitian or symmetric, if `traits` requires it."""
    if Trait.DIAGONAL in traits:
        return array * identity(max(array.shape))[: len(array), : array.shape[1]]
    if Trait.HERMITIAN in traits:
        return (array + adjoint(array)) * fmpq(1, 2)
    return (array + array.T) * fmpq(1, 2) if Trait.SYMMETRIC in traits else array


def has_traits(traits: frozenset[Trait], array: Value) -> bool:
    """Whether `array` has the structure and the sign that `traits` declare. Invertibility is not checked."""
    residuals = [array - project_onto_traits(traits, array)]
    if Trait.TRIANGULAR in traits:
        residuals.append(np.tril(array, -1))
    if Trait.ORTHONORMAL in traits:
        residuals.append(as_2d_array(adjoint(array)) @ array - identity(array.shape[1]))
    if any(is_nonzero(x) for residual in residuals for x in residual.flat):
        return False
    if traits & {Trait.POSITIVE, Trait.NONNEGATIVE}:
        entries = array.diagonal() if Trait.DIAGONAL in traits else array.flat
        if min(map(sign, entries)) < (Trait.POSITIVE in traits):
            return False
    try:
        return Trait.POSITIVE_DEFINITE not in traits or len(factor_semidefinite(array)) == len(array)
    except Undefined:
        return False


def factor_semidefinite(array: Value) -> list[tuple[Scalar, Value]]:
    """Return the pairs (d, v), with d > 0, for which `array` is Σ d v vᴴ: its LDLᴴ factorisation.

    Raises Undefined unless `array` is positive semidefinite.
    """
    remainder = project_onto_traits(frozenset({Trait.HERMITIAN}), array)
    if any(map(is_nonzero, (array - remainder).flat)):
        raise Undefined
    factors = []
    for k in range(len(array)):
        column, pivot = remainder[:, [k]], real(remainder[k, k])
        if sign(pivot) > 0:
            consume_budget(array.size)
            factors.append((pivot, direction := column * reciprocal(pivot)))
            remainder = remainder - direction @ as_2d_array(adjoint(column))
        elif any(map(is_nonzero, column.flat)):
            raise Undefined
    return factors


def _to_flint(array: Value) -> fmpq_mat | None:
    """Return `array` as a FLINT matrix, or None unless all its entries are rational."""
    entries = array.ravel().tolist()
    return fmpq_mat(*array.shape, entries) if set(map(type, entries)) == {fmpq} else None


def _from_flint(matrix: fmpq_mat) -> Value:
    return np.fromiter(matrix.entries(), dtype=object).reshape(matrix.nrows(), matrix.ncols())


def multiply_matrices(left: Value, right: Value) -> Value:
    if (
        len(left) * right.size < _MIN_FLINT_PRODUCTS
        or (a := _to_flint(left)) is None
        or (b := _to_flint(right)) is None
    ):
        return left @ right
    return _from_flint(a * b)


def multiply_values(values: list[Value], consume_budget: Callable[[int], None] = consume_budget) -> Value:
    """Multiply in order. Scalars commute, and so does an inner product, as in A xᵀx."""
    scale = _UNIT_SCALE
    chains: list[Value] = []
    for value in values:
        if not isinstance(value, np.ndarray):
            scale = value if scale is _UNIT_SCALE else scale * value
        elif not chains or (value.shape[0] == 1 and chains[-1].shape[1] != 1):
            chains.append(value)
        else:
            consume_budget(len(chains[-1]) * value.size // 3)
            chains[-1] = multiply_matrices(chains[-1], value)
            if chains[-1].shape == (1, 1):
                scale = scale * chains.pop()[0, 0]
    return scale if not chains else chains[0] if scale is _UNIT_SCALE else chains[0] * scale


def row_reduce(array: Value) -> tuple[Value, list[int]]:
    """Return the reduced row echelon form and its pivot columns."""
    if (matrix := _to_flint(array)) is None:
        return _eliminate(array)[:2]
    reduced, rank = matrix.rref()
    rows = _from_flint(reduced)
    return rows, [next(k for k, x in enumerate(row) if x) for row in rows[:rank].tolist()]


def compute_rank(array: Value) -> Scalar:
    """Return the rank. Raises Undefined if it is not full and the entries are not exact."""
    rank = len(row_reduce(array)[1])
    components = (c for x in array.flat for c in (real(x), imaginary(x)))
    if rank < min(array.shape) and not all(type(component) is fmpq for component in components):
        raise Undefined
    return fmpq(rank)


def _eliminate(array: Value) -> tuple[Value, list[int], Scalar]:
    """Gauss-Jordan elimination for any scalar type. Also return the signed product of the pivots."""
    rows, pivot_product = array.copy(), fmpq(1)
    pivots: list[int] = []
    for column in range(array.shape[1]):
        rank = len(pivots)
        pivot_row = next((r for r in range(rank, len(rows)) if is_nonzero(rows[r, column])), None)
        if pivot_row is None:
            continue
        consume_budget(rows.size)
        rows[[rank, pivot_row]] = rows[[pivot_row, rank]]
        pivot_product = pivot_product * rows[rank, column] * (1 if pivot_row == rank else -1)
        rows[rank, column:] *= reciprocal(rows[rank, column])
        others = np.arange(len(rows)) != rank
        rows[others, column:] += -rows[others, column, None] * rows[rank, column:]
        pivots.append(column)
    return rows, pivots, pivot_product


def inverse(value: Value) -> Value:
    """Return the inverse. Raises Undefined if `value` is singular."""
    array = as_2d_array(value)
    size = len(array)
    if (matrix := _to_flint(array)) is not None:
        try:
            return unwrap_scalar(_from_flint(matrix.inv()))
        except ZeroDivisionError:
            raise Undefined from None
    if level := max(x.level if type(x) is Dual else 0 for x in array.flat):
        value_inverse = as_2d_array(
            inverse(map_entries(lambda x: x.value if type(x) is Dual and x.level == level else x, array))
        )
        # One step of Newton's method is exact, as ε² = 0.
        return unwrap_scalar(2 * value_inverse - value_inverse @ array @ value_inverse)
    rows, pivots = row_reduce(np.hstack([array, identity(size)]))
    if pivots != list(range(size)):
        raise Undefined
    return unwrap_scalar(rows[:, size:])


def determinant(value: Value) -> Scalar:
    array = as_2d_array(value)
    if (matrix := _to_flint(array)) is not None:
        return matrix.det()
    _, pivots, pivot_product = _eliminate(array)
    if len(pivots) < len(array):
        raise Undefined  # singular at this precision, and elimination would lose any derivative
    return pivot_product


def pseudo_inverse(value: Value) -> Value:
    """Return the Moore-Penrose inverse, from the rank factorisation A = CF."""
    array = as_2d_array(value)
    rows, pivots = row_reduce(array)
    if not pivots:
        return unwrap_scalar(array.T)
    left, right = as_2d_array(adjoint(array[:, pivots])), as_2d_array(adjoint(rows[: len(pivots)]))
    return unwrap_scalar(right @ as_2d_array(inverse(left @ array @ right)) @ left)
