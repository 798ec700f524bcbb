"""The influence of each row on a least-squares fit, and the collinearity of its columns."""

from typing import NamedTuple

from lsqwork.fitting.fit import Fit
from lsqwork.fitting.leverage import compute_leverages
from lsqwork.fitting.normal_equations import dot
from lsqwork.numeric.conversions import RELATIVE_TOLERANCE, Real, compute_sqrt, with_working_precision
from lsqwork.quantities import evaluate_quantity


class RowInfluence(NamedTuple):
    """A value that is undefined for the row is None."""

    leverage: Real
    residual: Real  # times the square root of the weight
    deleted_residual: Real | None = None
    standardized_residual: Real | None = None
    studentized_residual: Real | None = None  # with the variance estimated from the other rows
    cooks_distance: Real | None = None


class Diagnostics(NamedTuple):
    rows: list[RowInfluence]
    press: Real | None  # None if a leverage is 1
    auxiliary_r_squared: list[Real] | None  # of each term but the intercept on the others; None if singular
    vif: list[Real] | None


@with_working_precision
def compute_diagnostics(fit: Fit) -> Diagnostics:
    design = fit.design
    residuals = [e and e * compute_sqrt(row.weight) for e, row in zip(fit.residuals, design.observations)]
    s, leverages = fit.residual_sd if fit.variance else None, compute_leverages(design, fit.equations)
    rows = [_compute_row_influence(fit, s, h, e) for h, e in zip(leverages, residuals)]
    deleted = [row.deleted_residual for row in rows]
    press = None if any(value is None for value in deleted) else dot(deleted, deleted)
    if fit.equations.null_vectors:
        return Diagnostics(rows, press, None, None)
    r_squared = [
        1 - 1 / (fit.gram.sum_products(j, j, design.has_intercept) * fit.equations.inverse[j, j])
        for j in range(design.has_intercept, design.p)
    ]
    return Diagnostics(rows, press, r_squared, [evaluate_quantity("vif", {"R^2": value}) for value in r_squared])


def _compute_row_influence(fit: Fit, s: Real | None, leverage: Real, residual: Real) -> RowInfluence:
    if leverage == 1:
        return RowInfluence(leverage, residual)
    values = {"h_i": leverage, "e_i": residual}
    deleted = evaluate_quantity("deleted_residual", values)
    if s is None or not fit.rank:
        return RowInfluence(leverage, residual, deleted)
    values["r_i"] = r = evaluate_quantity("standardized_residual", values | {"s": s})
    has_deleted_variance = fit.degrees_of_freedom - r * r > RELATIVE_TOLERANCE and fit.degrees_of_freedom > 1
    studentized = fit.evaluate_statistic("studentized_residual", **values) if has_deleted_variance else None
    return RowInfluence(leverage, residual, deleted, r, studentized, fit.evaluate_statistic("cooks_distance", **values))
