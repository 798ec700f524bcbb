"""Plots against the penalty λ: the coefficient path, the shrinkage factors, and bias and variance."""

from fractions import Fraction

import numpy as np
from flint import fmpq

from lsqwork.document import Plot, PlotSeries
from lsqwork.fitting import Fit
from lsqwork.fitting.bias_variance import decompose_error
from lsqwork.fitting.floating_point import to_floats
from lsqwork.fitting.selection import build_penalty_grid, compute_coefficient_path
from lsqwork.numeric.conversions import Real, to_float
from lsqwork.solutions.builder import translate
from lsqwork.solutions.figures import CURVE_POINTS, skip_on_float_error, stack_points
from lsqwork.terms import Symbol, Term

MAX_PATH_COEFFICIENTS = 30
MAX_LEGEND_ENTRIES = 8


@skip_on_float_error
def plot_shrinkage(singular_values: dict[Term, Real], penalty: fmpq) -> Plot | None:
    """Plot σ²/(σ² + λ) against λ for each labelled singular value, and mark `penalty`."""
    squares = to_floats(singular_values.values()) ** 2
    if squares.min() < 1e-150:
        return None
    x = np.geomspace(squares.min() / 100, squares.max() * 100, CURVE_POINTS)
    curves = (PlotSeries("line", stack_points(x, s / (s + x)), name) for name, s in zip(singular_values, squares))
    marker = PlotSeries("guide", stack_points([to_float(penalty)] * 2, [0, 1]))
    return Plot(Symbol("lambda"), Symbol("f_i"), (marker, *curves), log_x=True)


def _sample_penalties(fit: Fit) -> list[fmpq]:
    """Return log-spaced values of λ that span the one in use, or none if the fit has no path to draw."""
    if fit.kind not in ("ridge", "lasso") or fit.design.p > MAX_PATH_COEFFICIENTS:
        return []
    candidates = to_floats([*build_penalty_grid(fit), fit.penalty])
    bounds = candidates.min(), candidates.max()
    if not 1e-150 < bounds[0] < bounds[1] < 1e150:
        return []
    return [fmpq(*Fraction(f"{value:.2e}").as_integer_ratio()) for value in np.geomspace(*bounds, 40)]


@skip_on_float_error
def plot_bias_variance(fit: Fit, truth: Fit) -> Plot | None:
    """Plot the squared bias, the variance and their sum against λ, if `truth` generated the data."""
    if not (penalties := _sample_penalties(fit)):
        return None
    errors = [decompose_error(fit, truth, penalty) for penalty in penalties]
    bias, variance = to_floats(e.squared_bias for e in errors), to_floats(e.variance for e in errors)
    curves = {"squared-bias": bias, "variance": variance, "bias-plus-variance": bias + variance}
    marks = (
        PlotSeries("line", stack_points(to_floats(penalties), y), translate(f"axis.{key}")) for key, y in curves.items()
    )
    top = float(2.5 * variance.max() or bias.max()) or 1  # the bias soon dwarfs the variance
    marker = PlotSeries("guide", stack_points([to_float(fit.penalty)] * 2, [0, top]))
    return Plot(Symbol("lambda"), translate("axis.squared-error"), (marker, *marks), log_x=True, y_range=(0, top))


@skip_on_float_error
def plot_path(fit: Fit) -> Plot | None:
    if not (penalties := _sample_penalties(fit)):
        return None
    values = np.array(list(map(to_floats, compute_coefficient_path(fit, penalties))))
    has_legend = fit.design.p <= MAX_LEGEND_ENTRIES
    marks = [
        PlotSeries("line", stack_points(to_floats(penalties), values[:, j]), regressor.term if has_legend else None)
        for j, regressor in enumerate(fit.design.regressors)
        if fit.penalties[j]
    ]
    drawn = values[:, fit.has_unpenalized_intercept :]
    marker = PlotSeries("guide", stack_points([to_float(fit.penalty)] * 2, [drawn.min(), drawn.max()]))
    return Plot(Symbol("lambda"), translate("column.coefficient"), (marker, *marks), log_x=True)
