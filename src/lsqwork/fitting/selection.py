"""Model selection: fit each candidate penalty or degree, and choose by held-out error."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import replace
from functools import cached_property, partial

import numpy as np
from flint import fmpq
from msgspec import Struct

from lsqwork.errors import InputError, attach_option
from lsqwork.fitting.data_source import Progress
from lsqwork.fitting.default_model import infer_formula
from lsqwork.fitting.derived import DerivedQuantity, compute_derived_quantities
from lsqwork.fitting.design import Design
from lsqwork.fitting.diagnostics import Diagnostics, compute_diagnostics
from lsqwork.fitting.f_tests import FTest, compute_partial_f, fit_nested_model
from lsqwork.fitting.fit import Fit
from lsqwork.fitting.formula import Formula, expand_powers, parse_formula
from lsqwork.fitting.held_out import LeaveOneOut, RandomFolds
from lsqwork.fitting.model import get_categorical_column
from lsqwork.fitting.options import ModelOptions
from lsqwork.fitting.true_curve import sample_true_curve
from lsqwork.fitting.weighting import Weighting
from lsqwork.i18n import Message
from lsqwork.numeric.conversions import (
    RELATIVE_TOLERANCE,
    from_fraction,
    get_decimal_exponent,
    get_midpoint,
    with_working_precision,
)
from lsqwork.quantities import evaluate_quantity
from lsqwork.tables import Table
from lsqwork.terms import Number, Pow, Term

MAX_GRID_SIZE = 16  # values of λ in a search
MIN_ESTIMATED_WORK = 100_000  # rows × coefficients²; for a smaller design, held-out errors are not estimated
MIN_ESTIMATE_BITS = 24  # of relative accuracy; a less accurate estimate is discarded


class Candidate(Struct, frozen=True, dict=True):
    fit: Fit
    hyperparameter: fmpq  # its λ or its degree
    validator: LeaveOneOut | RandomFolds

    @cached_property
    def held_out_error(self) -> fmpq:
        """The mean squared error in predicting rows that were left out of the fit. Slow for a large design."""
        return self.validator.compute_error(self.fit)

    @cached_property
    @with_working_precision
    def held_out_bounds(self) -> tuple[fmpq, fmpq]:
        """A lower and an upper bound on `held_out_error`."""
        if self.fit.design.n * self.fit.design.p**2 >= MIN_ESTIMATED_WORK:
            with suppress(OverflowError, FloatingPointError), np.errstate(all="raise"):
                ball = self.validator.bound_error(self.fit)
                if ball is not None and ball.is_finite() and ball.rel_accuracy_bits() >= MIN_ESTIMATE_BITS:
                    return get_midpoint(ball.lower()), get_midpoint(ball.upper())
        return self.held_out_error, self.held_out_error

    def format_held_out_error[Text](self, format_number: Callable[[fmpq], Text]) -> Text:
        """Return `format_number(held_out_error)`, from the bounds if they round to the same digits."""
        low, high = map(format_number, self.held_out_bounds)
        return low if low == high else format_number(self.held_out_error)

    @property
    def training_error(self) -> fmpq:
        return self.fit.rss / self.fit.gram.total_weight


class Selection(Struct, frozen=True, dict=True):
    """The chosen fit, the candidates if several were compared, and the analyses that the options request."""

    fit: Fit
    candidates: tuple[Candidate, ...] = ()
    default_model_note: Message | None = None  # how the model was chosen, if no formula was given
    nested: Fit | None = None  # of `options.compare`
    test_designs: dict[Design, Design] = {}  # the test data, coded as each training design is
    true_curve: Sequence[tuple[fmpq, fmpq]] = ()  # the points of `options.true_curve`

    def compute_test_error(self, fit: Fit) -> fmpq | None:
        """Return the mean squared error of `fit` on the test data, or None if there are none."""
        if not (test := self.test_designs.get(fit.design)):
            return None
        rss = test.gram.compute_rss(fit.coefficients)
        is_rounding_error = not (fit.exact and test.exact) and rss < RELATIVE_TOLERANCE**2 * test.gram.yty
        values = {"RSS": fmpq(0) if is_rounding_error else rss, "n": test.gram.total_weight}
        return evaluate_quantity("mean_squared_error", values)

    @property
    def exact(self) -> bool:
        """False if the training or the test data have rounded values such as logarithms."""
        test = self.test_designs.get(self.fit.design)
        return self.fit.exact and (test is None or test.exact)

    @property
    def partial_f(self) -> FTest | None:
        return compute_partial_f(self.fit, self.nested) if self.nested else None

    @cached_property
    def diagnostics(self) -> Diagnostics | None:
        return compute_diagnostics(self.fit) if self.fit.options.diagnostics else None

    @cached_property
    def derived(self) -> list[DerivedQuantity]:
        return compute_derived_quantities(self.fit)

    def validate(self) -> Selection:
        """Compute whatever an invalid option can make fail, so that it raises InputError now and not in a report."""
        _ = self.fit.sandwich, self.fit.predictions, self.diagnostics, self.derived
        return self


def select_model(
    table: Table,
    formula: str | None,
    options: ModelOptions,
    progress: Progress = None,
    test_table: Table | None = None,
    may_approximate: bool = False,
) -> Selection:
    """Fit `formula`, or the default model if it is None, to `table`.

    If `options` lists several penalties or degrees, the fit with the least held-out error is chosen. Set
    `may_approximate` if a report will display at most `limits.APPROXIMATE_DIGITS` digits.
    Raises InputError for an invalid formula or unusable data.
    """
    weighting = Weighting.parse(table, options)
    excluded = weighting.reserved_columns if weighting else []

    def parse_model(text: str) -> Formula:
        return parse_formula(text, [name for name in table.variables if name not in excluded], table.resolve_column)

    model, note = infer_formula(table, excluded) if formula is None else (parse_model(formula), None)
    check_size = options.check_design_size if options.needs_every_row else None
    build_design = partial(Design, table, weighting=weighting, progress=progress, check_size=check_size)
    if options.degrees:  # the highest is built first, because it reaches a limit soonest
        by_degree = {k: build_design(_set_degree(model, k, table)) for k in sorted(options.degrees, reverse=True)}
        designs = [by_degree[k] for k in options.degrees]
        fits = [Fit(design, options, _list_penalties(design, options)[0]) for design in designs]
        settings = list(map(fmpq, options.degrees))
    else:
        may_approximate &= options.allows_approximation and not test_table
        designs = [build_design(model, may_approximate=may_approximate)]
        settings = _list_penalties(designs[0], options)
        fits = [Fit(designs[0], options, penalty) for penalty in settings]
    with attach_option("test_data"):
        test_designs = {d: Design(test_table, d.formula, weighting, levels=d.levels) for d in designs if test_table}
    with attach_option("true_curve"):
        true_curve = (
            sample_true_curve(table, max(designs, key=lambda d: d.p), options.true_curve) if options.true_curve else []
        )
    if len(fits) == 1:
        with attach_option("compare"):
            nested = fit_nested_model(table, fits[0], parse_model(options.compare)) if options.compare else None
        return Selection(fits[0], (), note, nested, test_designs, true_curve)
    if fits[0].design.n < 2:
        raise InputError("fitting.hold-out")
    validators = {d: RandomFolds(d, options.seed) if options.lasso else LeaveOneOut(d) for d in designs}
    candidates = tuple(Candidate(fit, setting, validators[fit.design]) for fit, setting in zip(fits, settings))
    complexity_sign = 1 if options.degrees else -1
    best = min(find_least_error(candidates), key=lambda candidate: complexity_sign * candidate.hyperparameter)
    return Selection(best.fit, candidates, note, test_designs=test_designs, true_curve=true_curve)


def find_least_error(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Return the candidates with the least held-out error. It is computed only where the bounds overlap."""
    by_penalty = sorted(candidates, key=lambda candidate: -candidate.fit.penalty)  # the order of a lasso's warm starts
    least_upper_bound = min(candidate.held_out_bounds[1] for candidate in by_penalty)
    contenders = [candidate for candidate in candidates if candidate.held_out_bounds[0] <= least_upper_bound]
    if len(contenders) == 1:
        return contenders
    least_error = min(candidate.held_out_error for candidate in contenders)
    return [candidate for candidate in contenders if candidate.held_out_error == least_error]


