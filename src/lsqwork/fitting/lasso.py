"""The lasso in exact arithmetic, by an active-set method that stops only when the optimality conditions hold."""

from collections.abc import Sequence

import numpy as np
from flint import arb, fmpq

from lsqwork.fitting.floating_point import ScaledMatrix, estimate_lasso, scale_matrix, to_floats
from lsqwork.fitting.gram import Gram
from lsqwork.fitting.normal_equations import NormalEquations, get_submatrix
from lsqwork.numeric.conversions import get_midpoint

SINGULAR_RIDGE = 1e-8  # relative to the diagonal; it makes a singular XᵀX definite, for an estimate only


def compute_negative_gradient(gram: Gram, w: Sequence[fmpq]) -> list[fmpq]:
    """Return 2Xᵀ(y − Xw), the negative gradient of the RSS."""
    return [2 * product for product in gram.compute_residual_products(w)]


def is_optimal(gram: Gram, penalties: Sequence[fmpq], w: Sequence[fmpq]) -> bool:
    return not any(_compute_violations(gram, penalties, w))


def _compute_violations(gram: Gram, penalties: Sequence[fmpq], w: Sequence[fmpq]) -> list[fmpq]:
    """The KKT conditions: each negative gradient is penalty × sign(w), or at most the penalty where w = 0."""
    return [
        gradient - penalty * sign(value) if value else max(abs(gradient) - penalty, fmpq(0))
        for gradient, penalty, value in zip(compute_negative_gradient(gram, w), penalties, w)
    ]


def estimate_coefficients(gram: Gram, penalties: Sequence[fmpq]) -> list[fmpq] | None:
    """Return a floating-point solution, or None if it overflows or its nonzero columns may be dependent."""
    xtx = gram.float_xtx
    with np.errstate(all="ignore"):
        if not (scaled := gram.scaled_xtx or scale_matrix(xtx + np.diag(SINGULAR_RIDGE * xtx.diagonal()))):
            return None
        w = estimate_lasso(scaled, to_floats(gram.xty), to_floats(penalties))
    if not np.isfinite(w).all() or not (gram.scaled_xtx or scale_matrix(xtx[w != 0][:, w != 0])):
        return None
    return [get_midpoint(arb(value)) for value in w.tolist()]


def bound_coefficient_error(gram: Gram, xtx: ScaledMatrix, penalties: Sequence[fmpq], w: Sequence[fmpq]) -> float:
    """Bound the distance from `w` to the solution, in the scaled coefficients, by strong convexity."""
    return np.linalg.norm(to_floats(_compute_violations(gram, penalties, w)) / xtx.scales) / (2 * xtx.min_eigenvalue)


def is_provably_unique(gram: Gram, penalties: Sequence[fmpq], w: Sequence[fmpq]) -> bool:
    """Check a sufficient condition for uniqueness: the columns whose gradient attains the penalty are independent."""
    tight = [j for j, gradient in enumerate(compute_negative_gradient(gram, w)) if abs(gradient) == penalties[j]]
    return get_submatrix(gram.xtx, tight, tight).rank() == len(tight)


def sign(value: fmpq) -> int:
    return (value > 0) - (value < 0)


def solve_lasso(gram: Gram, penalties: Sequence[fmpq], start: Sequence[fmpq] | None = None) -> list[fmpq]:
    """Return a minimiser of RSS + Σ penaltyⱼ |wⱼ|, searching from its estimate if there is one, or from `start`.

    Each iteration minimises over one sign pattern and lowers the objective, so no pattern repeats.
    """
    # With more columns than rows, only a larger penalty may have an estimate; it is close, because the path converges.
    sparser = filter(None, (estimate_coefficients(gram, [10**k * value for value in penalties]) for k in range(1, 7)))
    w = list(estimate_coefficients(gram, penalties) or start or next(sparser, [fmpq(0)] * gram.p))
    signs = {j: sign(value) for j, value in enumerate(w) if value}
    while True:
        w = _minimize_active_set(gram, penalties, w, signs)
        signs = {j: sign(value) for j, value in enumerate(w) if value}
        gradient = compute_negative_gradient(gram, w)
        violations = [j for j in range(gram.p) if abs(gradient[j]) > penalties[j]]
        if not violations:
            return w
        worst = max(violations, key=lambda j: (abs(gradient[j]) - penalties[j]) ** 2 / gram.xtx[j, j])
        signs[worst] = sign(gradient[worst])


def _minimize_active_set(gram: Gram, penalties: Sequence[fmpq], w: list[fmpq], signs: dict[int, int]) -> list[fmpq]:
    """Move to the minimum for `signs`, deactivating each coefficient that reaches zero."""
    w = list(w)
    while active := list(signs):
        equations = NormalEquations(get_submatrix(gram.xtx, active, active))
        if equations.null_vectors:  # the newest column is dependent, so the null direction lowers the penalty
            direction = [value * signs[active[-1]] for value in equations.null_vectors[len(active) - 1]]
            full_steps = []
        else:
            target = equations.solve([gram.xty[j] - penalties[j] * signs[j] / 2 for j in active])
            direction = [value - w[j] for j, value in zip(active, target)]
            full_steps = [fmpq(1)]
        zero_crossings = {j: -w[j] / d for j, d in zip(active, direction) if penalties[j] and d * signs[j] < 0}
        step = min([*full_steps, *zero_crossings.values()])
        for j, d in zip(active, direction):
            w[j] += step * d
        if step in full_steps:
            break
        signs = {j: signs[j] for j in active if zero_crossings.get(j) != step}
    return w
