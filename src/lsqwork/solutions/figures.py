"""Figure data, computed exactly and converted to floats last, so that ill-conditioned fits plot correctly."""

from collections.abc import Callable, Sequence
from functools import cached_property, wraps
from itertools import product
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat, fmpz_mat
from msgspec import Struct

from lsqwork.document import Block, ColumnSpace, Figure, Inline, Plot, PlotSeries
from lsqwork.errors import InputError
from lsqwork.fitting import Fit, Selection
from lsqwork.fitting.floating_point import to_floats
from lsqwork.fitting.model import Level
from lsqwork.fitting.normal_equations import make_column_vector, make_diagonal_matrix, to_object_array
from lsqwork.numeric.conversions import divide_to_float, to_float
from lsqwork.solutions.builder import translate
from lsqwork.solutions.statistics import format_percentage
from lsqwork.terms import Symbol, Term, make_label

CURVE_POINTS = 120
MESH_CELLS = 20  # per axis
MAX_SEGMENTS = 100  # residual segments or error bars
NO_MARGIN, COMPARISON_MARGIN = fmpq(0), fmpq(1, 4)  # overfitting shows most outside the data


class _Points(list[tuple[float, ...]]):
    """A distinct list type, so that symbol renaming does not traverse the coordinates."""

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self[:],)  # the process that draws need not load this package


def stack_points(*coordinates: Any) -> list[tuple[float, ...]]:
    return _Points(map(tuple, np.column_stack(coordinates).tolist()))


def _sample_evenly(low: fmpq, high: fmpq, count: int) -> list[fmpq]:
    return [low + (high - low) * k / count for k in range(count + 1)]


def _pad_range(y: Any, fraction: float) -> tuple[float, float]:
    margin = float(np.ptp(y)) * fraction or 1
    return float(y.min()) - margin, float(y.max()) + margin


def embed_column_space(sums: Any, names: Sequence[Inline]) -> ColumnSpace:
    """Express the columns and b in an orthonormal basis of their span, given their inner products `sums`."""
    triangle, rest = np.zeros((3, len(sums))), sums.copy()
    for j in range(len(sums)):
        if rest[j, j] > 0:
            triangle[j] = to_floats(rest[j]) / to_float(rest[j, j]) ** 0.5
            rest = rest - rest[:, [j]] * (rest[j] / rest[j, j])
    return build_column_space(triangle, names)


def build_column_space(vectors: Any, names: Sequence[Inline]) -> ColumnSpace:
    *columns, b = map(tuple, vectors.T.tolist())
    return ColumnSpace(tuple(columns), b, tuple(names))


def get_vector_labels(count: int, b: Term, p: Term, e: Term) -> list[Inline]:
    return [*(Symbol(f"a_{j + 1}") for j in range(count)), b, p, e]


