"""The singular values and right singular vectors of A, from its exact Gram matrix AᵀA."""

import numpy as np
from flint import arb, ctx, fmpq, fmpq_mat

from lsqwork import limits
from lsqwork.errors import LimitError
from lsqwork.fitting.normal_equations import to_object_array
from lsqwork.numeric import Value, linalg
from lsqwork.numeric.conversions import PRECISION_BITS, RELATIVE_TOLERANCE, Real, compute_sqrt, get_midpoint


def compute_eigenvalues(gram: fmpq_mat) -> list[tuple[Real, int]]:
    """Return the distinct eigenvalues in decreasing order, each with its multiplicity. Rational ones are exact.

    Raises LimitError if `gram` has more than `limits.SVD_COLUMNS` columns.
    """
    if gram.ncols() > limits.SVD_COLUMNS:
        raise LimitError("fitting.svd-limit", limit=limits.SVD_COLUMNS)
    eigenvalues: list[tuple[Real, int]] = []
    with ctx.workprec(_choose_precision(gram)):
        for factor, multiplicity in gram.charpoly().factor()[1]:
            is_linear = factor.degree() == 1
            roots = [-factor[0] / factor[1]] if is_linear else [root.real for root, _ in factor.complex_roots()]
            eigenvalues += [(root, multiplicity) for root in roots]
    return sorted(eigenvalues, key=lambda pair: get_midpoint(pair[0]), reverse=True)


def compute_singular_values(gram: fmpq_mat, rank: int, count: int) -> list[Real]:
    """Return the `count` largest singular values. Those past `rank` are 0, whatever the rounding error in `gram`."""
    squares = [*[value] * multiplicity for value, multiplicity in compute_eigenvalues(gram)]
    return [*map(compute_sqrt, squares[:rank]), *[fmpq(0)] * (count - rank)]


def compute_eigenvectors(gram: fmpq_mat, rank: int) -> list[tuple[Real, Value]]:
    """Return the `rank` largest eigenvalues, with orthogonal eigenvectors that are not normalised."""
    pairs: list[tuple[Real, Value]] = []
    identity = linalg.identity(gram.ncols())
    with ctx.workprec(_choose_precision(gram)):
        for value, _ in compute_eigenvalues(gram):
            rows, pivots = linalg.row_reduce(to_object_array(gram) - identity * value)
            basis: list[Value] = []
            for j in sorted(set(range(len(rows))) - set(pivots)):
                vector = identity[j].copy()
                vector[pivots] = -rows[: len(pivots), j]
                basis.append(vector - sum(other * (other @ vector / (other @ other)) for other in basis))
            pairs += [(value, _orient_vector(vector)) for vector in basis]
    return pairs[:rank]


def _orient_vector(vector: Value) -> Value:
    """Zero the entries that are only rounding error, and make the first nonzero entry positive."""
    threshold = RELATIVE_TOLERANCE * max(abs(get_midpoint(entry)) for entry in vector)
    vector = np.array([fmpq(0) if isinstance(x, arb) and not abs(x) > threshold else x for x in vector])
    return vector if next(x for x in vector if x != 0) > 0 else -vector


def _choose_precision(gram: fmpq_mat) -> int:
    """Longer entries allow eigenvalues that are closer together."""
    return 4 * PRECISION_BITS + 2 * max(entry.height_bits() for entry in gram.entries())