def fit_table(table: Table, formula: str | None = None, options: ModelOptions | None = None) -> Fit:
    return select_model(table, formula, options or ModelOptions()).fit


def get_polynomial_base(formula: Formula, table: Table) -> Term | None:
    """Return x if `formula` consists only of integer powers of x, and None otherwise."""

    def get_base(term: Term) -> Term:
        is_integer_power = isinstance(term, Pow) and isinstance(term.exponent, Number) and term.exponent.value % 1 == 0
        return term.children[0] if is_integer_power else term

    bases = {get_base(factor) for effect in formula.effects for factor in effect}
    return base if len(bases) == 1 and not get_categorical_column(base := bases.pop(), table) else None


def _set_degree(formula: Formula, degree: int, table: Table) -> Formula:
    if (base := get_polynomial_base(formula, table)) is None or not (degree or formula.has_intercept):
        raise InputError("fitting.not-polynomial").with_option("degrees")
    effects = (*[()] * formula.has_intercept, *expand_powers(base, degree))
    return Formula(formula.response, effects, () if degree else tuple(formula.predictors))


def _list_penalties(design: Design, options: ModelOptions) -> list[fmpq]:
    if options.bayes:
        return [from_fraction(options.bayes[0] / options.bayes[1])]
    if options.penalties == "cv":
        return build_penalty_grid(Fit(design, options, fmpq(1)))
    return list(map(from_fraction, options.penalties)) or [fmpq(0)]


def build_penalty_grid(fit: Fit) -> list[fmpq]:
    """Return round values of λ in increasing order, from negligible to dominant."""
    p, is_lasso = fit.design.p, bool(fit.options.lasso)
    sizes = [
        (1 + is_lasso) * abs(fit.gram.sum_products(j, p if is_lasso else j, fit.has_unpenalized_intercept))
        for j in range(p)
    ]
    sizes = [size for size in sizes if size] or [fmpq(1)]
    low, high = get_decimal_exponent(min(sizes)) - 4, get_decimal_exponent(max(sizes)) + 1
    mantissas = (1, 3) if 2 * (high - low) < MAX_GRID_SIZE else (1,)
    step = -(-(high - low + 1) // MAX_GRID_SIZE)
    values = [mantissa * fmpq(10) ** k for k in range(high, low - 1, -step) for mantissa in mantissas]
    return sorted(value for value in values if value <= fmpq(10) ** high)


def compute_coefficient_path(fit: Fit, strengths: list[fmpq]) -> list[list[fmpq]]:
    """Return the coefficients at each increasing λ in `strengths`. A lasso is warm-started from the next larger λ."""
    solutions: list[list[fmpq]] = []
    for strength in reversed(strengths):
        solutions.append(replace(fit, penalty=strength).refit(fit.gram, solutions[-1] if solutions else None))
    return solutions[::-1]