def skip_on_float_error[**Arguments, Panel](draw: Callable[Arguments, Panel]) -> Callable[Arguments, Panel | None]:
    """Make `draw` return None for values outside the range of floats."""

    @wraps(draw)
    def plot_or_skip(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Panel | None:
        try:
            with np.errstate(all="raise", under="ignore"):
                return draw(*arguments, **keywords)
        except OverflowError, FloatingPointError, ZeroDivisionError:
            return None

    return plot_or_skip


class Figures(Struct, dict=True):
    fit: Fit
    true_curve: Sequence[tuple[fmpq, fmpq]] = ()  # its points, which every plot of the data shows

    def build_figure(
        self, name: str, *panels: Plot | ColumnSpace | None, caption_key: str = "", **placeholders: object
    ) -> list[Block]:
        return self.build_captioned_figure(name, translate(f"figure.{caption_key or name}", **placeholders), *panels)

    def build_captioned_figure(self, name: str, caption: Inline, *panels: Plot | ColumnSpace | None) -> list[Block]:
        """Return a list with one figure, or an empty list if the first panel is None or a value is too large."""
        drawn_panels = tuple(panel for panel in panels if panel)
        all_series = [series for panel in drawn_panels if isinstance(panel, Plot) for series in panel.series]
        if not panels[0] or not all(np.abs(series.points).max(initial=0) < 1e150 for series in all_series):
            return []
        sample_size, total = len(self.y), self.fit.design.n
        thinned = (sample_size, total) if sample_size < total and any(m.kind == "points" for m in all_series) else None
        return [Figure(caption, drawn_panels, f"figure-{name}", thinned)]

    @cached_property
    def y(self) -> Any:
        return np.concatenate([rows.y.to_floats() for rows in self.fit.design.sample])

    @cached_property
    def fitted(self) -> Any:
        return self._combine_columns(self.fit.coefficients)

    def _combine_columns(self, coefficients: Sequence[fmpq]) -> Any:
        """Return the sampled rows of X times `coefficients`."""
        values = []
        for rows in self.fit.design.sample:
            scaled = [w / x.denominator for w, x in zip(coefficients, rows.x)]
            numerators, denominator = make_column_vector(scaled).numer_denom()
            products = fmpz_mat([x.integers.tolist() for x in rows.x]).transpose() * numerators
            values += [divide_to_float(int(numerator), int(denominator)) for numerator in products.entries()]
        return np.array(values)

    @cached_property
    def inputs(self) -> dict[str, Any]:
        """The sampled predictor values by name; empty if any predictor is categorical or constant."""
        design = self.fit.design
        if design.levels or any(low == high for low, high in design.ranges.values()):
            return {}
        return {
            name: np.concatenate([rows.inputs[name].to_floats() for rows in design.sample]) for name in design.ranges
        }

    def _build_mesh(self, fit: Fit, count: int, margin: fmpq = NO_MARGIN) -> tuple[Any, list[list[fmpq]]] | None:
        """Return a regular grid of predictor values and its design rows, or None if a term is undefined on it."""
        ranges = {
            name: (low - margin * (high - low), high + margin * (high - low))
            for name, (low, high) in self.fit.design.ranges.items()
        }
        points = list(product(*(_sample_evenly(*bounds, count) for bounds in ranges.values())))
        predictor_values: dict[str, list[Level]] = dict(zip(ranges, map(list, zip(*points))))
        try:
            return np.array(list(map(to_floats, points))), fit.design.compute_design_rows(predictor_values)[0]
        except InputError:
            return None

    def _evaluate_on_mesh(
        self, fit: Fit, count: int, margin: fmpq = NO_MARGIN, coefficients: Sequence[fmpq] = ()
    ) -> list[tuple[float, ...]]:
        """`margin` extends each range by that fraction of its length, if every term is defined there."""
        if not (mesh := self._build_mesh(fit, count, margin) or self._build_mesh(fit, count)):
            return []
        values = fmpq_mat(mesh[1]) * make_column_vector(coefficients or fit.coefficients)
        return stack_points(mesh[0], to_floats(values.entries()))

    def _build_true_curve(self) -> PlotSeries:
        points = stack_points(*map(to_floats, zip(*self.true_curve))) if self.true_curve else []
        return PlotSeries("reference", points, translate("axis.true-curve"))

    @skip_on_float_error
    def plot_scatter(self, *overlays: PlotSeries, y_range: tuple[float, float] | None = None) -> Plot | None:
        if len(self.inputs) != 1:
            return None
        ((name, x),) = self.inputs.items()
        curves = (series for series in (*overlays, self._build_true_curve()) if series.points)
        all_series = (*curves, PlotSeries("points", stack_points(x, self.y)))
        return Plot(make_label(name), self.fit.design.response, all_series, y_range=y_range)

    @skip_on_float_error
    def plot_curve(self) -> Plot | None:
        """Plot the data and the fit, with residual segments or a Bayesian predictive band."""
        if len(self.inputs) != 1:
            return None
        fit, (x,) = self.fit, self.inputs.values()
        line = PlotSeries("line", self._evaluate_on_mesh(fit, CURVE_POINTS))
        if fit.kind == "bayes":
            return self.plot_scatter(self._build_band(line, includes_noise=True), line)
        endpoints = stack_points(np.repeat(x, 2), np.column_stack([self.y, self.fitted]).ravel())
        if fit.options.sigma:
            return self.plot_scatter(self._build_error_bars(x, self.y), line)
        return self.plot_scatter(PlotSeries("segments", endpoints if len(x) <= MAX_SEGMENTS else []), line)

    @skip_on_float_error
    def plot_intervals(self) -> Plot | None:
        """Plot the confidence and prediction bands of an unweighted fit with classical standard errors."""
        fit = self.fit
        if len(self.inputs) != 1 or not (fit.rss and fit.std_errors) or fit.design.weights or fit.sandwich:
            return None
        line = PlotSeries("line", self._evaluate_on_mesh(fit, CURVE_POINTS))
        return self.plot_scatter(*(self._build_band(line, includes_noise) for includes_noise in (True, False)), line)

    def _build_band(self, line: PlotSeries, includes_noise: bool) -> PlotSeries:
        """Return the interval around `line` for a new observation, or else for the mean response."""
        fit = self.fit
        if not (fit.noise_variance and (mesh := self._build_mesh(fit, CURVE_POINTS))):
            return PlotSeries("band", [])
        forms = map(fit.equations.compute_inverse_form, mesh[1])
        deviations = np.sqrt(to_floats(fit.noise_variance * (int(includes_noise) + form) for form in forms))
        middle, half_width = np.array(line.points)[:, 1], to_float(fit.critical_value) * deviations
        return PlotSeries("band", stack_points(mesh[0], middle - half_width, middle + half_width))

    def _build_error_bars(self, x: Any, y: Any) -> PlotSeries:
        """Return the bars of ±σ, which are empty unless the uncertainties are known and the points are few."""
        if not self.fit.options.sigma or len(x) > MAX_SEGMENTS:
            return PlotSeries("bars", [])
        weights = np.concatenate([rows.to_floats()[2] for rows in self.fit.design.sample])
        return PlotSeries("bars", stack_points(x, y, weights**-0.5))

    @skip_on_float_error
    def plot_mean(self) -> Plot:
        numbers = np.concatenate([rows.indices for rows in self.fit.design.sample]) + 1
        level = PlotSeries("line", stack_points([0.5, numbers[-1] + 0.5], self.fitted[[0, 0]]))
        series = (level, self._build_error_bars(numbers, self.y), PlotSeries("points", stack_points(numbers, self.y)))
        return Plot(translate("axis.row"), self.fit.design.response, series)

    @skip_on_float_error
    def plot_test_data(self, test: Fit) -> Plot | None:
        """Plot the training data, the data of `test` and the curve over both."""
        test_figures = Figures(test)
        if len(self.inputs) != 1 or len(test_figures.inputs) != 1:
            return None
        ((name, x),) = self.inputs.items()
        curve = sorted(
            {*self._evaluate_on_mesh(self.fit, CURVE_POINTS), *test_figures._evaluate_on_mesh(self.fit, CURVE_POINTS)}
        )
        series = (
            PlotSeries("line", stack_points(*np.reshape(curve, (-1, 2)).T)),
            *[self._build_true_curve()] * bool(self.true_curve),
            PlotSeries("points", stack_points(x, self.y), translate("axis.training")),
            PlotSeries("circles", stack_points(test_figures.inputs[name], test_figures.y), translate("axis.test")),
        )
        return Plot(
            make_label(name), self.fit.design.response, series, y_range=_pad_range(np.r_[self.y, test_figures.y], 0.15)
        )

    @skip_on_float_error
    def plot_errors(self, selection: Selection) -> Plot:
        """Plot the root-mean-square training and test error of each candidate."""
        candidates = sorted(selection.candidates, key=lambda candidate: candidate.hyperparameter)
        x, is_degree = to_floats(c.hyperparameter for c in candidates), bool(self.fit.options.degrees)
        training = np.sqrt(to_floats(c.training_error for c in candidates))
        test = np.sqrt(to_floats(selection.compute_test_error(c.fit) for c in candidates))
        series = (
            PlotSeries("trace", stack_points(x, training), translate("axis.training")),
            PlotSeries("trace", stack_points(x, test), translate("axis.test")),
        )
        top = 1.1 * max(
            training.max(), min(test.max(), 5 * float(np.median(test)))
        )  # one divergent fit leaves the plot
        x_label = translate("column.degree") if is_degree else Symbol("lambda")
        return Plot(x_label, translate("axis.rms"), series, log_x=not is_degree and x[0] > 0, y_range=(-top / 30, top))

    @skip_on_float_error
    def plot_curves(self, fits: Sequence[tuple[Inline, Fit]]) -> Plot | None:
        if len(self.inputs) != 1:
            return None
        curves = (
            PlotSeries("line", self._evaluate_on_mesh(fit, CURVE_POINTS, COMPARISON_MARGIN), name) for name, fit in fits
        )
        return self.plot_scatter(*curves, y_range=_pad_range(self.y, 0.6))

    @skip_on_float_error
    def plot_alternatives(self, *alternatives: tuple[Inline, Sequence[fmpq]]) -> Plot | None:
        """Plot two labelled coefficient vectors: as curves for one predictor, else as observed against fitted."""
        if len(self.inputs) == 1:
            curves = (
                (self._evaluate_on_mesh(self.fit, CURVE_POINTS, coefficients=w), name) for name, w in alternatives
            )
            return self.plot_scatter(*(PlotSeries("line", *curve) for curve in curves))
        first, second = ((stack_points(self._combine_columns(w), self.y), name) for name, w in alternatives)
        ends = [self.y.min(), self.y.max()]
        marks = (
            PlotSeries("guide", stack_points(ends, ends)),
            PlotSeries("circles", *first),
            PlotSeries("points", *second),
        )
        return Plot(translate("axis.fitted"), translate("axis.observed"), marks)

    @skip_on_float_error
    def plot_added_variable(self, column: Sequence[fmpq], short: Sequence[fmpq], labels: tuple[Term, Term]) -> Plot:
        """Plot y − X·`short` against X·`column`, with the line whose slope is the last coefficient."""
        x, y = self._combine_columns(column), self.y - self._combine_columns(short)
        ends = np.array([x.min(), x.max()])
        line = PlotSeries("line", stack_points(ends, to_float(self.fit.coefficients[-1]) * ends))
        return Plot(*labels, (line, PlotSeries("points", stack_points(x, y))))

    @skip_on_float_error
    def plot_surface(self) -> Plot | None:
        if len(self.inputs) != 2 or not (surface := self._evaluate_on_mesh(self.fit, MESH_CELLS)):
            return None
        marks = (PlotSeries("surface", surface), PlotSeries("points", stack_points(*self.inputs.values(), self.y)))
        first, second = map(make_label, self.inputs)
        return Plot(first, second, marks, self.fit.design.response)

    @skip_on_float_error
    def plot_residuals(self) -> Plot:
        level = PlotSeries("guide", [(float(self.fitted.min()), 0.0), (float(self.fitted.max()), 0.0)])
        errors = self.y - self.fitted if self.fit.rss else 0 * self.y
        return Plot(
            translate("axis.fitted"),
            translate("axis.residual"),
            (
                level,
                self._build_error_bars(self.fitted, errors),
                PlotSeries("points", stack_points(self.fitted, errors)),
            ),
        )

    @skip_on_float_error
    def plot_observed(self) -> Plot:
        ends = [float(extreme(np.concatenate([self.y, self.fitted]))) for extreme in (np.min, np.max)]
        marks = (PlotSeries("guide", stack_points(ends, ends)), PlotSeries("points", stack_points(self.fitted, self.y)))
        return Plot(translate("axis.fitted"), translate("axis.observed"), marks)

    def build_loss_figure(self, unknowns: Sequence[Inline]) -> list[Block]:
        """Return loss contours. For data far from the origin, the line is parameterised at the mean of x."""
        fit, gram = self.fit, self.fit.gram
        if fit.kind != "ordinary" or not fit.design.p == fit.rank == 2:
            return []
        if fit.design.has_intercept and 10 * gram.sum_centred_products(1, 1) < gram.xtx[1, 1]:
            pivoted = fmpq_mat([[1, gram.compute_mean(1)], [0, 1]])
            return self.build_figure("pivoted", self.plot_contours([translate("axis.height"), unknowns[1]], pivoted))
        return self.build_figure("contours", self.plot_contours(unknowns, make_diagonal_matrix([1, 1])))

    @skip_on_float_error
    def plot_contours(self, names: Sequence[Inline], axes: fmpq_mat) -> Plot:
        """Plot the loss against `axes` times the coefficients, over the bounding box of one contour."""
        fit = self.fit
        covariance = axes * fit.equations.inverse * axes.transpose()
        minimum, loss_increase = (
            to_floats((axes * make_column_vector(fit.coefficients)).entries()),
            4 * fit.rss or fit.gram.yty or 1,
        )
        half_width = np.sqrt(to_floats([loss_increase * covariance[j, j] for j in (0, 1)]))
        steps = np.array(list(product(np.linspace(-1, 1, 3 * MESH_CELLS + 1), repeat=2))) * half_width
        loss = to_float(fit.rss) + ((steps @ to_floats(covariance.inv().entries()).reshape(2, 2)) * steps).sum(axis=1)
        marks = (
            PlotSeries("surface", stack_points(minimum + steps, loss)),
            PlotSeries("spot", [tuple(minimum.tolist())]),
        )
        return Plot(names[0], names[1], marks)

    @skip_on_float_error
    def plot_column_space(self, names: Sequence[Inline]) -> ColumnSpace | None:
        design = self.fit.design
        if design.p > 2 or self.fit.rank < design.p or not self.fit.gram.yty:
            return None
        if design.n == 3:
            return build_column_space(np.column_stack(design.retained_rows[0].to_floats()[:2]), names)
        return embed_column_space(to_object_array(self.fit.gram.sums)[1:, 1:], names)

    def build_default_figure(self) -> list[Block]:
        """Return the default figure for the number of predictors."""
        has_bars = self.fit.options.sigma and self.fit.design.n <= MAX_SEGMENTS
        if self.fit.design.weights and not self.fit.design.formula.predictors:
            return self.build_figure("mean", self.plot_mean(), caption_key="mean-bars" if has_bars else "mean")
        if curve := self.plot_curve():
            return (
                self.build_figure("band", curve, level=format_percentage(self.fit.options.confidence))
                if self.fit.kind == "bayes"
                else self.build_figure(
                    "fit", curve, self.plot_residuals(), caption_key="fit-bars" if has_bars else "fit"
                )
            )
        if plane := self.plot_surface():
            return self.build_figure("plane", plane, self.plot_observed())
        return self.build_figure("observed", self.plot_observed(), self.plot_residuals())
