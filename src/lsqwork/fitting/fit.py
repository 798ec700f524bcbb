"""A fitted model: its coefficients and statistics."""

from collections.abc import Sequence
from enum import StrEnum, auto
from functools import cached_property

from flint import fmpq
from msgspec import Struct
from msgspec.structs import replace

from lsqwork.fitting.design import Design
from lsqwork.fitting.design_rows import Observation
from lsqwork.fitting.distributions import (
    compute_chi_squared_p_value,
    compute_f_p_value,
    compute_normal_quantile,
    compute_t_p_value,
    compute_t_quantile,
)
from lsqwork.fitting.gram import Gram
from lsqwork.fitting.lasso import solve_lasso
from lsqwork.fitting.leverage import Sandwich, compute_sandwich
from lsqwork.fitting.model import Level
from lsqwork.fitting.normal_equations import NormalEquations, dot, make_column_vector, make_diagonal_matrix
from lsqwork.fitting.options import ModelOptions
from lsqwork.numeric.conversions import Real, compute_sqrt, from_fraction, with_working_precision
from lsqwork.numeric.scalars import is_nonzero
from lsqwork.quantities import evaluate_quantity

type Interval = tuple[Real, Real]


class FitKind(StrEnum):
    ORDINARY = auto()
    RIDGE = auto()
    LASSO = auto()
    BAYES = auto()


class Prediction(Struct, frozen=True):
    point: dict[str, Level]
    row: list[fmpq]
    mean: fmpq
    exact: bool
    extrapolated_predictors: list[str]  # the predictors whose value is outside the data's range
    is_estimable: bool  # in a singular design, whether every solution gives the same prediction
    weight: fmpq | None  # of a new observation, if the point determines it
    mean_variance: Real | None = None
    mean_interval: Interval | None = None
    variance: Real | None = None  # of a new observation
    interval: Interval | None = None


