"""The exact values of terms, and the fingerprints by which a quantity is recognised in any spelling."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import combinations_with_replacement
from random import Random

import numpy as np
from flint import fmpq

from lsqwork import limits
from lsqwork.checker.numeric.alternative_formulas import register_alternatives
from lsqwork.checker.numeric.fit_quantities import (
    F_QUANTILE,
    MAX_MANUAL_COEFFICIENTS,
    MAX_MANUAL_ROWS,
    NOISE_PRECISION,
    PENALTY,
    PRIOR_PRECISION,
    ROW_COUNT,
    T_QUANTILE,
    T_TAILS,
    FitQuantities,
)
from lsqwork.checker.numeric.rounding import are_equal, list_entries
from lsqwork.errors import LimitError
from lsqwork.numeric import Complex, Undefined, Value
from lsqwork.numeric.conversions import from_fraction, get_midpoint, to_float, to_fraction, with_working_precision
from lsqwork.numeric.evaluator import Evaluator, limit_evaluation
from lsqwork.numeric.linalg import map_entries
from lsqwork.terms import ONE, Apply, Sum, Symbol, Term, make_number
lazy from lsqwork.fitting import Fit
lazy from lsqwork.fitting.distributions import compute_f_quantile, compute_t_p_value, compute_t_quantile

type Fingerprint = tuple[float, ...]


def compute_key(value: Value) -> Fingerprint:
    """Return a hashable key that equal values share."""
    parts = (part for x in list_entries(value) for part in ((x.re, x.im) if isinstance(x, Complex) else (x,)))
    return tuple(number if abs(number := to_float(part)) > 1e-45 else 0.0 for part in parts)


class Values:
    """The true values of some names, and unrelated generic values for them.

    Two terms are one quantity if they agree on the generic values, as Σxy, `sum(y*x)` and an entry of Xᵀy do. Two
    quantities that merely have the same value on this data stay apart.
    """

    def __init__(self) -> None:
        self.true: dict[str, Value] = {}
        self.generic: dict[str, Value] = {}
        self._random = Random(0)
        self._true_evaluator, self._generic_evaluator = Evaluator(self.true), Evaluator(self.generic)
        self._fingerprints: dict[Term, Fingerprint] = {}

    def bind(self, symbol: Symbol, value: Value, is_constant: bool = False) -> None:
        self._true_evaluator.cache.clear()
        self._generic_evaluator.cache.clear()
        self.true[symbol.name] = value
        self.generic[symbol.name] = (
            value if is_constant else map_entries(lambda _: fmpq(self._random.randint(999, 9999), 997), value)
        )

    def evaluate(self, term: Term, overrides: Mapping[str, Value] | None = None) -> Value:
        """Return the true value of `term`, or its value with some names changed. Raises Undefined."""
        if not overrides and (value := self._true_evaluator.cache.get(term)) is not None:
            return value
        with limit_evaluation():
            return (self._true_evaluator.bind(overrides) if overrides else self._true_evaluator).evaluate(term)

    def get_fingerprint(self, term: Term) -> Fingerprint:
        """Return one number for each entry of `term`. A term with no generic value falls back on its true value."""
        if term not in self._fingerprints:
            try:
                with limit_evaluation():
                    self._fingerprints[term] = compute_key(self._generic_evaluator.evaluate(term))
            except Undefined:
                self._fingerprints[term] = compute_key(self.evaluate(term))
        return self._fingerprints[term]

    @property
    def cache_size(self) -> int:
        """The number of terms whose values are remembered."""
        return len(self._true_evaluator.cache)

    def list_alternatives(self, term: Term) -> list[Term]:
        """Return the other formulas by which the quantity `term` may be computed."""
        return []

    @cached_property
    def exact_magnitudes(self) -> frozenset[float]:
        """The absolute values that are known exactly, so that a decimal equal to one is no rounding."""
        return frozenset()


@lru_cache(256)
def _compute_quantile(level: fmpq, degrees_of_freedom: fmpq) -> Value:
    if degrees_of_freedom < 1 or not 0 < level < 1:
        raise Undefined
    return compute_t_quantile(level, int(degrees_of_freedom.floor()))


def _compute_f_quantile(level: fmpq, numerator: fmpq, denominator: fmpq) -> Value:
    if min(numerator, denominator) < 1 or not 0 < level < 1:
        raise Undefined
    return compute_f_quantile(level, int(numerator.floor()), int(denominator.floor()))


def _compute_tails(t: Value, degrees_of_freedom: Value) -> Value:
    if get_midpoint(degrees_of_freedom) < 1:
        raise Undefined
    return compute_t_p_value(get_midpoint(t), int(get_midpoint(degrees_of_freedom).floor()))


class Problem(Values):
    """The data and fit that sheets are checked against. It caches what it computes, so reuse it across sheets.

    Raises:
        LimitError: The fit has fewer than 2 rows, or more than `limits.CHECKED_CELLS` cells.
    """

    @with_working_precision
    def __init__(self, fit: Fit) -> None:
        super().__init__()
        design = fit.design
        if design.n * design.p > limits.CHECKED_CELLS or design.n < 2:
            raise LimitError("marking.error.data-size", limit=limits.CHECKED_CELLS)
        columns = design.read_numeric_columns()
        self.quantities = q = FitQuantities(fit, list(columns))
        for name, symbol in q.data.items():
            self.bind(symbol, np.array(columns[name], dtype=object).reshape(-1, 1))
        for index, symbol in q.indicators.items():
            self.bind(symbol, np.array([[row.x[index]] for row in design.observations], dtype=object))
        if isinstance(q.w, Symbol) and q.w.name not in self.true:
            self.bind(q.w, np.array([[row.weight] for row in design.observations], dtype=object))
        precisions = zip((PRIOR_PRECISION, NOISE_PRECISION), map(from_fraction, fit.options.bayes))
        for symbol, value in (*zip(q.coefficients, fit.coefficients), (PENALTY, fit.penalty), *precisions):
            self.bind(symbol, value)
        self.bind(ROW_COUNT, fmpq(q.n), is_constant=True)
        self.bind(T_TAILS, _compute_tails, is_constant=True)
        self.bind(T_QUANTILE, lambda *arguments: _compute_quantile(*map(get_midpoint, arguments)), is_constant=True)
        self.bind(F_QUANTILE, _compute_f_quantile, is_constant=True)
        self._alternatives: dict[Fingerprint, list[Term]] = {}
        self._indexed_count = 0
        self._true_alternatives: dict[Term, list[Term]] = {}

    def list_alternatives(self, term: Term) -> list[Term]:
        """Only formulas that are true of this fit are returned: a lasso has few, a line many."""
        if not self._indexed_count:
            register_alternatives(self.quantities)
            self.exact_magnitudes  # noqa: B018 (builds the sums of products, which registers their shortcuts)
        for quantity, formulas in list(self.quantities.alternatives.items())[self._indexed_count :]:
            self._indexed_count += 1
            with suppress(Undefined):
                self._alternatives.setdefault(self.get_fingerprint(quantity), []).extend([quantity, *formulas])
        if term not in self._true_alternatives:
            formulas = self._alternatives.get(self.get_fingerprint(term), [])
            self._true_alternatives[term] = [
                f for f in dict.fromkeys(formulas) if f != term and self._are_equal(f, term)
            ]
        return self._true_alternatives[term]

    def _are_equal(self, left: Term, right: Term) -> bool:
        with suppress(Undefined):
            return are_equal(self.evaluate(left), self.evaluate(right))
        return False

    @cached_property
    def exact_magnitudes(self) -> frozenset[float]:
        return frozenset(
            abs(x) for term in self._list_elementary_quantities() for x in compute_key(self.evaluate(term))
        )

    def _list_elementary_quantities(self) -> Iterator[Term]:
        q = self.quantities
        if q.n > MAX_MANUAL_ROWS or q.p > MAX_MANUAL_COEFFICIENTS:
            return
        columns = [*q.columns[q.first_slope :], q.y]
        yield from (*q.data.values(), *q.coefficients, q.fitted, q.residuals, q.rss, PENALTY)
        for u in columns:
            yield from (u, q.build_sum(q.w, u), q.build_mean(u, q.w), q.build_deviations(u, q.w))
        for u, v in combinations_with_replacement(columns, 2):
            total, centred = q.build_sum(q.w, u, v), q.build_products(u, v, q.w)
            yield from (total, centred, *(q.build_column(s.body) for s in (total, centred) if isinstance(s, Sum)))

    def list_predictions(self, points: Iterable[Fraction]) -> Iterator[Fraction]:
        """Yield the magnitude of the prediction at each point, if the model has one predictor."""
        q = self.quantities
        for point in points if len(q.fit.design.formula.predictors) == 1 and not q.indicators else ():
            with suppress(Undefined):
                prediction = q.build_prediction(q.build_row([make_number(point)]))
                yield abs(to_fraction(self.evaluate(q.untransform(prediction) or prediction)))

    def list_data_magnitudes(self) -> set[Fraction]:
        """Return the absolute values in the data, its counts, and the usual critical values."""
        q = self.quantities
        levels = (90, 95, 99) if q.n > q.fit.rank else ()
        critical = [Apply(T_QUANTILE, (make_number(Fraction(level, 100)), q.residual_df)) for level in levels]
        means = (q.build_mean(column, q.ones) for column in q.data.values())
        terms = (
            *q.data.values(),
            *means,
            ROW_COUNT,
            ROW_COUNT - ONE,
            q.residual_df,
            PENALTY,
            *critical,
            *(t**2 for t in critical),
        )
        return {abs(to_fraction(entry)) for term in terms for entry in list_entries(self.evaluate(term))}
