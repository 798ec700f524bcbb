"""Floating-point estimates for a large model. Exact arithmetic then confirms them, or bounds their error."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq_mat

from lsqwork.numeric.conversions import Real, divide_to_float, to_float

EPSILON = float(np.finfo(float).eps)
MAX_DIAGONAL = 1e100  # between this and its reciprocal, products neither overflow nor lose accuracy to underflow


def to_floats(values: Iterable[Real]) -> Any:
    return np.array(list(map(to_float, values)))


def to_float_array(matrix: fmpq_mat) -> Any:
    numerators, denominator = matrix.numer_denom()
    divisor = int(denominator)
    values = [divide_to_float(int(numerator), divisor) for numerator in numerators.entries()]
    return np.reshape(values, (matrix.nrows(), matrix.ncols()))


class ScaledMatrix(NamedTuple):
    """A positive definite matrix G, as `matrix` = G / (scales scalesᵀ), which has a unit diagonal."""

    matrix: Any
    scales: Any
    min_eigenvalue: float  # a lower bound
    relative_error: float  # a bound for a quadratic form in the inverse, computed by a backward stable method


def scale_matrix(matrix: Any) -> ScaledMatrix | None:
    """Scale a positive semidefinite `matrix`. Return None unless floating point shows that it is definite."""
    diagonal = matrix.diagonal()
    if not (diagonal.size and diagonal.min() > 1 / MAX_DIAGONAL and diagonal.max() < MAX_DIAGONAL):
        return None
    scales = np.sqrt(diagonal)
    scaled = matrix / np.outer(scales, scales)
    backward_error = 4 * (len(scales) + 2) ** 2 * EPSILON  # O(pε) in each entry, so O(p²ε) in the norm
    min_eigenvalue = float(np.linalg.eigvalsh(scaled)[0]) - backward_error
    if min_eigenvalue < 100 * backward_error:
        return None
    return ScaledMatrix(scaled, scales, min_eigenvalue, backward_error / min_eigenvalue)


def estimate_lasso(xtx: ScaledMatrix, xty: Any, penalties: Any) -> Any:
    """Return approximate lasso coefficients. Every column that violates its optimality condition enters at once."""
    right, thresholds = xty / xtx.scales, penalties / (2 * xtx.scales)
    w, signs = np.zeros_like(right), np.zeros_like(right)
    for _ in range(10 * len(w)):  # rounding error can make the search cycle
        active, target = (signs != 0) | (thresholds == 0), np.zeros_like(w)
        target[active] = np.linalg.solve(xtx.matrix[np.ix_(active, active)], (right - thresholds * signs)[active])
        if (crossing := np.flatnonzero(target * signs < 0)).size:
            steps = w[crossing] / (w - target)[crossing]
            w += steps.min() * (target - w)
            leaving = crossing[steps == steps.min()]
            w[leaving] = signs[leaving] = 0
            continue
        w, gradient = target, right - xtx.matrix @ target
        if not (entering := ~active & (abs(gradient) > thresholds)).any():
            break
        signs[entering] = np.sign(gradient[entering])
    return w / xtx.scales
