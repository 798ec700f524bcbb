"""An independent floating-point check of an exact fit."""

from enum import StrEnum, auto
from math import inf
from typing import Any

import numpy as np
from msgspec import Struct

from lsqwork.fitting.constrained import ConstrainedSystem
from lsqwork.fitting.fit import Fit
from lsqwork.fitting.lasso import sign
from lsqwork.fitting.linear_system import LinearSystem
from lsqwork.numeric.conversions import to_float

BASE_TOLERANCE = 100 * np.finfo(float).eps
MAX_TOLERANCE = 1e-2  # a larger tolerance would confirm nothing


class Agreement(StrEnum):
    AGREES = auto()
    UNCONFIRMED = auto()
    DISAGREES = auto()


class CrossCheck(Struct, frozen=True):
    condition: float  # of the independent columns, scaled to length 1, and centred if the intercept is free
    difference: float  # relative, in the scaled coefficients
    tolerance: float  # the bound on rounding error at this condition number

    @property
    def verdict(self) -> Agreement:
        if not self.tolerance < MAX_TOLERANCE:
            return Agreement.UNCONFIRMED
        return Agreement.AGREES if self.difference <= self.tolerance else Agreement.DISAGREES


def cross_check(solved: Fit | LinearSystem | ConstrainedSystem) -> CrossCheck:
    """Solve the problem again with NumPy, and compare the coefficients with the exact ones."""
    solved = solved.kkt if isinstance(solved, ConstrainedSystem) else solved
    try:
        with np.errstate(all="ignore"):
            return _check_fit(solved) if isinstance(solved, Fit) else _check_system(solved)
    except np.linalg.LinAlgError, OverflowError:  # the numbers are beyond the range of floats
        return CrossCheck(inf, inf, inf)


def _check_system(system: LinearSystem) -> CrossCheck:
    columns, b, exact = system.restrict_to_basis()
    if not exact:
        return CrossCheck(1, 0, BASE_TOLERANCE)
    return _compare_solutions(
        np.array([list(map(to_float, row)) for row in columns]), np.array(list(map(to_float, b))), exact
    )


def _check_fit(fit: Fit) -> CrossCheck:
    active, exact = _get_exact_solution(fit)
    active, exact = active[fit.has_unpenalized_intercept :], exact[fit.has_unpenalized_intercept :]
    if not active:
        return CrossCheck(1, 0, BASE_TOLERANCE)
    penalties = np.array([to_float(fit.penalties[j]) for j in active])
    x, y, amplification = _build_from_gram(fit, active) if fit.design.table.is_large else _build_from_rows(fit, active)
    if fit.kind in ("ridge", "bayes"):
        x, y = np.vstack([x, np.diag(np.sqrt(penalties))]), np.concatenate([y, np.zeros(len(active))])
    shift = penalties / 2 * list(map(sign, exact)) if fit.kind == "lasso" else None
    return _compare_solutions(
        x, y, exact, amplification, shift, uses_gram=fit.design.table.is_large or fit.kind == "lasso"
    )


def _compare_solutions(
    x: Any, y: Any, exact: list[Any], amplification: float = 1, shift: Any = None, uses_gram: bool = False
) -> CrossCheck:
    """`shift` is subtracted from Xᵀy. Solving through XᵀX (`uses_gram`) squares the condition number."""
    scales = np.linalg.norm(x, axis=0)
    if not (np.isfinite(x / scales).all() and np.isfinite(y).all()):
        raise OverflowError
    x = x / scales
    actual, _, _, singular_values = np.linalg.lstsq(x, y, rcond=1e-300)
    if shift is not None:
        actual -= np.linalg.solve(x.T @ x, shift / scales)
    condition = singular_values[0] / singular_values[-1]
    expected = np.array(list(map(to_float, exact))) * scales
    size = max(np.linalg.norm(expected), np.linalg.norm(y)) or 1
    relative_residual = 1 if uses_gram else np.linalg.norm(y - x @ actual) / size
    tolerance = BASE_TOLERANCE * len(exact) * amplification * (condition + condition**2 * relative_residual)
    return CrossCheck(float(condition), float(np.linalg.norm(actual - expected) / size), float(tolerance))


def _get_exact_solution(fit: Fit) -> tuple[list[int], list[Any]]:
    """Return the indices of the columns that determine the fit, and their exact coefficients."""
    if fit.kind == "lasso":
        active = [j for j, w in enumerate(fit.coefficients) if w or not fit.penalties[j]]
    elif fit.equations.null_vectors:
        active = fit.equations.basis
        basic = fit.equations.solve_on_basis(fit.gram.xty)
        return active, [basic[j] for j in active]
    else:
        active = list(range(fit.design.p))
    return active, [fit.coefficients[j] for j in active]


def _build_from_rows(fit: Fit, active: list[int]) -> tuple[Any, Any, float]:
    """Return X, y and the factor by which centring amplifies their rounding error."""
    x, y, weights = fit.design.retained_rows[0].to_floats()
    augmented = np.column_stack([x[:, active], y])
    centred = augmented - np.average(augmented, axis=0, weights=weights) if fit.has_unpenalized_intercept else augmented
    augmented, centred = (np.sqrt(weights)[:, None] * side for side in (augmented, centred))
    norms = np.linalg.norm(centred, axis=0)
    norms[-1] = norms[-1] if fit.tss else inf
    amplification = np.nanmax(np.linalg.norm(augmented, axis=0) / norms, initial=1)
    return centred[:, :-1], centred[:, -1] * bool(fit.tss or not fit.has_unpenalized_intercept), amplification


def _build_from_gram(fit: Fit, active: list[int]) -> tuple[Any, Any, float]:
    """Return a small X and y with the same Gram matrix as a large table."""
    indices = [j + 1 for j in (*active, fit.design.p)]
    sums = (fit.gram.centred if fit.has_unpenalized_intercept else fit.gram).float_sums[np.ix_(indices, indices)]
    scales = np.where(sums.diagonal() > 0, np.sqrt(sums.diagonal()), 1)
    eigenvalues, eigenvectors = np.linalg.eigh(sums / np.outer(scales, scales))
    rows = np.sqrt(eigenvalues.clip(0))[:, None] * eigenvectors.T * scales
    return rows[:, :-1], rows[:, -1], 1