class Fit(Struct, frozen=True, eq=False, dict=True):
    """A design fitted with one penalty. A statistic that is undefined or invalid for the model is None."""

    design: Design
    options: ModelOptions
    penalty: fmpq  # λ; for a Bayesian fit, α/β

    @property
    def kind(self) -> FitKind:
        if not any(self.penalties):
            return FitKind.ORDINARY
        return FitKind.BAYES if self.options.bayes else FitKind.LASSO if self.options.lasso else FitKind.RIDGE

    @property
    def gram(self) -> Gram:
        return self.design.gram

    @property
    def exact(self) -> bool:
        """False if the design has rounded values such as logarithms, so that the rational results are approximate."""
        return self.design.exact

    @property
    def has_unpenalized_intercept(self) -> bool:
        return self.design.has_intercept and not (self.options.penalize_intercept or self.options.bayes)

    @cached_property
    def penalties(self) -> list[fmpq]:
        return [fmpq(0) if j == 0 and self.has_unpenalized_intercept else self.penalty for j in range(self.design.p)]

    @cached_property
    def equations(self) -> NormalEquations:
        """XᵀX, with any ridge penalty added to its diagonal."""
        has_ridge = self.kind in (FitKind.RIDGE, FitKind.BAYES)
        return (
            NormalEquations(self.gram.xtx + make_diagonal_matrix(self.penalties))
            if has_ridge
            else self.design.equations
        )

    @property
    def rank(self) -> int:
        return self.design.equations.rank

    @cached_property
    def coefficients(self) -> list[fmpq]:
        """The minimum-norm solution, if there are several."""
        if self.kind == FitKind.LASSO:
            return solve_lasso(self.gram, self.penalties)
        return self.design.equations.remove_rounding_error(self.equations.solve(self.gram.xty), self.gram.yty)

    def refit(self, gram: Gram, start: Sequence[fmpq] | None = None) -> list[fmpq]:
        """Return the coefficients for the subset of rows in `gram`."""
        if self.kind == FitKind.LASSO:
            return solve_lasso(gram, self.scale_penalties(gram), start)
        return NormalEquations(gram.xtx + make_diagonal_matrix(self.penalties), self.exact).solve(gram.xty)

    def scale_penalties(self, gram: Gram) -> list[fmpq]:
        """Return a lasso's penalties for the subset of rows in `gram`: it keeps its penalty per row."""
        return [penalty * gram.n / self.gram.n for penalty in self.penalties]

    @cached_property
    def fitted_values(self) -> list[fmpq]:
        return [row.y - residual for row, residual in zip(self.design.observations, self.residuals)]

    @cached_property
    def residuals(self) -> list[fmpq]:
        fitted = (self.design.matrix * make_column_vector(self.coefficients)).entries()
        return list(map(self.compute_residual, self.design.observations, fitted))

    def compute_residual(self, row: Observation, fitted: fmpq | None = None) -> fmpq:
        residual = row.y - (dot(row.x, self.coefficients) if fitted is None else fitted)
        return residual if self.exact else self.remove_rounding_error(residual * residual * row.weight) and residual

    def remove_rounding_error(self, squares: fmpq) -> fmpq:
        """Return 0 for a sum of `squares` that is only the rounding error of an inexact design."""
        return squares if squares > self.design.tolerance**2 * self.gram.yty else fmpq(0)

    @cached_property
    def rss(self) -> fmpq:
        return self.remove_rounding_error(self.gram.compute_rss(self.coefficients))

    @property
    def tss(self) -> fmpq:
        """The total sum of squares: centred if there is an intercept, and uncentred otherwise."""
        return self.remove_rounding_error(
            self.gram.sum_products(self.design.p, self.design.p, self.design.has_intercept)
        )

    @property
    def regression_ss(self) -> fmpq:
        """The sum of squares of the fitted values, about the same centre as `tss`."""
        if self.kind == FitKind.ORDINARY:
            return self.remove_rounding_error(self.evaluate_statistic("regression_ss", TSS=self.tss))
        shifted = list(self.coefficients)
        shifted[0] -= self.gram.compute_mean(self.design.p) * int(self.design.has_intercept)
        return dot(shifted, (self.gram.xtx * make_column_vector(shifted)).entries())

    def evaluate_statistic(self, key: str, **values: Real) -> Real:
        """Evaluate the quantity `key` from `values` and this fit's n, p and RSS."""
        return evaluate_quantity(key, {"n": fmpq(self.design.n), "p": fmpq(self.rank), "RSS": self.rss, **values})

    @property
    def r_squared(self) -> fmpq | None:
        return self.evaluate_statistic("determination", TSS=self.tss) if self.tss else None

    @property
    def degrees_of_freedom(self) -> int:
        return self.design.n - self.rank

    @cached_property
    def variance(self) -> fmpq | None:
        """s², the unbiased estimate of the variance of the noise."""
        return (
            self.evaluate_statistic("unbiased_noise")
            if self.kind == FitKind.ORDINARY and self.degrees_of_freedom
            else None
        )

    @property
    def residual_sd(self) -> Real | None:
        return None if self.variance is None else compute_sqrt(self.variance)

    @property
    def adjusted_r_squared(self) -> fmpq | None:
        if self.variance is None or not self.tss:
            return None
        key = "adjusted_r_squared" if self.design.has_intercept else "uncentred_adjusted_r_squared"
        return self.evaluate_statistic(key, TSS=self.tss)

    @property
    def model_degrees_of_freedom(self) -> int:
        return self.rank - self.design.has_intercept

    @property
    def f_statistic(self) -> fmpq | None:
        if not (self.variance and self.model_degrees_of_freedom):
            return None
        key = "f_statistic" if self.design.has_intercept else "uncentred_f_statistic"
        return self.evaluate_statistic(key, TSS=self.tss, **{"s^2": self.variance})

    @property
    def f_p_value(self) -> Real | None:
        return (
            None
            if (f := self.f_statistic) is None
            else compute_f_p_value(f, self.model_degrees_of_freedom, self.degrees_of_freedom)
        )

    @property
    def chi_squared(self) -> fmpq | None:
        """With known uncertainties, the weighted RSS is χ²."""
        return self.rss if self.options.sigma else None

    @property
    def reduced_chi_squared(self) -> fmpq | None:
        if self.chi_squared is None or not self.degrees_of_freedom:
            return None
        return evaluate_quantity("reduced_chi_squared", {"chi^2": self.rss, "nu": fmpq(self.degrees_of_freedom)})

    @property
    def chi_squared_p_value(self) -> Real | None:
        is_defined = self.reduced_chi_squared is not None
        return compute_chi_squared_p_value(self.rss, self.degrees_of_freedom) if is_defined else None

    @property
    def noise_variance(self) -> fmpq | None:
        """The variance of the noise at weight 1: estimated, or 1 with known uncertainties, or 1/β if Bayesian."""
        if self.options.sigma:
            return fmpq(1)
        return 1 / from_fraction(self.options.bayes[1]) if self.kind == FitKind.BAYES else self.variance

    @cached_property
    def sandwich(self) -> Sandwich | None:
        """The estimate that `options.robust` selects. Raises InputError if it is undefined."""
        if not self.options.robust or self.variance is None or self.equations.null_vectors:
            return None
        return compute_sandwich(self.design, self.equations, self.residuals, self.options.robust)

    @with_working_precision
    def get_covariance(self, j: int, k: int) -> Real:
        """Return the covariance of coefficients j and k. `coefficient_sds` must not be None."""
        if self.sandwich:
            covariance = self.sandwich.covariance[j, k]
            return covariance if is_nonzero(covariance) else fmpq(0)
        return self.noise_variance and self.noise_variance * self.equations.inverse[j, k]

    @cached_property
    def coefficient_sds(self) -> list[Real] | None:
        """The standard errors, or the posterior standard deviations."""
        if self.noise_variance is None or self.equations.null_vectors:
            return None
        variances = (self.get_covariance(j, j) for j in range(self.design.p))
        return [evaluate_quantity("unscaled_standard_error", {"v": variance}) for variance in variances]

    @property
    def std_errors(self) -> list[Real] | None:
        """Classical, robust, or with `options.sigma` the roots of the diagonal of (XᵀWX)⁻¹."""
        return self.coefficient_sds if self.kind == FitKind.ORDINARY else None

    @cached_property
    def t_values(self) -> list[Real] | None:
        if not self.std_errors or not all(map(is_nonzero, self.std_errors)):
            return None
        pairs = zip(self.coefficients, self.std_errors)
        return [w and evaluate_quantity("t_statistic", {"b": w, "SE(b)": error}) for w, error in pairs]

    @cached_property
    @with_working_precision
    def p_values(self) -> list[Real] | None:
        if self.options.sigma:  # the statistics are then normal
            return self.t_values and [compute_chi_squared_p_value(z * z, 1) for z in self.t_values]
        return self.t_values and [compute_t_p_value(t, self.degrees_of_freedom) for t in self.t_values]

    @property
    def critical_value(self) -> Real:
        """The half-width of an interval, in standard errors."""
        level = from_fraction(self.options.confidence)
        if self.kind == FitKind.BAYES or self.options.sigma:
            return compute_normal_quantile(level)
        return compute_t_quantile(level, self.degrees_of_freedom)

    def _build_interval(self, centre: fmpq, standard_error: Real) -> Interval:
        if standard_error == 0:
            return centre, centre
        values = {"b": centre, "SE(b)": standard_error, "t_star": self.critical_value}
        return evaluate_quantity("lower_bound", values), evaluate_quantity("upper_bound", values)

    @cached_property
    def intervals(self) -> list[Interval] | None:
        """Confidence intervals, or credible intervals for a Bayesian fit."""
        return self.coefficient_sds and list(map(self._build_interval, self.coefficients, self.coefficient_sds))

    @cached_property
    def predictions(self) -> list[Prediction]:
        return [self.predict(self.design.parse_point(point)) for point in self.options.predict]

    @with_working_precision
    def predict(self, point: dict[str, Level]) -> Prediction:
        """The interval for a new observation needs its variance, which robust errors or an unknown σ do not give."""
        (row,), exact = self.design.compute_design_rows({name: [value] for name, value in point.items()})
        weight, is_weight_exact = self.design.compute_weight(point)
        outside = [name for name, (low, high) in self.design.ranges.items() if not low <= point[name] <= high]
        mean, is_estimable = dot(row, self.coefficients), self.kind == FitKind.LASSO or self.equations.is_estimable(row)
        prediction = Prediction(
            point, row, mean, exact and is_weight_exact and self.exact, outside, is_estimable, weight
        )
        if (noise := self.noise_variance) is None or not is_estimable or (self.options.robust and not self.sandwich):
            return prediction
        if self.sandwich:
            variance = dot(row, (dot(row, entries) for entries in self.sandwich.covariance.tolist()))
        else:
            variance = noise * self.equations.compute_inverse_form(row)
        interval = self._build_interval(mean, compute_sqrt(variance))
        prediction = replace(prediction, mean_variance=variance, mean_interval=interval)
        if self.sandwich or weight == 0 or (weight is None and self.options.sigma):
            return prediction
        variance += noise / (weight or 1)
        return replace(prediction, variance=variance, interval=self._build_interval(mean, compute_sqrt(variance)))
